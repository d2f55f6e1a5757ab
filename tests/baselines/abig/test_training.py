import dataclasses
import random
import threading

import numpy as np
import pytest
import torch

import buildworld
from buildworld import StoredDataError, UnfitError, load_agent
from buildworld_baselines import abig
from buildworld_baselines.abig.agents import Builder
from buildworld_baselines.abig.variants import weights_of
from buildworld_baselines.nn.network import predict
from buildworld_baselines.runs import report
from buildworld_baselines.runs.folders import read_metrics
from buildworld_baselines.runs.recorder import Recorder, planned_run, read_weights

ID = "BuildWorld-v0"
TINY = abig.Config(
    iterations=2,
    modelling_episodes=10,
    guiding_episodes=10,
    architect_epochs=2,
    builder_epochs=2,
    simulations=3,
    units=16,
)


def train(out, seed=0, settings=None, **changes):
    config = dataclasses.replace(TINY, **changes)
    return abig.train(ID, config, out=out, seed=seed, progress=False, **{"horizon": 10} | (settings or {}))


def builder_weights(run):
    return {name: array.tolist() for name, array in read_weights(run).items() if name.startswith("builder")}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"))


def test_a_pair_learns_where_an_untrained_builder_cannot_be_guided(tmp_path):
    settings = {"config": abig.Config(iterations=5, simulations=10), "progress": False, "task": "place"}
    learned = abig.train(ID, out=tmp_path / "abig", **settings)
    untrained = abig.train(
        ID,
        out=tmp_path / "control",
        **settings | {"config": abig.Config(control="untrained", simulations=10)},
    )
    assert learned.result["low"] > 0.4 > 0.1 > untrained.result["high"]
    assert [row["iteration"] for row in read_metrics(learned)] == [1, 2, 3, 4, 5]


def test_nothing_but_scenes_messages_and_its_own_actions_reaches_the_builder(tmp_path):
    made, acted, taught = [], [], []

    class Spy(Builder):
        def __init__(self, observation_space, action_space, seed, **others):
            made.append(others)
            super().__init__(observation_space, action_space, TINY, seed)

        def act_batch(self, observations):
            assert observations.keys() == {"scene", "message", "turn"}
            acted.append((observations["scene"], observations["message"], super().act_batch(observations)))
            return acted[-1][2]

        def imitate(self, experience):
            lived = [np.stack(column, axis=1).reshape(100, -1) for column in zip(*acted[-10:], strict=True)]
            np.testing.assert_equal([part.reshape(100, -1) for part in experience], lived)
            taught.append(experience._fields)
            super().imitate(experience)

    spied = train(tmp_path / "spied", builder=Spy)
    assert made == [{}]
    assert taught == [("scenes", "messages", "actions")] * 2
    assert builder_weights(spied) == builder_weights(train(tmp_path / "ours"))


def test_the_goal_changes_the_builder_through_the_messages_alone(tmp_path):
    def trained(task, control, share_reward=False):
        settings = {"task": task, "share_reward": share_reward}
        return builder_weights(train(tmp_path / f"{task}-{control}", control=control, settings=settings))

    assert trained("place", "no-intent") == trained("grasp", "no-intent", share_reward=True)
    assert trained("place", "none") != trained("grasp", "none")


def test_a_new_builder_ties_no_message_to_an_action():
    env = buildworld.make(ID)
    spaces, scene = (
        (env.observation_space("builder"), env.action_space("builder")),
        env.reset(seed=0)[0]["builder"]["scene"],
    )
    probs = np.array(
        [predict(Builder(*spaces, abig.Config(), seed).network, scene)[0] for seed in range(300)]
    )
    assert np.abs(probs - 1 / 6).max() < 0.07
    assert np.abs(probs.mean(axis=0) - 1 / 6).max() < 0.004


def test_a_run_stores_the_measures_and_protocol_of_the_builder_in_each_iteration(run):
    problem = buildworld.make(ID, **run.settings).problem
    final = abig.measure(load_agent(run.path, problem, "builder"), problem, abig.sample_scenes(problem))
    assert abig.read_protocols(run).shape == (3, 18, 6)
    assert np.array_equal(abig.read_protocols(run)[-1], final.protocol)
    assert {name: run.result[name] for name in final.bits} == pytest.approx(final.bits, abs=1e-5)
    assert all(row.keys() > final.bits.keys() for row in read_metrics(run))


