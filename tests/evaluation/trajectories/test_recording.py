import copy
import json
import pickle
import signal
import sys
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from gymnasium.spaces import Box

import buildworld
from buildworld import EpisodeError, SettingError, StoredDataError, read_trajectory, record
from buildworld.core import registry

ROLES = ("architect", "builder")
GRID = "BuildWorld-v0"
every_pairing = pytest.mark.every_pairing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def play(env, steps=10**6):
    for _ in range(steps):
        if not env.agents:
            break
        env.step({role: env.action_space(role).sample() for role in ROLES})


def verified(path):
    trajectory = read_trajectory(path)
    trajectory.verify()
    return trajectory


def assert_replays_what_was_seen(env, path):
    seen, rewards = {role: [] for role in ROLES}, []
    with record(env, path):
        observations, _ = env.reset()
        while env.agents:
            acting = [role for role in ROLES if env.turn in (role, None)]
            for role in acting:
                seen[role].append(observations[role])
            observations, earned, *_, infos = env.step(
                {role: env.action_space(role).sample() for role in ROLES}
            )
            rewards += [earned["architect"]] * ("builder" in acting)
    trajectory = verified(path)
    (episode,) = trajectory
    assert trajectory.finished
    assert [move.reward for move in episode.moves] == rewards
    assert (episode.success, episode.ending) == (infos["architect"]["is_success"], "horizon")
    for role in ROLES:
        for key, values in trajectory.observations(episode, role).items():
            np.testing.assert_array_equal(values, [each[key] for each in [*seen[role], observations[role]]])


@every_pairing
def test_a_replay_gives_the_observations_and_rewards_of_an_unseeded_episode(id, way, path):
    assert_replays_what_was_seen(buildworld.make(id, **way), path)


def slider():
    def start(state, rng, setup):
        state[0] = rng.random()

    def move(state, action):
        state[0] += action[0] / 3

    def show(state, out):
        out[0] = state[0]

    box = Box(-9, 9, (1,))
    rules = buildworld.Rules(
        start=start,
        move=move,
        holds=lambda state: state[0] > 1,
        scene=show,
        goal=show,
        read=None,
        moves_to_go=None,
        reward=lambda state: state[0] / 7,
    )
    spaces = {"state_space": box, "scene_space": box, "goal_space": box, "action_space": Box(-1, 1, (2,))}
    return buildworld.World(rules=rules, horizon=6, draw=None, **spaces)


def test_continuous_actions_and_rewards_replay_exactly(path, monkeypatch):
    world = slider()
    monkeypatch.setitem(registry._worlds, "Slider-v0", lambda: world)
    assert_replays_what_was_seen(buildworld.make("Slider-v0"), path)
    batch = buildworld.make_batch("Slider-v0", 2, timing="simultaneous")
    with record(batch, path, overwrite=True):
        batch.reset(seed=0)
        batch.step({"architect": [0, 1], "builder": [[0.1, 0.2], [5.0, -5.0]]})
    assert [episode.moves[0].action for episode in verified(path)][1] == [1, -1]


@every_pairing
def test_an_aec_environment_writes_the_same_file_as_a_parallel_one(id, way, path):
    parallel, aec = (make(id, **way, horizon=4) for make in (buildworld.make, buildworld.make_aec))
    actions = {role: aec.action_space(role).sample() for role in ROLES}
    with record(parallel, path), record(aec, path.with_name("aec")):
        parallel.reset(seed=3)
        while parallel.agents:
            parallel.step(actions)
        aec.reset(seed=3)
        for agent in aec.agent_iter():
            aec.step(None if aec.truncations[agent] else actions[agent])
    assert verified(path).moves == 4
    assert path.read_text() == path.with_name("aec").read_text()


