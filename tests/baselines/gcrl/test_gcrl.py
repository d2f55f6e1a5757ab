import random
import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch

import buildworld
from buildworld.cli.main import main
from buildworld.stacking import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    GOAL_CLASSES,
    GOALS,
    HELD_FLAGS,
    PREDICATES,
    goal_met,
)
from buildworld_baselines import gcrl
from buildworld_baselines.gcrl.agent import Policy, scenes_and_goals
from buildworld_baselines.gcrl.replay import ReplayBuffer, play
from buildworld_baselines.gcrl.sac import SAC
from buildworld_baselines.gcrl.views import FINGERS, OCTANT, STOREYS, into_view, out_of_view, view
from buildworld_baselines.runs.folders import read_metrics
from buildworld_baselines.runs.recorder import Recorder, read_weights

ID = "FetchStackGoal-v0"
SHORT = {"horizon": 4}
# The buffer has wrapped, in the middle of a round, by the second checkpoint.
BRIEF = gcrl.Config(
    rounds=7, episodes=8, updates=3, batch=32, buffer_episodes=20, units=16, checkpoint_every=2
)


def train(out, config=BRIEF, **arguments):
    return gcrl.train(ID, config, out=out, progress=False, **SHORT | arguments)


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("gcrl"))


@pytest.fixture(scope="module")
def episodes():
    """The oracle's episodes, in which the predicates change often."""
    batch = buildworld.make_batch(ID, 16)
    oracle = buildworld.load_agent("oracle", batch, "builder")
    return play(batch, np.arange(16), lambda *_: oracle.act_batch(batch.observe("builder")))


def test_it_learns_to_part_the_cubes_and_still_does_once_loaded(tmp_path):
    """A task that takes seconds. Letting go of the cube afterwards earns nothing, and takes longer."""
    settings = {"goal": "apart", "horizon": 12}
    small = gcrl.Config(
        episodes=128, updates=30, batch=128, units=48, learning_rate=5e-3, discount=0.8, her_ratio=0
    )
    batch, parted = buildworld.make_batch(ID, 200, **settings), {}
    for rounds in (0, 100):
        run = train(tmp_path / f"{rounds}", replace(small, rounds=rounds), **settings)
        agent = buildworld.load_agent(run.path, batch, "builder")
        episodes = play(batch, np.arange(200), lambda move, *seen, agent=agent: agent.actions(*seen))
        parted[rounds] = goal_met(episodes.scenes[:, -1, ACHIEVED:], episodes.goals).mean()
    assert parted[0] < 0.1
    assert parted[100] > 0.7


def test_the_result_scores_each_class_and_exact_matches(run):
    by_goal = [run.result[f"success_{name}"] for name in GOAL_CLASSES]
    assert run.result["success_over_goals"] == pytest.approx(np.mean(by_goal), abs=1e-4)
    assert run.result["success_exact"] <= run.result["success_over_goals"]
    assert [row["round"] for row in read_metrics(run)] == [2, 4, 6, 7]


def test_a_killed_run_resumes_to_the_same_bits(run, tmp_path, kill_a_run):
    kill_a_run("gcrl", ID, BRIEF, SHORT)
    assert train(tmp_path).files == run.files


def test_the_seed_fixes_the_weights_and_the_global_generators_stay_as_they_were(run, tmp_path):
    def global_state():
        numpy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), numpy, torch.get_rng_state().numpy(), torch.get_num_threads()

    before = global_state()
    same, other = train(tmp_path / "same"), train(tmp_path / "other", seed=1)
    np.testing.assert_equal(global_state(), before)
    assert same.files == run.files
    assert other.files["weights.safetensors"] != run.files["weights.safetensors"]


