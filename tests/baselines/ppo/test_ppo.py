import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import buildworld
from buildworld.cli.main import main
from buildworld_baselines import ppo
from buildworld_baselines.ppo.learner import ShapedEnv
from buildworld_baselines.runs.folders import read_metrics

ID = "BuildWorld-v0"
SMALL = {"task": "place", "size": (3, 3), "blocks": 1, "horizon": 12}
BRIEF = ppo.Config(rounds=4, episodes=8, units=16, batch=40)


def train(out, config=BRIEF, **arguments):
    return ppo.train(ID, config, out=out, progress=False, **SMALL | arguments)


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("architect"))


@pytest.mark.parametrize("role", ["architect", "builder"])
def test_either_role_learns_and_plays_as_well_once_loaded(role, tmp_path):
    run = train(tmp_path, ppo.Config(role=role, rounds=40, episodes=64, units=64, batch=256))
    metrics = read_metrics(run)
    assert metrics[0]["success"] < 0.2
    assert metrics[-1]["success"] > 0.8
    assert metrics[-1]["episodes"] == 40 * 64
    pair = {"architect": "oracle", "builder": "oracle", role: tmp_path}
    comparison = buildworld.compare(ID, **pair, episodes=200, controls=False, baselines=False, **SMALL)
    assert comparison.rows[0]["success"] > 0.8
    assert run.result["success"] > 0.8


def test_a_killed_run_resumes_to_the_same_bits(run, tmp_path, kill_a_run):
    kill_a_run("ppo", ID, BRIEF, SMALL)
    assert train(tmp_path).files == run.files
    assert {each.name for each in tmp_path.iterdir()} == {"run.json", "metrics.csv", "weights.safetensors"}


def test_another_seed_trains_other_weights_and_the_global_generators_stay_as_they_were(run, tmp_path):
    def global_state():
        numpy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), numpy, torch.get_rng_state().numpy(), torch.get_num_threads()

    before = global_state()
    other = train(tmp_path, seed=1)
    np.testing.assert_equal(global_state(), before)
    assert other.files["weights.safetensors"] != run.files["weights.safetensors"]


def test_shaping_adds_up_to_the_moves_saved_and_stays_out_of_the_scores():
    env = buildworld.make_sb3(ID, 4, "architect", "oracle", **SMALL)
    wrapped, oracle = ShapedEnv(env, 0.5), buildworld.load_agent("oracle", env, "architect")
    twin = buildworld.make_sb3(ID, 4, "architect", "oracle", **SMALL)
    wrapped.seed(0)
    twin.seed(0)
    wrapped.reset()
    observations, model = twin.reset(), env.problem.model
    distance, shaped, plain = model.moves_to_go(model.from_observation(observations)), 0, 0
    for _ in range(env.horizon):
        messages = oracle.act_batch(observations)
        observations, rewards, *_ = twin.step(messages)
        shaped, plain = shaped + wrapped.step(messages)[1], plain + rewards
    assert np.array_equal(shaped - plain, 0.5 * distance)
    assert wrapped.scores == {"success": 1.0, "reward": plain.mean()}


def test_a_builder_is_never_shaped(tmp_path):
    runs = [train(tmp_path / f"{each}", replace(BRIEF, role="builder", shaping=each)) for each in (0, 1)]
    assert runs[0].files == runs[1].files


def test_a_loaded_agent_plays_the_same_batched_or_not(run):
    batch = buildworld.make_batch(ID, 20, **SMALL)
    batch.reset(seed=0)
    agent, observations = buildworld.load_agent(run.path, batch, "architect"), batch.observe("architect")
    agent.reset_batch(range(20))
    together = agent.act_batch(observations)
    assert len(set(together)) > 1
    for row in range(20):
        agent.reset(row)
        assert agent.act({key: value[row] for key, value in observations.items()}) == together[row]


def test_a_loaded_agent_needs_no_torch(run):
    played = python(f"""
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import buildworld
env = buildworld.make_single({ID!r}, "builder", {str(run.path)!r}, share_reward=True, **{SMALL!r})
env.reset(seed=0)
env.step(0)
""")
    assert played.returncode == 0, played.stderr


def test_a_loaded_agent_refuses_the_other_role_and_an_observation_that_does_not_fit(run):
    env = buildworld.make(ID, **SMALL)
    with pytest.raises(buildworld.UnfitError, match="cannot be the builder"):
        buildworld.load_agent(run.path, env, "builder")
    agent, (seen, _) = buildworld.load_agent(run.path, env, "architect"), env.reset(seed=0)
    larger = buildworld.make(ID).reset(seed=0)[0]["architect"]
    for observation in (seen["builder"], larger, seen["architect"] | {"builder_action": 7}):
        with pytest.raises(buildworld.UnfitError):
            agent.act(observation)


@pytest.mark.parametrize(
    ("config", "settings", "named"),
    [
        ({"role": "critic"}, {}, "role"),
        ({"learning_rate": float("nan")}, {}, "learning_rate"),
        ({"partner": "orakle"}, {}, "oracle"),
        ({"episodes": 10**6}, {"horizon": 1000}, "episodes"),
        ({"role": "builder"}, {"share_reward": False}, "share_reward"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(config, settings, named, tmp_path):
    with pytest.raises(buildworld.BuildWorldError, match=named):
        train(tmp_path / "run", ppo.Config(**config), **settings)
    assert not (tmp_path / "run").exists()


def test_the_command_trains_a_builder_on_the_shared_reward(tmp_path):
    words = "train ppo --role builder --rounds 1 --episodes 4 --set view=tiles timing=simultaneous --out"
    main([*words.split(), str(tmp_path)])
    run = buildworld.Run.read(tmp_path)
    assert (run.config["role"], run.settings["share_reward"]) == ("builder", True)
    assert run.result is not None
