import numpy as np

import buildworld
from buildworld import Episodes, episode_seeds, load_agent, rollouts
from buildworld_baselines import abig, autonomy
from buildworld_baselines.runs.recorder import read_weights

QUICK = {"iterations": 12, "guiding_episodes": 300}
TINY = {"iterations": 3, "modelling_episodes": 8, "guiding_episodes": 8}


def train(out, task="grasp", **config):
    return autonomy.train(config=autonomy.Config(**config), out=out, task=task, progress=False)


def alone(run, builder=None):
    problem = buildworld.make("BuildWorld-v0", task=run.settings["task"]).problem
    builder = builder or load_agent(run.path, problem, "builder")
    return Episodes.joined(list(rollouts(problem, None, builder, episode_seeds(0, 100))))


def test_a_guided_builder_goes_on_alone_and_one_that_heard_only_babble_does_not(tmp_path):
    guided = alone(train(tmp_path / "guided", **QUICK))
    babbled = alone(train(tmp_path / "babbled", control="no-intent", **QUICK))
    assert guided.success.mean() > 0.8 > 0.6 > babbled.success.mean()


def test_the_habit_leaves_the_protocol_as_it_was_and_plays_the_same_batched_or_not(tmp_path):
    run = train(tmp_path / "with", **TINY)
    assert np.array_equal(
        abig.read_protocols(run), abig.read_protocols(train(tmp_path / "without", habit_epochs=0, **TINY))
    )
    builder = load_agent(run.path, buildworld.make("BuildWorld-v0"), "builder")
    one_by_one = type("OneByOne", (), {"act": builder.act, "reset": builder.reset})()
    assert np.array_equal(alone(run, one_by_one).actions, alone(run).actions)


def test_a_stopped_run_resumes_with_its_habit(tmp_path, stopped_after):
    unbroken = train(tmp_path / "unbroken", **TINY)
    with stopped_after(2):
        train(tmp_path / "stopped", **TINY)
    assert train(tmp_path / "stopped", **TINY).files == unbroken.files
    assert "builder.habit.output" in read_weights(unbroken)
