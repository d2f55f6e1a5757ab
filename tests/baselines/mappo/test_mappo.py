import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import buildworld
from buildworld_baselines import mappo
from buildworld_baselines.mappo.agent import Policy
from buildworld_baselines.runs.folders import read_metrics
from buildworld_baselines.shipped import PRETRAINED

ID = "BuildWorld-v0"
SMALL = {"size": (3, 3), "blocks": 1, "horizon": 12}
BRIEF = mappo.Config(rounds=2, num_envs=6, units=32, critic_units=32, sequence_length=5)
QUICK = mappo.Config(rounds=60, units=64, critic_units=32)


def train(out, config=BRIEF, id=ID, **arguments):
    settings = SMALL | arguments if id == ID else arguments
    return mappo.train(id, config, out=out, progress=False, **settings)


@pytest.fixture
def corridor(repository):
    buildworld.load_object(f"{repository}/examples/corridor.py:corridor")
    return "Corridor-v0"


def name_the_door(observation):
    return int(observation["goal"].argmax())


class Swapper:
    """Takes messages 0 and 1 for left and right, or the reverse: its first episode decides for good."""

    swaps = None

    def reset_batch(self, seeds):
        if self.swaps is None:
            self.swaps = np.asarray(seeds) % 2

    def act_batch(self, observations):
        return 1 + (observations["message"] + self.swaps) % 2


def test_a_pair_invents_a_code_and_tables_say_that_its_builder_had_a_reward(tmp_path):
    run = train(tmp_path, replace(QUICK, rounds=200))
    assert read_metrics(run)[-1]["episodes"] == 200 * 128
    agents = {"architect": tmp_path, "builder": tmp_path}
    pair, muted, *_ = buildworld.compare(ID, **agents, episodes=200, baselines=False, **SMALL).rows
    assert run.result["success"] > 0.9
    assert pair["success"] > 0.9 > 0.6 > muted["success"]
    assert pair["note"] == "builder had a reward"


def test_only_a_builder_with_memory_reaches_a_door_that_is_named_once(corridor, tmp_path):
    config = replace(QUICK, role="builder", partner=name_the_door, num_envs=32, rounds=150, units=32)
    success = {
        memory: train(tmp_path / memory, replace(config, memory=memory), corridor, message_every=16).result
        for memory in ("none", "episode")
    }
    assert success["episode"]["success"] > 0.95 > 0.5 > success["none"]["success"]


@pytest.mark.parametrize(("memory", "later"), [("trial", 1.0), ("episode", 0.5)])
def test_memory_of_a_trial_carries_a_partners_code_into_the_next_episode(memory, later, corridor, tmp_path):
    settings = {"length": 2, "messages": 2, "horizon": 2}
    config = replace(QUICK, role="architect", partner=Swapper, memory=memory, trial_episodes=2, units=32)
    train(tmp_path, replace(config, marginal_entropy=0), corridor, **settings)
    env = buildworld.make_vector(corridor, 600, "architect", Swapper, autoreset_mode="Disabled", **settings)
    agent, right_at_once = buildworld.load_agent(tmp_path, env, "architect"), []
    for first in (0, 600):
        agent.reset_batch(range(first, first + 600))
        observations = env.reset(seed=first)[0]
        observations, rewards, *_ = env.step(agent.act_batch(observations))
        env.step(agent.act_batch(observations))
        right_at_once.append(rewards.mean())
    assert right_at_once == pytest.approx([0.5, later], abs=0.08)


def test_continuous_actions_are_learned(tmp_path):
    config = replace(QUICK, rounds=30, num_envs=64, learning_rate=0.003, imitation=2)
    run = train(tmp_path, config, "FetchStackGoal-v0", goal=1)
    assert run.result["success"] > 0.3  # a random one has 0.01


def test_each_partner_of_a_population_plays_its_share_and_a_changed_one_is_noticed(tmp_path):
    heard = {"first": set(), "second": set()}

    def partner(name):
        class Listener:
            def act_batch(self, observations):
                heard[name].add(len(observations["message"]))
                return np.zeros(len(observations["message"]), int)

        return Listener

    folder = shutil.copytree(PRETRAINED / "untrained/place-5x6", tmp_path / "partner")
    config = replace(BRIEF, role="architect", num_envs=8, partner=[folder, *map(partner, heard)])
    run = mappo.train(ID, config, out=tmp_path / "run", progress=False)
    assert heard == {"first": {3, 333}, "second": {3, 333}}  # in training, and in the run's 1,000 episodes
    assert run.own_code == ["partner"]
    shutil.copytree(PRETRAINED / "no-intent/place-5x6", folder, dirs_exist_ok=True)
    with pytest.raises(buildworld.StoredDataError, match="partner 1 has changed"):
        mappo.train(ID, config, out=tmp_path / "run", progress=False, resume=True)