@every_pairing
def test_each_row_of_a_batch_is_an_episode(id, way, path):
    batch = buildworld.make_batch(id, 3, **way, horizon=4)
    with record(batch, path):
        for seed in (7, None, np.array([5, 1, 9])):
            batch.reset(seed=seed)
            while not batch.done.all():
                batch.step({role: [batch.action_space(role).sample() for _ in range(3)] for role in ROLES})
    trajectory = verified(path)
    assert [episode.seed for episode in trajectory] == [7, 8, 9, None, None, None, 5, 1, 9]
    last = [trajectory.observations(episode, "builder")["scene"][-1] for episode in trajectory][-3:]
    np.testing.assert_array_equal(last, batch.observe("builder")["scene"])


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("interface", ["single", "vector", "sb3"])
def test_single_role_environments_record_both_agents(interface, role, path):
    if interface == "sb3":
        pytest.importorskip("stable_baselines3")
    rows = () if interface == "single" else (2,)
    make = getattr(buildworld, f"make_{interface}")
    env = make(GRID, *rows, role=role, partner="random", horizon=3, share_reward=False)
    with record(env, path):
        env.reset()
        for _ in range(3):
            env.step(np.full(rows, 2) if rows else 2)
    trajectory = verified(path)
    assert [len(episode.moves) for episode in trajectory] == [3] * (2 if rows else 1)
    own = "message" if role == "architect" else "action"
    assert {getattr(move, own) for episode in trajectory for move in episode.moves} == {2}


def test_pinned_resets_replay(path):
    env = buildworld.make(GRID, blocks=1)
    start = {"gripper": (0, 0), "blocks": np.array([[1, 1]])}
    with record(env, path):
        env.reset(options={"start": start, "target": [(2, np.int64(3))]})
        play(env, 4)
        with pytest.raises(SettingError, match="'target' cannot be recorded"):
            env.reset(options={"target": {(2, 3)}})
        play(env, 2)
    (episode,) = verified(path)
    assert episode.options == {"start": {"gripper": [0, 0], "blocks": [[1, 1]]}, "target": [[2, 3]]}
    assert len(episode.moves) == 3


def test_each_episode_says_why_it_ended(path):
    env = buildworld.make(GRID, horizon=4)
    with record(env, path):
        env.reset(seed=0)  # never played, so it is no episode
        for max_cycles, steps in [(None, 3), (5, 9), (1, 9), (None, 9), (None, 2)]:
            env.max_cycles = max_cycles
            env.reset()
            play(env, steps)
    assert [(each.ending, len(each.moves), each.unanswered is not None) for each in verified(path)] == [
        ("reset", 1, True),
        ("max_cycles", 2, True),
        ("max_cycles", 0, True),
        ("horizon", 4, False),
        ("stopped", 1, False),
    ]


def test_what_could_not_be_replayed_is_refused_and_changes_nothing(path):
    env = buildworld.make(GRID)
    env.reset(seed=0)
    snapshot = env.get_state()
    with record(env, path):
        with pytest.raises(EpisodeError, match="began before the recording"):
            play(env)
        env.reset(seed=1)
        play(env, 3)
        with pytest.raises(EpisodeError, match="set_state"):
            env.set_state(snapshot)
        with pytest.raises(buildworld.ActionError):
            env.step({"builder": 99})
        with pytest.raises(SettingError, match="already"), record(env, path.with_name("other")):
            pass
        play(env)
    assert verified(path).moves == env.horizon
    env.set_state(snapshot)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_neither_a_copy_nor_later_play_is_recorded(clone, path):
    env = buildworld.make(GRID)
    with record(env, path):
        env.reset(seed=0)
        play(env, 2)
        twin = clone(env)
        np.testing.assert_array_equal(twin.state(), env.state())
        play(twin)
        twin.set_state(env.get_state())
    play(env)
    assert verified(path).moves == 1


def test_each_move_is_in_the_file_at_once_and_an_error_leaves_it_unfinished(path):
    env = buildworld.make(GRID)

    def interrupted():
        with record(env, path):
            env.reset(seed=0)
            play(env, 6)
            assert verified(path).moves == 3
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not verified(path).finished


