import json

import numpy as np
import pytest
from scipy import stats

import buildworld
from buildworld_baselines.protocols import protocol
from buildworld_baselines.protocols.signalling import mutual_information

GRID = "BuildWorld-v0"


class Babbler(buildworld.BatchAgent):
    """Sends message 0 three times in four and else message 1, whatever the goal."""

    def act_batch(self, observations):
        return (self.rng.random(len(observations["goal"])) < 0.25).astype(int)

    def reset_batch(self, seeds):
        self.rng = np.random.default_rng(seeds)


class Hard(buildworld.BatchAgent):
    """Goes left on message 0 and right on any other, but mishears one time in ten."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def act_batch(self, observations):
        heard = observations["message"] > 0
        return 1 + (heard ^ (self.rng.random(len(heard)) < 0.1))


class Deaf(buildworld.BatchAgent):
    """Walks up and down by the scene alone."""

    def act_batch(self, observations):
        return 3 + (observations["scene"][:, 0] + observations["scene"][:, 1]).astype(int) % 2


class Commentator(buildworld.BatchAgent):
    """Says what `Deaf` is about to do."""

    def act_batch(self, observations):
        return Deaf().act_batch(observations)


def bits(*probs):
    return stats.entropy(probs, base=2)


def test_mutual_information_is_that_of_a_known_table():
    first, second = np.repeat([0, 0, 1, 1], [4, 1, 1, 4]), np.repeat([0, 1, 0, 1], [4, 1, 1, 4])
    assert mutual_information(first, second) == pytest.approx(1 - bits(0.2, 0.8))


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
def test_the_oracles_say_and_do_just_what_is_wanted(timing):
    problem = buildworld.make(GRID, messages=6, timing=timing).problem
    pair = [buildworld.load_agent("oracle", problem, role) for role in problem.roles]
    [played] = buildworld.rollouts(problem, *pair, np.arange(1000))
    expected = bits(*np.bincount(played.actions[:, timing == "simultaneous" :].ravel()))
    found = protocol(GRID, "oracle", architect="oracle", messages=6, timing=timing).bits
    assert expected > 0.5
    for name in "speaker_consistency", "instantaneous_coordination", "causal_influence":
        assert found[name] == pytest.approx(expected, abs=0.05)


def test_babble_has_no_consistency_and_its_influence_is_that_of_a_binary_symmetric_channel():
    found = protocol(GRID, Hard, architect=Babbler, messages=4).bits
    expected = bits(0.7, 0.3) - bits(0.1, 0.9)
    assert found["speaker_consistency"] == pytest.approx(0, abs=0.002)
    assert found["instantaneous_coordination"] == pytest.approx(expected, abs=0.02)
    assert found["causal_influence"] == pytest.approx(expected, abs=0.04)


def test_messages_that_only_go_with_the_actions_have_no_influence():
    found = protocol(GRID, Deaf, architect=Commentator, messages=6).bits
    assert found["instantaneous_coordination"] > 0.9
    assert found["causal_influence"] == pytest.approx(0, abs=1e-4)


def test_with_no_architect_the_influence_is_that_of_uniform_messages(command):
    status, out, _ = command("protocol", GRID, "--set", "messages=6", "--builder", "oracle", "--json")
    found = json.loads(out)["bits"]
    assert (status, "speaker_consistency" in found) == (0, False)
    assert found["causal_influence"] == pytest.approx(np.log2(6), abs=1e-4)
    words = "protocol", GRID, "--set", "messages=6", "--builder", "oracle", "--architect", "random"
    assert (
        "speaker consistency = 0.00, instantaneous coordination = 2.58, causal influence = 2.58"
        in command(*words)[1]
    )


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
def test_on_a_narrow_channel_only_the_messages_that_arrive_are_measured(timing):
    """Of 36 messages, each names two actions, so it settles the first of the six."""
    bits = protocol(GRID, "oracle", architect="random", messages=36, message_every=2, timing=timing).bits
    assert bits["instantaneous_coordination"] == pytest.approx(np.log2(6), abs=0.02)