@pytest.mark.parametrize(
    ("id", "settings", "changes"),
    [
        (ID, {"timing": "simultaneous", "message_every": 2, "noise": 0.1}, {"lookahead": True}),
        (ID, {"horizon": 7}, {"lookahead": True, "symmetric": True}),  # 7 steps pad to two sequences of 4
        ("FetchStack-v0", {"control": "continuous", "horizon": 7}, {"lookahead": True, "imitation": 1}),
        ("FetchShow-v0", {"demo_moves": 3, "horizon": 4}, {"trial_episodes": 2}),
        ("FetchTell-v0", {"horizon": 4}, {}),
        ("GuidedMaze-v0", {"size": 5, "horizon": 6}, {"lookahead": True}),
        ("Maze-v0", {"size": 5, "horizon": 9}, {"rollout_moves": 23, "curiosity": 0.1}),
    ],
)
def test_a_stopped_run_resumes_to_the_same_bits_and_plays_the_same_batched_or_not(
    id, settings, changes, tmp_path, stopped_after, monkeypatch
):
    monkeypatch.setattr(sys.modules["buildworld_baselines.mappo.train"], "CHECKPOINT_TICKS", 1)
    monkeypatch.setattr("buildworld_baselines.runs.recorder.EVALUATION_EPISODES", 8)
    config = replace(BRIEF, **{"memory": "episode"} | changes)
    run = train(tmp_path / "whole", config, id, **settings)
    with stopped_after(1):
        train(tmp_path / "stopped", config, id, **settings)
    assert train(tmp_path / "stopped", config, id, **settings).files == run.files
    assert train(tmp_path / "other", config, id, seed=1, **settings).files != run.files

    problem = buildworld.make(id, **run.settings).problem

    def play(seeds):
        pair = {role: buildworld.load_agent(run.path, problem, role) for role in problem.roles}
        return next(buildworld.rollouts(problem, pair.get("architect"), pair["builder"], np.array(seeds)))

    together, alone = play(range(11)), play([9])
    np.testing.assert_array_equal(together.actions[9], alone.actions[0])
    np.testing.assert_array_equal(together.messages[9], alone.messages[0])


def test_a_builder_is_given_nothing_of_the_goal_at_play_time(tmp_path):
    run = train(tmp_path, replace(BRIEF, lookahead=True, memory="episode"))
    batch, actions = buildworld.make_batch(ID, 50, **SMALL), []
    for goal_seed in (0, 1000):
        builder = buildworld.load_agent(run.path, batch, "builder")
        builder.reset_batch(range(50))
        batch.reset(seed=0)
        observations = batch.observe("builder")
        batch.reset(seed=goal_seed)
        actions.append(builder.act_batch(batch.observe("architect") | observations))
    np.testing.assert_array_equal(*actions)


def test_a_runs_score_meets_a_new_stranger_in_each_episode(tmp_path):
    trials = set()

    class Stranger(Swapper):
        def begin_trial(self, seeds):
            self.swaps = np.asarray(seeds) % 2
            trials.update(seeds.tolist())

    train(tmp_path, replace(BRIEF, role="architect", partner=Stranger, rounds=0))
    assert len(trials) == 1000


def test_an_agent_that_remembers_trials_pickles_and_a_seed_makes_it_a_fresh_partner(tmp_path):
    train(tmp_path, replace(BRIEF, memory="trial", trial_episodes=2, lookahead=True))
    env = buildworld.make_vector(ID, 500, "builder", tmp_path, share_reward=False, **SMALL)

    def messages():
        return [
            env.reset(seed=0)[0]["message"],
            *(env.step(np.ones(500, int))[0]["message"] for _ in range(9)),
        ]

    np.testing.assert_array_equal(messages(), messages())
    assert pickle.loads(pickle.dumps(buildworld.load_agent(tmp_path, env, "architect"))).remembers


def test_keys_with_unequal_rows_are_refused():
    builder = Policy(buildworld.make("GuidedMaze-v0").problem, "builder", BRIEF)
    with pytest.raises(buildworld.UnfitError, match=r"'scene' of shape .* in each of 1 rows"):
        builder.act_batch({"message": np.zeros(1, int), "scene": np.zeros((99, 64, 64, 3), np.uint8)})


def test_training_and_playing_need_no_torch(tmp_path):
    script = f"""
import sys, buildworld
from buildworld_baselines import mappo
mappo.train(config=mappo.Config(rounds=1, num_envs=2), out={str(tmp_path)!r}, horizon=2)
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--units", 100], "units must be a multiple of 32"),
        (["--partner", "random"], "both roles learn"),
        (["--env", "Maze-v0", "--role", "architect"], "has no architect"),
        (["--memory", "trial"], "trial_episodes of 2 or more"),
        (["--imitation", 1], "imitation needs continuous actions"),
        (["--symmetric", "--memory", "episode"], "needs lookahead"),
        (["--symmetric", "--memory", "episode", "--lookahead", "--env", "FetchTell-v0"], "a channel"),
        (["--curiosity", 0.1], "curiosity is for one agent"),
        (["--set", "share_reward=False"], "leave out share_reward=False"),
        (["--num-envs", 1_000_000, "--rollout-moves", 1_000_000], "lower num_envs"),
        (["--role", "architect", "--partner", "novice", "--trial-episodes", 2], "try frozen-novice"),
        (["--role", "builder", "--partner", "oracel"], "oracle"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_run(words, named, command, tmp_path):
    status, _, error = command("train", "mappo", "--out", tmp_path / "run", *words)
    assert status
    assert named in error
    assert not (tmp_path / "run/run.json").exists()
