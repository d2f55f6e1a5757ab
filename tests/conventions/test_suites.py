"""The first-contact suites are frozen, and each scenario belongs in them."""

import hashlib
import json

import numpy as np
import pytest

import buildworld
from buildworld.conventions import SPLITS, SUITES, TrialSeeds
from buildworld.conventions.learned import ONE, pairs

SUITE, MINI = SUITES["first-contact-v0"], SUITES["first-contact-mini-v0"]
every_scenario = pytest.mark.parametrize("scenario", SUITE.scenarios, ids=lambda scenario: scenario.name)

# None of these may ever change. A change that moves one belongs in a suite with a new name.
GOLDEN = {
    "commands": "f06847c5ace7fd50",
    "synonyms": "f38c2cf2b7ebfe7b",
    "feedback": "ac62f02a43dbcad3",
    "mixed": "95d8a9872fa6ba64",
    "noisy-commands": "3aa3834bc869c328",
    "noisy-feedback": "e8dfaae8a0bc835d",
    "drift": "e4197b3c45cd3009",
    "rare": "79856d7123e281ae",
    "patterns": "b542a13858d78493",
    "patterns-feedback": "a91494a6d07d328a",
    "table": "065aeeb930ae9ca2",
    "table-feedback": "e6aa597dd4834ab8",
    "maze": "67418a34182a9d22",
    "relative": "560d0ecfe445f7ea",
    "contextual": "bdcaa8bec434e4ba",
    "lagging": "16a6136bd8f8d3cb",
    "abig": "500e34fbbd6c0bb9",
    "abig-plus": "c17bcd9d6f910268",
    "mappo": "e3397ab2155f8f1d",
    "learner": "53ee4862e10a5c04",
}


class Hashed:
    """Adds all that an agent sees and does to a digest."""

    def __init__(self, agent, digest, seeds):
        self.agent, self.digest, self.reset_batch = agent, digest, agent.reset_batch
        if hasattr(agent, "begin_trial"):
            agent.begin_trial(seeds.partners)

    def act_batch(self, observations):
        choices = self.agent.act_batch(observations)
        for values in *(observations[key] for key in sorted(observations)), choices:
            self.digest.update(np.asarray(values, "<f8").tobytes())
        return choices


class Modulo:
    def __init__(self, problem):
        self.actions = problem.no_action()

    def reset_batch(self, seeds):
        pass

    def act_batch(self, observations):
        return observations["message"] % self.actions


def beside_its_partner(scenario, role, agent, split):
    partner = scenario.partner(role, split)
    return (agent, partner) if role == "architect" else (partner, agent)