def test_an_interrupt_at_any_line_that_is_caught_loses_no_whole_move(path):
    """Each episode is interrupted one line of ours later than the last, until one gets through."""
    env, returned, left = buildworld.make(GRID, horizon=2), [], 0
    env.reset(seed=0)
    play(env)

    def interrupt(frame, event, _):
        nonlocal left
        left -= event == "line"
        if left < 0:
            raise KeyboardInterrupt
        return interrupt if frame.f_globals["__name__"].startswith("buildworld.") else None

    tracer = sys.gettrace()
    with record(env, path):
        for seed in count():
            returned.append(0)
            left = seed
            try:
                sys.settrace(interrupt)
                env.reset(seed=seed)
                for step in range(4):
                    env.step({"architect": 1, "builder": 1})
                    returned[seed] += step % 2
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.settrace(tracer)
    trajectory = verified(path)
    kept = {episode.seed: len(episode.moves) for episode in trajectory}
    assert all(0 <= kept.get(seed, 0) - moves <= 1 for seed, moves in enumerate(returned))
    assert {episode.ending for episode in trajectory} == {"interrupted", "reset", "horizon"}
    assert trajectory.finished


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer's signal")
@pytest.mark.parametrize("files", [10, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("rows", [None, 3])
def test_interrupts_that_are_caught_round_the_loop_lose_no_whole_move(files, rows, path, request):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGALRM, before))
    seat = {"role": "architect", "partner": "random", "horizon": 5}
    env = buildworld.make_vector(GRID, rows, **seat) if rows else buildworld.make_single(GRID, **seat)
    action = np.ones(rows, int) if rows else 1
    env.reset(seed=0)
    env.step(action)
    for delay in np.random.default_rng(0).uniform(1e-4, 3e-3, files):
        steps = 0
        with record(env, path, overwrite=True), suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            for seed in count():
                env.reset(seed=seed)
                for _ in range(5):
                    env.step(action)
                    steps += 1
        trajectory = verified(path)
        assert trajectory.finished
        assert trajectory.moves / (rows or 1) in (steps, steps + 1)


def test_an_episode_that_was_interrupted_in_mid_step_does_not_go_on(path):
    class Interrupting(dict):
        def keys(self):
            raise KeyboardInterrupt

    env = buildworld.make(GRID)
    with record(env, path):
        env.reset(seed=0)
        play(env, 4)
        with pytest.raises(KeyboardInterrupt):
            env.step(Interrupting(architect=0))
        with pytest.raises(EpisodeError, match="interrupted in mid-step"):
            play(env)
        env.reset(seed=1)
        play(env)
    trajectory = verified(path)
    assert [(len(each.moves), each.ending) for each in trajectory] == [(2, "interrupted"), (40, "horizon")]
    assert trajectory.cut_off == 1


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_recorder_of_a_file_is_refused(overwrite, path):
    env = buildworld.make(GRID)
    with record(env, path):
        env.reset(seed=0)
        play(env, 2)
        second = record(buildworld.make(GRID), path, overwrite=overwrite)
        with pytest.raises(StoredDataError, match="another command is writing"), second:
            pass
        play(env)
    assert verified(path).moves == env.horizon
    assert list(path.parent.iterdir()) == [path]


def test_seeds_are_exact_for_a_reader_whose_numbers_are_doubles(path):
    large = 2**62 + 1
    env = buildworld.make("Maze-v0", layout_seed=large)
    with record(env, path, metadata={"seed": large, "old_seed": "7", "new_seed": 7}):
        for seed in range(large, large + 4):
            env.reset(seed=seed)
            env.step(0)
    header, *lines = (json.loads(line, parse_int=float) for line in path.read_text().splitlines())
    seeds = [*range(large, large + 4)]
    assert [int(line["seed"]) for line in lines if line["kind"] == "start"] == seeds
    assert int(header["metadata"]["seed"]) == int(header["settings"]["layout_seed"]) == large
    trajectory = verified(path)
    assert [episode.seed for episode in trajectory] == seeds
    assert trajectory.metadata == {"seed": large, "old_seed": "7", "new_seed": 7}
    assert trajectory.settings == env.settings


