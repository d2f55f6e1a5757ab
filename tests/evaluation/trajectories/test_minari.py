import subprocess
import sys

import numpy as np
import pytest

import buildworld
from buildworld import export_minari

ROLES = ("architect", "builder")
GRID = "BuildWorld-v0"


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    return pytest.importorskip("minari")


def record_oracles(path, id=GRID, **settings):
    """Returns what each role saw, did and earned."""
    env = buildworld.make(id, **settings)
    agents = {role: buildworld.load_agent("oracle", env, role) for role in ROLES}
    live = {role: {"observations": [], "actions": [], "rewards": []} for role in ROLES}
    with buildworld.record(env, path):
        observations, _ = env.reset(seed=4)
        while env.agents:
            actions = {
                role: agents[role].act(observations[role]) for role in ROLES if env.turn in (role, None)
            }
            for role, action in actions.items():
                live[role]["observations"].append(observations[role])
                live[role]["actions"].append(action)
            observations, rewards, *_ = env.step(actions)
            for role in ROLES if "builder" in actions else ():
                live[role]["rewards"].append(rewards[role])
    for role in ROLES:
        live[role]["observations"].append(observations[role])
    return env, live


@pytest.mark.every_symbol_id
@pytest.mark.parametrize("settings", [{}, {"timing": "simultaneous", "share_reward": True}])
@pytest.mark.parametrize("role", ROLES)
def test_minari_reads_back_the_live_episode(minari, id, settings, role, tmp_path):
    env, live = record_oracles(tmp_path / "games", id, **settings)
    export_minari(tmp_path / "games", "lab/games-v0", role)
    dataset = minari.load_dataset("lab/games-v0")
    (episode,) = dataset
    assert (dataset.observation_space, dataset.action_space) == (
        env.observation_space(role),
        env.action_space(role),
    )
    assert dataset.total_steps == env.horizon
    assert set(episode.observations) == set(env.observation_space(role))
    for key, values in episode.observations.items():
        np.testing.assert_array_equal(values, [each[key] for each in live[role]["observations"]])
    np.testing.assert_array_equal(episode.actions, live[role]["actions"])
    np.testing.assert_array_equal(episode.rewards, live[role]["rewards"])
    assert episode.rewards.any() == (role == "architect" or bool(settings))
    assert episode.truncations.tolist() == [False] * (env.horizon - 1) + [True]
    assert not episode.terminations.any()
    assert list(minari.list_local_datasets()) == ["lab/games-v0"]


@pytest.mark.parametrize("role", ROLES)
def test_only_the_architects_dataset_tells_the_task_seed_and_success(minari, role, tmp_path):
    record_oracles(tmp_path / "games", task="hline")
    dataset = export_minari(tmp_path / "games", "games-v0", role)
    (about,) = dataset.storage.get_episode_metadata([0])
    told = ["hline" in str(dataset.storage.metadata), "seed" in about, bool(dataset[0].infos)]
    assert told == [role == "architect"] * 3


@pytest.mark.parametrize(
    ("id", "settings", "options"),
    [
        (GRID, {"blocks": 1}, {"start": {"gripper": (0, 0), "blocks": [[1, 1]]}, "target": [(2, 3)]}),
        ("FetchStack-v0", {}, {"goal": "pyramid"}),
        ("FetchStack-v0", {}, {"goal": [1, 0, 0, 0, 0, 0, 0, 0, 0]}),
    ],
)
def test_a_pinned_episode_resets_alike_and_the_builder_is_not_told(minari, id, settings, options):
    env = buildworld.make(id, **settings, timing="simultaneous")
    with buildworld.record(env, "games"):
        env.reset(seed=2**62 + 1, options=options)
        pinned = env.state()
        env.step({"architect": 0, "builder": 0})
    told, blind = (
        next(iter(export_minari("games", f"{role}-v0", role).storage.get_episode_metadata([0])))
        for role in ROLES
    )
    env.reset(seed=told["seed"], options=told["options"])
    np.testing.assert_array_equal(env.state(), pinned)
    assert "options" not in blind


def test_a_pinned_maze_resets_alike(minari):
    env = buildworld.make("Maze-v0")
    with buildworld.record(env, "games"):
        env.reset(seed=3, options={"phase": "free", "apples": True})
        pinned = env.state()
        env.step(0)
    (told,) = export_minari("games", "maze-v0", "builder").storage.get_episode_metadata([0])
    env.reset(seed=told["seed"], options=told["options"])
    np.testing.assert_array_equal(env.state(), pinned)