def test_measuring_a_builder_does_not_change_its_training(tmp_path):
    class Own:
        def __init__(self, lock=None):
            self.rng, self.taken, self.lock = np.random.default_rng(0), [], lock

        def act_batch(self, observations):
            return self.rng.integers(6, size=len(observations["message"]))

        def imitate(self, experience):
            self.taken.append(experience.actions.tolist())

    measured, uncopyable = Own(), Own(threading.Lock())
    assert "scene_information" in train(tmp_path / "measured", builder=measured).result
    assert np.isnan(abig.read_protocols(train(tmp_path / "not", builder=uncopyable))).all()
    assert measured.taken == uncopyable.taken


def test_a_seed_fixes_a_run_and_no_global_generator_is_touched(run, tmp_path):
    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = generators()
    assert train(tmp_path / "same").files == run.files
    assert generators() == before
    assert train(tmp_path / "other", seed=1).files != run.files


def test_a_loaded_pair_scores_what_training_reported(tmp_path):
    run = train(
        tmp_path, settings={"task": "grasp", "view": "tiles", "size": (3, 3)}, held_out=0.3, patience=1
    )
    problem = buildworld.make(ID, **run.settings).problem
    pair = [load_agent(run.path, problem, role) for role in ("architect", "builder")]
    (episodes,) = buildworld.rollouts(problem, *pair, buildworld.episode_seeds(0, 1000, "evaluation"))
    assert episodes.success.mean() == run.result["success"] > 0


@pytest.mark.parametrize(
    "setting", [{"messages": 6}, {"size": (6, 5)}, {"view": "tiles"}, {"timing": "simultaneous"}]
)
def test_a_run_that_does_not_fit_is_refused_by_the_settings_name(run, setting):
    live = load_agent(run.path, buildworld.make(ID), "builder")
    for spec in (run.path, live):
        with pytest.raises(UnfitError, match=f"trained with {next(iter(setting))}="):
            load_agent(spec, buildworld.make(ID, **setting), "builder")


def test_a_run_on_another_task_is_labelled(run):
    row = buildworld.compare(
        ID, architect=run.path, builder=run.path, task="hline", episodes=2, baselines=False
    ).rows[0]
    assert row["note"] == "trained on task=place"


def test_another_run_is_not_overwritten_unasked(run):
    with pytest.raises(StoredDataError, match="seed=0, not 1"):
        train(run.path, seed=1)
    assert train(run.path) == run


def test_a_users_builder_and_planner_drop_in_and_are_never_imported_from_the_run(tmp_path, repository):
    parts = {
        "builder": f"{repository}/examples/abig_parts.py:Counter",
        "planner": f"{repository}/examples/abig_parts.py:one_move",
    }
    run = train(
        tmp_path,
        settings={"horizon": 40},
        iterations=8,
        modelling_episodes=100,
        guiding_episodes=100,
        architect_epochs=20,
        **parts,
    )
    assert run.result["success"] > 0.5
    with pytest.raises(UnfitError, match="--builder-args builder="):
        load_agent(run.path, buildworld.make(ID), "builder")
    arguments = {
        "architect_args": {"planner": parts["planner"]},
        "builder_args": {"builder": parts["builder"]},
    }
    row = buildworld.compare(
        ID, architect=run.path, builder=run.path, episodes=300, baselines=False, **arguments
    ).rows[0]
    assert row["success"] == pytest.approx(run.result["success"], abs=0.1)


def test_a_builder_needs_only_act_and_imitate(tmp_path):
    class Plain:
        frames = 0

        def act(self, observation):
            return observation["message"] % 6

        def imitate(self, experience):
            self.frames += 1

    builder = Plain()
    train(tmp_path, builder=builder)
    assert builder.frames == 2