def test_after_a_full_disk_the_whole_lines_still_replay(path):
    resource = pytest.importorskip("resource")
    env, limits = buildworld.make(GRID), resource.getrlimit(resource.RLIMIT_FSIZE)
    env.reset(seed=0)
    play(env, 2)
    with record(env, path):
        env.reset(seed=0)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
        try:
            with pytest.raises(OSError, match=path.name):
                play(env)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        play(env)
    trajectory = verified(path)
    assert not trajectory.finished
    assert 0 < trajectory.moves < 12


def test_an_existing_file_is_kept_unless_asked(path):
    path.write_text("mine")
    with pytest.raises(StoredDataError, match="exists"), record(buildworld.make(GRID), path):
        pass
    assert path.read_text() == "mine"
    with record(buildworld.make(GRID), path, overwrite=True):
        pass
    assert len(verified(path)) == 0


def test_times_and_metadata_are_kept(path):
    env = buildworld.make(GRID)
    with record(env, path, timed=True, metadata={"participant": "Zoë", "age": np.int64(5)}):
        env.reset(seed=0)
        play(env, 4)
    trajectory = verified(path)
    (episode,) = trajectory
    times = [time for move in episode.moves for time in (move.message_time, move.time)]
    assert times == sorted(times)
    assert 0 <= times[0] <= times[-1] < 60
    assert trajectory.metadata == {"participant": "Zoë", "age": 5}


class Tiring:
    """A builder that fails once it has acted `moves` times."""

    def __init__(self, moves=10**6):
        self.moves = moves

    def act(self, observation):
        self.moves -= 1
        assert self.moves >= 0
        return int(observation["message"]) % 6


def compare(builder, **arguments):
    usual = {"architect": "random", "episodes": 5, "horizon": 4, "controls": False, "baselines": False}
    return buildworld.compare(GRID, builder=builder, **usual | arguments)


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
def test_compare_records_the_episodes_that_it_scores_for_the_first_pair(timing, path):
    arguments = {"architect": "oracle", "episodes": 20, "horizon": 9, "controls": True, "timing": timing}
    comparison = compare("oracle", record=path, **arguments)
    trajectory = verified(path)
    assert 0 < trajectory.successes / len(trajectory) == comparison["rows"][0]["success"] < 1
    assert trajectory.metadata == {"architect": "oracle", "builder": "oracle", "seed": 0}


def test_an_episode_that_an_agent_failed_is_recorded_up_to_the_error(path):
    compare(Tiring(6), episodes=3, errors_fail=True, record=path)
    endings = [(each.ending, len(each.moves)) for each in verified(path)]
    assert endings == [("horizon", 4), ("error", 2), ("error", 0)]


@pytest.mark.parametrize("moves", [0, 9])
def test_a_resumed_comparison_ends_with_the_file_of_an_unbroken_one(moves, path, tmp_path):
    compare(Tiring(), record=tmp_path / "unbroken")
    resumed = {"record": path, "out": tmp_path / "out", "resume": True}
    with pytest.raises(buildworld.AgentFailedError):
        compare(Tiring(moves), **resumed)
    path.write_bytes(path.read_bytes() + b'{"line":')
    for episodes in (4, 5, 5, 2):
        compare(Tiring(), episodes=episodes, **resumed)
    assert path.read_text() == (tmp_path / "unbroken").read_text()


def test_a_comparison_cannot_record_what_it_scored_before_nor_take_over_another_file(path, tmp_path):
    compare("random", out=tmp_path / "out")
    with pytest.raises(StoredDataError, match="5 episodes that were scored before"):
        compare("random", out=tmp_path / "out", record=path)
    compare("random", episodes=6, record=path)
    for arguments in ({}, {"out": tmp_path / "out"}):
        with pytest.raises(StoredDataError, match=path.name):
            compare("random", record=path, **arguments)
    assert len(verified(path)) == 6
