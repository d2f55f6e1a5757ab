import math
import random
import threading

import numpy as np
import pytest

import buildworld
from buildworld import AgentError, load_agent
from buildworld_baselines import abig
from buildworld_baselines.abig.analysis.measures import NAMES, information, sampled_information

PROBLEM = buildworld.make("BuildWorld-v0", messages=6).problem
ALL = math.log2(6)


def noisy_copy(kept):
    """The probs [6, 6] of a channel that errs uniformly, and the entropy of a row."""
    lost = (1 - kept) / 5
    entropy = -kept * math.log2(kept) - (5 * lost * math.log2(lost) if lost else 0)
    return np.full((6, 6), lost) + (kept - lost) * np.eye(6), entropy


KIND, MESSAGE = np.mgrid[:600, :6] % 6
CHANNEL, NOISE = noisy_copy(0.7)
KNOWN = {  # probs, then the values of NAMES
    "uniform": (np.full((600, 6, 6), 1 / 6), (ALL, ALL, 0, 0, 0)),
    "constant": (np.eye(6)[0 * KIND], (0, 0, 0, 0, 0)),
    "obedient": (np.eye(6)[MESSAGE], (ALL, 0, ALL, 0, ALL)),
    "deaf": (np.eye(6)[KIND], (ALL, 0, 0, ALL, ALL)),
    "a cipher keyed by the scene": (np.eye(6)[(KIND + MESSAGE) % 6], (ALL, 0, 0, 0, ALL)),
    "a bit from each": (np.eye(6)[KIND % 2 + MESSAGE % 2 * 2], (2, 0, 1, 1, 2)),
    "half obedient": (CHANNEL[MESSAGE], (ALL, NOISE, ALL - NOISE, 0, ALL - NOISE)),
}


@pytest.mark.parametrize("policy", KNOWN)
def test_the_measures_of_known_policies_are_exact_from_probabilities_and_close_from_draws(policy):
    probs, values = KNOWN[policy]
    expected = dict(zip(NAMES, values, strict=True))
    exact = information(np.split(probs, [100, 101]))
    assert exact.bits == pytest.approx(expected, abs=1e-6)
    assert exact.protocol == pytest.approx(probs.mean(axis=0))
    draws = np.random.default_rng(0).multinomial(1, probs, (16, 600, 6)).argmax(axis=-1)
    assert sampled_information(draws, 6).bits == pytest.approx(expected, abs=0.06)


def test_the_jackknife_removes_most_of_the_bias_of_frequencies():
    draws = np.random.default_rng(0).integers(6, size=(16, 600, 6))
    plain, corrected = information([np.eye(6)[draws].mean(axis=0)]), sampled_information(draws, 6)
    for name in "scene_information", "joint_information":
        assert abs(corrected.bits[name]) < plain.bits[name] / 5


@pytest.fixture(scope="module")
def scenes():
    return abig.sample_scenes(PROBLEM)


def test_scenes_are_fixed_by_the_seed_and_some_show_a_held_block(scenes):
    assert scenes.shape == (6000, 12)
    assert np.array_equal(scenes, abig.sample_scenes(PROBLEM))
    assert not np.array_equal(scenes, abig.sample_scenes(PROBLEM, seed=1))
    assert 0.02 < scenes[:, 2].mean() < 0.2


def test_a_builder_that_can_only_act_is_sampled_and_left_as_it_was(scenes):
    class Wavering:
        heard = 0

        def act(self, observation):
            self.heard += 1
            return observation["message"] if random.random() < 0.64 else np.random.randint(6)  # noqa: NPY002

    def generators():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    builder, before = Wavering(), generators()
    bits, protocol = abig.measure(load_agent(builder, PROBLEM, "builder"), PROBLEM, scenes[:200])
    assert (builder.heard, generators()) == (0, before)
    assert bits["message_information"] == pytest.approx(ALL - NOISE, abs=0.08)
    assert protocol == pytest.approx(CHANNEL, abs=0.05)


def test_a_subclass_that_changes_only_act_is_measured_as_it_plays(scenes):
    class Obedient(buildworld.RandomAgent):
        def act(self, observation):
            return observation["message"]

    measured = abig.measure(Obedient(PROBLEM.action_space("builder")), PROBLEM, scenes[:5])
    assert measured.protocol == pytest.approx(np.eye(6))


def test_sampling_a_trained_builder_agrees_with_its_probabilities(scenes):
    problem = buildworld.make("BuildWorld-v0").problem
    builder = load_agent("abig", problem, "builder")

    class Opaque:
        act_batch, reset_batch = builder.act_batch, builder.reset_batch

    exact, sampled = (abig.measure(each, problem, scenes) for each in (builder, Opaque()))
    assert sampled.bits == pytest.approx(exact.bits, abs=0.06)
    assert sampled.protocol == pytest.approx(exact.protocol, abs=0.06)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"action_probabilities": lambda scenes: np.ones((len(scenes), 6))}, r"not \(10, 6\)"),
        ({"action_probabilities": lambda scenes: np.ones((len(scenes), 6, 6))}, "sum to 1"),
        ({"act_batch": lambda seen: seen["message"] + 1}, "not from 0 to 5"),
        ({"lock": threading.Lock()}, "no action_probabilities"),
    ],
)
def test_a_builder_that_cannot_be_measured_is_told_why(scenes, members, cause):
    builder = type("Builder", (), {})()
    vars(builder).update(members)
    with pytest.raises(AgentError, match=cause):
        abig.measure(builder, PROBLEM, scenes[:10])
