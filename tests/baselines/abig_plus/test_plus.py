import dataclasses

import numpy as np
import pytest

import buildworld
from buildworld import SettingError, load_agent
from buildworld_baselines import abig, abig_plus
from buildworld_baselines.abig.agents import initial_network
from buildworld_baselines.abig.cloning.clone import clone
from buildworld_baselines.abig_plus.agents import Builder, by_actions, by_both
from buildworld_baselines.nn.network import predict

ID = "BuildWorld-v0"
TINY = abig_plus.Config(iterations=2, modelling_episodes=10, guiding_episodes=10)
ENV = buildworld.make(ID, messages=6)
SPACES = ENV.observation_space("builder"), ENV.action_space("builder")


def train(out, config=TINY, seed=0, **settings):
    return abig_plus.train(ID, config, out=out, seed=seed, progress=False, **settings)


def lopsided(moves=600):
    rng = np.random.default_rng(0)
    messages = rng.choice(6, moves, p=[0.5, 0.2, 0.1, 0.1, 0.05, 0.05])
    actions = np.where(rng.random(moves) < 0.4, messages // 2, rng.integers(6, size=moves))
    return abig.Experience(rng.random((moves, 12), np.float32), messages, actions)


def test_pairs_learn_a_code_of_six_messages_and_each_seed_its_own(tmp_path):
    config = abig_plus.Config(iterations=12)
    runs = [train(tmp_path / str(seed), config, seed, messages=6) for seed in (100, 101)]
    codes = [abig.read_protocols(run)[-1].argmax(axis=1).tolist() for run in runs]
    assert [sorted(code) for code in codes] == [list(range(6))] * 2
    assert codes[0] != codes[1]
    row = buildworld.compare(
        ID,
        architect=runs[0].path,
        builder=runs[0].path,
        task="hline",
        messages=6,
        episodes=100,
        baselines=False,
        controls=False,
    ).rows[0]
    assert min(row["success"], *(run.result["success"] for run in runs)) > 0.9


def test_a_new_builder_ties_no_message_to_an_action():
    scene = lopsided().scenes[:1]
    probs = np.array([Builder(*SPACES, TINY, seed).action_probabilities(scene)[0] for seed in range(400)])
    assert np.abs(probs - 1 / 6).max() < 0.1
    assert np.abs(probs.mean(axis=0) - 1 / 6).max() < 0.004


def test_renaming_messages_and_actions_renames_what_is_learned_and_nothing_more():
    data, start = lopsided(), initial_network(12, 6, 6, 32, np.random.default_rng(0))
    said, done = np.array([3, 0, 5, 1, 2, 4, 6]), np.array([1, 2, 0, 5, 3, 4])
    renamed_data = data._replace(
        messages=np.argsort(said)[data.messages], actions=np.argsort(done)[data.actions]
    )
    renamed_start = start._replace(
        symbols=start.symbols[said], output=start.output[:, done], bias3=start.bias3[done]
    )
    options = Builder(*SPACES, TINY, 0)._cloning_options(data) | {"learning_rate": 1e-3, "epochs": 6}
    plain, renamed = (
        predict(clone(network, moves, rng=np.random.default_rng(1), **options), data.scenes[:20])
        for network, moves in ((start, data), (renamed_start, renamed_data))
    )
    assert plain.max() > 0.4
    np.testing.assert_allclose(renamed, plain[:, said][:, :, done], atol=1e-3)


def test_the_goal_and_reward_reach_the_builder_through_the_messages_alone(tmp_path):
    def protocols(task, control, **settings):
        config = dataclasses.replace(TINY, control=control)
        return abig.read_protocols(train(tmp_path / f"{task}-{control}", config, task=task, **settings))

    assert np.array_equal(protocols("place", "no-intent"), protocols("grasp", "no-intent", share_reward=True))
    assert not np.array_equal(protocols("place", "none"), protocols("grasp", "none"))


def test_balancing_evens_out_the_actions_or_the_messages_too():
    _, messages, actions = lopsided()
    assert np.bincount(actions, by_actions(messages, actions)) == pytest.approx([100] * 6)
    assert np.bincount(actions, by_both(messages, actions)) == pytest.approx([100] * 6)
    assert np.bincount(messages, by_both(messages, actions)) == pytest.approx([100] * 6, rel=0.01)


def test_the_architect_babbles_its_share_while_guiding_and_never_afterwards(tmp_path):
    heard = []

    class Listener(Builder):
        def __init__(self, observation_space, action_space):
            super().__init__(observation_space, action_space, TINY, 0)

        def imitate(self, experience):
            heard.append(experience.messages)

    def silent(states, *models):
        return np.zeros(len(states), int)

    config = dataclasses.replace(TINY, builder=Listener, planner=silent, babbling=0.3)
    run = train(tmp_path, config)
    assert np.mean(np.concatenate(heard) > 0) == pytest.approx(0.3 * 17 / 18, abs=0.05)
    problem = buildworld.make(ID).problem
    pair = (
        load_agent(run.path, problem, "architect", planner=silent),
        load_agent("random", problem, "builder"),
    )
    assert not next(buildworld.rollouts(problem, *pair, np.arange(5))).messages.any()


@pytest.mark.parametrize("part", [{"table_rate": 0}, {"balance": "none"}, {"sharpening": 1}, {"babbling": 0}])
def test_each_part_can_be_left_out_and_the_run_still_loads(part, tmp_path):
    whole, without = train(tmp_path / "whole"), train(tmp_path / "less", dataclasses.replace(TINY, **part))
    assert not np.array_equal(abig.read_protocols(whole), abig.read_protocols(without))
    problem = buildworld.make(ID).problem
    assert load_agent(without.path, problem, "architect").network.hidden.shape[0] == (
        32 if "table_rate" in part else 38
    )


def test_the_other_trainers_config_is_refused(tmp_path):
    with pytest.raises(SettingError, match=r"buildworld_baselines\.abig_plus\.Config"):
        train(tmp_path, abig.Config())
    with pytest.raises(SettingError, match=r"buildworld_baselines\.abig\.Config"):
        abig.train(config=TINY, out=tmp_path)