def test_it_trains_on_a_task_and_in_a_world_of_the_users(tmp_path, repository, command):
    quick = ("--iterations", 1, "--modelling-episodes", 10, "--guiding-episodes", 10, "--simulations", 2)
    world, task = (
        f"{repository}/examples/corridor.py:Corridor-v0",
        f"{repository}/examples/corner_task.py:corner",
    )
    assert command("train", "abig", "--env", world, *quick, "--out", tmp_path / "world")[0] == 0
    assert command("train", "abig", "--task", task, *quick, "--out", tmp_path / "task")[0] == 0
    status, out, _ = command("compare", world, "--architect", tmp_path / "world", "--episodes", 20)
    assert (status, "world + oracle" in out) == (0, True)
    assert buildworld.Run.read(tmp_path / "task").settings["task"] == "corner"


def test_a_run_is_not_passed_off_as_that_of_an_edited_part(tmp_path):
    planner = {"planner": f"{tmp_path}/edited_planner.py:plan", "iterations": 0}
    (tmp_path / "edited_planner.py").write_text("def plan(states, *models):\n    return [0] * len(states)\n")
    train(tmp_path / "run", **planner)
    (tmp_path / "edited_planner.py").write_text("def plan(states, *models):\n    return [1] * len(states)\n")
    with pytest.raises(StoredDataError, match=r"your own code \(planner\).*--resume.*--overwrite"):
        train(tmp_path / "run", **planner)


def test_runs_of_the_users_code_are_seeds_of_one_thing_only_in_one_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "first.py").write_text("def plan(states, *models):\n    return [0] * len(states)\n")
    for seed, folder in enumerate(["old", "old", "new"]):
        train(f"runs/{folder}/{seed}", seed, planner="first.py:plan", iterations=0)
    result = report("runs")
    assert {group.label(): len(group.runs) for group in result.groups} == {
        "own code=planner in runs/new": 1,
        "own code=planner in runs/old": 2,
    }
    assert ["runs/old" in note for note in result.notes if "same code" in note] == [True]


def test_a_second_seed_never_starts_from_the_builder_that_the_first_one_trained(tmp_path):
    problem = buildworld.make(ID).problem
    builder = Builder(problem.observation_space("builder"), problem.action_space("builder"), TINY, 0)
    train(tmp_path / "first", builder=builder)
    with pytest.raises(buildworld.AgentError, match=r"an earlier run has trained this Builder.*its class"):
        train(tmp_path / "second", 1, builder=builder)


def test_under_noise_the_builder_learns_what_it_heard_and_the_architect_models_what_it_sent(tmp_path):
    echoes, modelled = [], []

    class Echo:
        def act_batch(self, observations):
            return observations["message"]

        def action_probabilities(self, scenes):
            return np.broadcast_to(np.eye(6), (len(scenes), 6, 6))

        def imitate(self, experience):
            echoes.append(np.array_equal(experience.messages, experience.actions))

    def planner(states, model, builder_model):
        modelled[:] = builder_model(model.builder_scene(states[:1]))[0].diagonal()
        return np.zeros(len(states), int)

    sizes = {"iterations": 1, "modelling_episodes": 300, "architect_epochs": 30}
    train(tmp_path, settings={"messages": 6, "noise": 0.6}, builder=Echo, planner=planner, **sizes)
    assert echoes == [True]
    assert np.mean(modelled) == pytest.approx(0.4 + 0.6 / 6, abs=0.1)


def test_a_run_from_before_the_measures_resumes(tmp_path):
    """Its checkpoint has no protocols, and its rows no measures."""
    problem = buildworld.make(ID, horizon=10).problem
    builder = Builder(problem.observation_space("builder"), problem.action_space("builder"), TINY, 0)
    old = planned_run(tmp_path, "abig", problem, TINY, 0)
    for newer in ("preset", "last_batch", "stopping", "leaf_weight"):
        del old.config[newer]
    Recorder(old).save({"iteration": 1, "episodes": 20, "success": 0.5}, weights_of(builder=builder))
    run = train(tmp_path)
    assert ["scene_information" in row for row in read_metrics(run)] == [False, True]
    assert np.isnan(abig.read_protocols(run)).all(axis=(1, 2)).tolist() == [True, False, False]


def test_a_teaching_world_is_refused(tmp_path):
    with pytest.raises(buildworld.SettingError, match="sends symbols"):
        abig.train("FetchTell-v0", out=tmp_path)