def digest_of(scenario):
    """Of each split's first trials, for the matched pair and for each half with a random stranger."""
    digest = hashlib.sha256(json.dumps([scenario.id, scenario.settings, scenario.tags]).encode())
    for split in SPLITS:
        seeds = SUITE.seeds(scenario, split, trials=3 if scenario.name == "patterns-feedback" else 12)
        strangers = {role: buildworld.load_agent("random", scenario.problem, role) for role in scenario.roles}
        others = (beside_its_partner(scenario, *stranger, split) for stranger in strangers.items())
        for pair in scenario.matched(split), *others:
            digest.update(SUITE.play(scenario, *(Hashed(each, digest, seeds) for each in pair), seeds))
        for layer in every_layer(scenario.name, split) if "learned" in scenario.tags else ():
            digest.update(layer.astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def every_layer(method, split):
    return [layer for pair in pairs(method, split) for network in pair.values() for layer in network]


@every_scenario
def test_a_scenario_is_frozen(scenario):
    assert digest_of(scenario) == GOLDEN[scenario.name]


def test_the_suites_are_frozen():
    assert [scenario.name for scenario in SUITE.scenarios] == list(GOLDEN)
    assert " ".join(scenario.name for scenario in MINI.scenarios) == (
        "commands feedback mixed noisy-commands drift patterns table maze relative abig-plus"
    )
    assert [(suite.trials, suite.episodes) for suite in (SUITE, MINI)] == [(100, 4), (3, 4)]
    assert sum(MINI.trials * MINI.episodes * each.problem.horizon for each in MINI.scenarios) <= 5000


@pytest.mark.parametrize("method", ["abig", "abig-plus", "mappo"])
def test_no_sum_in_a_network_can_be_rounded(method):
    assert [len(pairs(method, split)) for split in SPLITS] == [3, 5]
    for network in (each for split in SPLITS for pair in pairs(method, split) for each in pair.values()):
        assert all((layer == np.rint(layer)).all() for layer in network)
        features, symbols, hidden, hidden_bias, output, _ = map(np.abs, network)
        sums = (features.sum(axis=0) + symbols.max(axis=0) + 1) @ hidden
        assert max(sums.max(), ((sums / ONE + hidden_bias + 1) @ output).max()) < 2**53


def belonging(scenario, trials):
    """The matched pair's held, and the scores of the agents that should get nowhere."""
    problem, seeds = scenario.problem, SUITE.seeds(scenario, "practice", trials=trials)
    matched = SUITE.play(scenario, *scenario.matched("practice"), seeds).mean()
    controls = {(role, "random"): buildworld.load_agent("random", problem, role) for role in scenario.roles}
    if "builder" in scenario.roles:
        controls["builder", "modulo"] = Modulo(problem)
        if buildworld.Rulebook.fits(problem):
            controls["builder", "blind"] = buildworld.load_agent("blind", problem, "builder")
    return matched, {
        key: SUITE.play(scenario, *beside_its_partner(scenario, key[0], agent, "practice"), seeds).mean()
        / matched
        for key, agent in controls.items()
    }


@every_scenario
@pytest.mark.parametrize("trials", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_a_scenario_belongs(scenario, trials):
    matched, scores = belonging(scenario, trials)
    print(scenario.name, f"{matched:.2f}", {key: f"{score:.2f}" for key, score in scores.items()})
    assert matched >= 0.3
    assert max(scores.values()) <= 0.25


@every_scenario
def test_a_trial_is_the_same_alone_as_in_a_batch_and_whatever_came_before(scenario):
    seeds = SUITE.seeds(scenario, "test", trials=3)
    last = TrialSeeds(seeds.partners[2:], seeds.episodes[2:])

    class LastRow(Hashed):
        def act_batch(self, observations):
            choices = self.agent.act_batch(observations)
            self.digest.append(choices[-1])
            return choices

    pair = scenario.matched("test")[0], scenario.partner("architect", "test")
    together, alone = [], []
    for choices, trials in (together, seeds), (alone, last):
        SUITE.play(scenario, *(LastRow(half, choices, trials) for half in pair), trials)
    assert together == alone


def test_no_two_scenarios_splits_or_seeds_share_a_seed_and_the_mini_suite_is_a_subset():
    every = [
        SUITE.seeds(each, split, seed) for each in SUITE.scenarios for split in SPLITS for seed in (0, 1)
    ]
    seeds = np.concatenate([part.ravel() for each in every for part in each])
    assert len(np.unique(seeds)) == len(seeds)
    for scenario in MINI.scenarios:
        whole = SUITE.seeds(SUITE.scenario(scenario.name), "test")
        np.testing.assert_equal(tuple(MINI.seeds(scenario, "test")), tuple(part[:3] for part in whole))


def test_practice_has_no_unseen_scenario_and_only_an_architect_meets_the_learner():
    def names(role, split):
        return {scenario.name for scenario in SUITE.scenarios_for(role, split)}

    assert names("builder", "test") - names("builder", "practice") == {"relative", "contextual", "lagging"}
    assert names("architect", "test") - names("builder", "test") == {"learner"}
    assert names("architect", "practice") == names("builder", "practice")
    with pytest.raises(buildworld.SettingError, match="learner"):
        SUITE.scenario("learner").partner("builder", "test")