@pytest.mark.parametrize(("settings", "best"), [({}, 3), ({"match": "exact", "reward": "sparse"}, 1)])
def test_relabelled_returns_are_what_the_environment_pays_for_that_goal(episodes, settings, best):
    single = buildworld.make(ID, **settings)
    replay = ReplayBuffer(
        single.problem, gcrl.Config(buffer_episodes=100, her_ratio=1.0, n_step=2, discount=0.5)
    )
    replay.add(episodes)
    transitions = replay.sample(500, np.random.default_rng(0))

    paid = {}
    for row, scene in enumerate(episodes.scenes[:, 0]):
        start = {"gripper": scene[:3], "cubes": scene[CUBE_POSITIONS:CUBE_OFFSETS].reshape(3, 3)}
        for goal in GOALS[(GOALS[:, None] == episodes.scenes[row, :, ACHIEVED:]).all(axis=2).any(axis=1)]:
            single.reset(seed=0, options={"start": start, "goal": goal})
            rewards = np.array([single.step(action)[1] for action in episodes.actions[row]]) / best - 1
            features, turns = view(episodes.scenes[row], np.tile(goal, (51, 1)))
            actions = into_view(episodes.actions[row], turns)
            for move in range(49):
                key = features[move].tobytes() + actions[move].tobytes() + features[move + 2].tobytes()
                paid[key] = rewards[move] + 0.5 * rewards[move + 1]

    keys = [
        b"".join(each.tobytes() for each in move)
        for move in zip(*transitions[:2], transitions[3], strict=True)
    ]
    # The others were relabelled with predicates that are none of the 35 goals, which no episode can have.
    known = [at for at, key in enumerate(keys) if key in paid]
    assert len(known) > 400
    assert len(set(transitions.returns[known])) > 2
    np.testing.assert_allclose(transitions.returns[known], [paid[keys[at]] for at in known], atol=1e-6)
    assert (transitions.discounts == 0.25).all()


@pytest.mark.parametrize("kind", [OCTANT, STOREYS, FINGERS])
def test_renamed_cubes_on_a_turned_table_give_the_same_view_and_the_turned_action(kind):
    env, agent = buildworld.make(ID, **SHORT), SAC(BRIEF, np.random.default_rng(0), kind).actor.policy()
    points = np.array([[0.1, 0.03, 0.025], [-0.12, 0.07, 0.025], [-0.11, 0.075, 0.075], [0.02, -0.09, 0.1]])
    ways = (1,) if kind == FINGERS else (1, -1)
    turns = [np.diag([x, y])[::way] for x in (1, -1) for y in (1, -1) for way in ways]

    def seen(goal, names, turn):
        turned = np.column_stack([points[:, :2] @ turn, points[:, 2]])
        start, renamed = {"gripper": turned[3], "cubes": turned[np.argsort(names)]}, np.zeros(9)
        for predicate, wanted in zip(PREDICATES, goal, strict=True):
            cubes = [str(names[int(cube)]) for cube in predicate[-2:]]
            name = predicate[:-2] + "".join(sorted(cubes) if "close" in predicate else cubes)
            renamed[PREDICATES.index(name)] = wanted
        observation, _ = env.reset(seed=0, options={"start": start, "goal": renamed})
        action = agent.act(observation)
        features, _ = view(*scenes_and_goals({key: value[None] for key, value in observation.items()}), kind)
        return np.concatenate([features[0], action[:2] @ turn.T, action[2:]])

    for name in set(GOAL_CLASSES):
        goal = GOALS[GOAL_CLASSES.index(name)]
        views = [seen(goal, names, turn) for names in permutations(range(3)) for turn in turns]
        np.testing.assert_allclose(views, np.broadcast_to(views[0], np.shape(views)), atol=1e-6)


def test_the_view_for_fingers_never_swaps_x_and_y(episodes):
    along_x = np.tile(np.float32([1, 0, 0, 0]), (16, 1))
    for kind, is_kept in ((OCTANT, False), (FINGERS, True)):
        symmetries = view(episodes.scenes[:, 0], episodes.goals, kind)[1]
        assert into_view(along_x, symmetries)[:, 0].all() == is_kept


def test_in_storeys_every_tower_is_the_stack_of_two_with_the_last_cube_on_top(episodes):
    seen = view(episodes.scenes[0, :35], GOALS, STOREYS)[0][:, -len(PREDICATES) :]
    above = {name: set() for name in GOAL_CLASSES}
    for name, goal in zip(GOAL_CLASSES, seen, strict=True):
        above[name] |= {each for each, wanted in zip(PREDICATES[3:], goal[3:], strict=True) if wanted}
    assert above["stack_2"] == {"above_01"}
    assert above["stack_3"] == {"above_01", "above_20"}