@pytest.mark.parametrize("share_reward", [False, True])
@pytest.mark.parametrize("delays", [(0, 0, 0), (1, 1, 1), (1, 0, 0)])
def test_lengths_are_hidden_from_a_builder_whose_episodes_were_reset_on_success(minari, share_reward, delays):
    env = buildworld.make_single(GRID, "architect", "oracle", share_reward=share_reward)
    architect = buildworld.load_agent("oracle", env.problem, "architect")
    with buildworld.record(env, "games"):
        for seed, delay in enumerate(delays):
            seen, info = env.reset(seed=seed)
            while not info["is_success"]:
                seen, *_, info = env.step(architect.act(seen))
            for _ in range(delay):
                env.step(0)
    dataset, moves = export_minari("games", "games-v0", "builder"), buildworld.read_trajectory("games").moves
    assert (dataset.total_steps, dataset.total_episodes) == (moves, 3 if share_reward else moves)


def test_early_resets_at_one_length_hide_nothing(minari):
    env = buildworld.make_single(GRID, "architect", "oracle")
    with buildworld.record(env, "games"):
        for seed in range(3):
            env.reset(seed=seed)
            for _ in range(4):
                env.step(0)
    assert [len(each) for each in export_minari("games", "games-v0", "builder")] == [4, 4, 4]


def test_a_dataset_is_replaced_only_when_asked_and_only_by_a_whole_one(minari, tmp_path):
    record_oracles(tmp_path / "games")
    export_minari(tmp_path / "games", "games-v0", "builder")
    with pytest.raises(buildworld.StoredDataError, match="games-v0 exists"):
        export_minari(tmp_path / "games", "games-v0", "architect")
    drifted = buildworld.read_trajectory(tmp_path / "games")
    drifted.settings["task"] = "grasp"
    with pytest.raises(buildworld.StoredDataError, match="does not replay"):
        export_minari(drifted, "games-v0", "architect", overwrite=True)
    assert "message" in minari.load_dataset("games-v0")[0].observations
    assert (
        "goal" in export_minari(tmp_path / "games", "games-v0", "architect", overwrite=True)[0].observations
    )
    assert [each.name for each in (tmp_path / "datasets").iterdir()] == ["games-v0"]


@pytest.mark.parametrize("dataset_id", ["games", "../games-v0", ""])
def test_a_bad_dataset_id_is_refused(minari, dataset_id):
    with pytest.raises(buildworld.SettingError, match="a name and a version"):
        export_minari("games", dataset_id, "builder")


def test_without_minari_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(buildworld.MissingExtraError, match=r"\[minari\]"):
        export_minari("games", "games-v0", "builder")


def test_importing_buildworld_does_not_import_minari():
    code = "import sys, buildworld; assert not {'minari', 'h5py'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_id_with_one_agent_is_recorded_in_a_batch_and_read_back(minari, tmp_path):
    batch, seen, earned = buildworld.make_batch("FetchStackGoal-v0", 2, horizon=20), [], []
    oracle = buildworld.load_agent("oracle", batch, "builder")
    with buildworld.record(batch, tmp_path / "games"):
        batch.reset(seed=0)
        for _ in range(20):
            seen.append(batch.observe("builder"))
            earned.append(batch.step(oracle.act_batch(seen[-1]))["builder"][1])
            batch.reset(rows=batch.done)
    _, second = export_minari(tmp_path / "games", "solo-v0", "builder")
    assert second.rewards.tolist() == earned
    for key, values in second.observations.items():
        np.testing.assert_array_equal(values[:-1], [each[key][1] for each in seen])


@pytest.mark.parametrize("id", ["FetchShow-v0", "FetchTell-v0"])
def test_a_teacher_is_paid_everything_at_its_last_step(minari, id, tmp_path):
    _, live = record_oracles(tmp_path / "games", id)
    (episode,) = export_minari(tmp_path / "games", "teacher-v0", "architect")
    np.testing.assert_array_equal(episode.actions, live["architect"]["actions"])
    assert episode.rewards.tolist() == [0] * (len(episode.actions) - 1) + [sum(live["architect"]["rewards"])]
    assert (episode.terminations[-1], episode.infos["is_success"][-1]) == (True, True)