@pytest.mark.slow
def test_it_learns_towers_when_all_predicates_must_match(tmp_path):
    run = gcrl.train(ID, gcrl.Config(rounds=500), out=tmp_path, progress=False, match="exact")
    assert run.result["success_stack_3"] > 0.8


@pytest.mark.parametrize(
    ("changes", "settings", "kind"),
    [
        ({}, {}, OCTANT),
        ({}, {"match": "exact"}, STOREYS),
        ({"contact_cost": 1.0}, {}, FINGERS),
        ({}, {"physics": "mujoco", "gripper": "plain"}, FINGERS),
    ],
)
def test_a_run_has_the_view_for_its_settings_and_hands_it_on(changes, settings, kind, tmp_path):
    first = train(tmp_path / "first", replace(BRIEF, rounds=1, **changes), horizon=1, **settings)
    second = train(
        tmp_path / "second", replace(BRIEF, rounds=1, start_from=first.path, bonus=1.0), match="exact"
    )
    assert gcrl.load(first).view == gcrl.load(second).view == kind


def test_weights_for_an_unknown_view_are_refused(run):
    with pytest.raises(buildworld.StoredDataError, match="view 3"):
        Policy(BRIEF.units, read_weights(run) | {"view": np.array(3)})


def test_a_stopped_run_with_a_contact_cost_resumes_to_the_same_bits(tmp_path, stopped_after):
    config = replace(BRIEF, contact_cost=1.0)
    with stopped_after(2):
        train(tmp_path, config)
    resumed, whole = (train(out, config) for out in (tmp_path, tmp_path / "whole"))
    assert resumed.files == whole.files != train(tmp_path / "less", replace(config, contact_cost=0.5)).files


@pytest.mark.parametrize(("names_view", "kept"), [(True, STOREYS), (False, OCTANT)])
def test_a_checkpoint_keeps_its_view_and_one_of_format_1_has_the_first(
    names_view, kept, tmp_path, stopped_after, monkeypatch
):
    def save(self, metrics, arrays, save=Recorder.save):
        save(self, metrics, {name: each for name, each in arrays.items() if names_view or name != "view"})

    monkeypatch.setattr(Recorder, "save", save)
    with stopped_after(1):
        train(tmp_path, match="exact")
    assert read_weights(train(tmp_path, match="exact")).get("view", OCTANT) == kept


def test_only_a_met_goal_with_a_cube_held_pays_the_release_cost():
    problem, scenes = buildworld.make(ID, match="exact").problem, np.zeros((4, 34), np.float32)
    scenes[:2, ACHIEVED:], scenes[::2, HELD_FLAGS] = GOALS[7], 1
    plain, charged = (
        ReplayBuffer(problem, BRIEF, release_cost=cost)._rewards(scenes, GOALS[[7] * 4]) for cost in (0, 0.25)
    )
    assert (plain - charged).tolist() == [0.25, 0, 0, 0]


def test_the_playing_network_equals_the_trained_one(episodes):
    rng = np.random.default_rng(0)
    sac, buffer = SAC(BRIEF, rng), ReplayBuffer(buildworld.make(ID).problem, BRIEF)
    buffer.add(episodes)
    sac.update(buffer.sample(96, rng), BRIEF.learning_rate, rng)
    scenes, noise = episodes.scenes[:, 5], np.random.default_rng(0).standard_normal((16, 4), np.float32)
    features, turns = view(scenes, episodes.goals)
    trained, _ = sac.actor.sample(torch.tensor(features), torch.tensor(noise))
    played = sac.actor.policy().actions(scenes, episodes.goals, noise)
    np.testing.assert_allclose(played, out_of_view(trained.detach().numpy(), turns), atol=1e-5)
    np.testing.assert_allclose(into_view(played, turns), trained.detach(), atol=1e-5)


def test_a_loaded_agent_plays_the_same_batched_or_not(run):
    batch = buildworld.make_batch(ID, 20)
    batch.reset(seed=0)
    agent, observations = buildworld.load_agent(run.path, batch, "builder"), batch.observe("builder")
    alone = [agent.act({key: value[row] for key, value in observations.items()}) for row in range(20)]
    assert np.array_equal(agent.act_batch(observations), alone)
    with pytest.raises(buildworld.UnfitError, match="desired_goal"):
        agent.act_batch(observations | {"desired_goal": np.zeros((20, 8))})


def test_a_loaded_agent_needs_no_torch(run):
    played = python(f"""
import sys
sys.modules["torch"] = None
import buildworld
env = buildworld.make({ID!r})
env.step(buildworld.load_agent({str(run.path)!r}, env, "builder").act(env.reset(seed=0)[0]))
""")
    assert played.returncode == 0, played.stderr


@pytest.mark.parametrize(
    ("id", "config", "settings", "named"),
    [
        ("BuildWorld-v0", {}, {}, ID),
        (ID, {}, {"control": "skills"}, "continuous"),
        (ID, {"learning_rate": float("nan")}, {}, "learning_rate"),
        (ID, {"discount": 1}, {}, "discount"),
        (ID, {"buffer_episodes": 10}, {}, "buffer_episodes"),
        (ID, {"buffer_episodes": 10**7}, {}, "buffer_episodes"),
        (ID, {"batch": 10**6}, {}, "batch"),
        (ID, {"device": "abacus"}, {}, "device"),
        (ID, {"start_from": "gcrk"}, {}, "start_from=gcrk is no run folder"),
        (ID, {"start_from": "gcrl", "units": 32}, {}, "--units 128"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(id, config, settings, named, tmp_path):
    with pytest.raises(buildworld.SettingError, match=named):
        gcrl.train(id, gcrl.Config(**config), out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_the_command_trains_on_a_horizon_shorter_than_n_step(tmp_path, capsys):
    words = "train gcrl --rounds 1 --updates 1 --set horizon=2 --out"
    main([*words.split(), str(tmp_path)])
    assert "success" in capsys.readouterr().out
    assert buildworld.Run.read(tmp_path).id == ID


def test_a_start_from_keeps_the_actor_still_until_new_critics_have_warmed_up(run, tmp_path):
    def weights(name, **changes):
        return read_weights(train(tmp_path / name, replace(BRIEF, **{"start_from": run.path} | changes)))

    def has_moved(new, old=read_weights(run)):  # noqa: B008
        return not np.array_equal(new["hidden"], old["hidden"])

    waiting = weights("waiting", warm_up=21, store_critics=True)
    assert not has_moved(waiting)
    assert has_moved(weights("warm", warm_up=6))
    assert has_moved(weights("with critics", warm_up=21, start_from=tmp_path / "waiting"))
    np.testing.assert_equal(
        weights("copy", rounds=0, start_from=tmp_path / "waiting", store_critics=True), waiting
    )


def test_a_bonus_of_2_is_two_thirds_of_the_span_at_each_move_of_its_episode(episodes):
    def returns(bonuses):
        replay = ReplayBuffer(
            buildworld.make(ID).problem, gcrl.Config(buffer_episodes=100, n_step=2, discount=0.5)
        )
        replay.add(episodes, bonuses)
        return replay.sample(200, np.random.default_rng(0)).returns

    gains = returns(2.0 * (np.arange(16) < 8)) - returns(0.0)
    assert set(gains.round(4)) == {0, 1.5 * 2 / 3}


def test_a_stopped_run_with_a_bonus_resumes_to_the_same_bits(tmp_path, stopped_after):
    config = replace(BRIEF, units=128, start_from="naive", warm_up=6, bonus=2.0, learning_rate=1e-4)
    with stopped_after(2):
        train(tmp_path, config, horizon=15)
    resumed, whole = (train(out, config, horizon=15) for out in (tmp_path, tmp_path / "whole"))
    assert resumed.files == whole.files
    assert all(0 < row["legible"] <= row["success"] for row in read_metrics(whole))


@pytest.mark.parametrize(("gripper", "kind"), [("assisted", OCTANT), ("plain", FINGERS)])
def test_the_pretrained_agent_is_the_one_for_the_gripper_and_stacks_with_it(gripper, kind):
    batch = buildworld.make_batch(ID, 30, physics="mujoco", gripper=gripper, goal="stack_2")
    agent = buildworld.load_agent("gcrl", batch, "builder")
    play(batch, np.arange(30), lambda move, *seen: agent.actions(*seen))
    assert agent.view == kind
    assert batch.success.mean() > 0.7
