"""The intervals of `score` cover the truth in simulated trials."""

import numpy as np
import pytest

from buildworld.evaluation import statistics
from buildworld.evaluation.statistics import (
    Ratio,
    capped_mean_difference,
    capped_mean_interval,
    ratio_difference,
    ratio_interval,
    worst_quarter,
)

MATCHED = 0.75  # the mean of Beta(9, 3)
# An agent's held beside the matched pair's, and the true ratio.
AGENTS = {
    "rarely scores": (lambda rng, matched: matched * (rng.random(len(matched)) < 0.02), 0.02),
    "rarely fails": (lambda rng, matched: matched * (rng.random(len(matched)) < 0.98), 0.98),
    "all or nothing": (lambda rng, matched: matched * (rng.random(len(matched)) < 0.5), 0.5),
    "follows": (lambda rng, matched: matched * rng.beta(4, 1, len(matched)), 0.8),
    "at the cap": (lambda rng, matched: rng.beta(1.5, 0.5, len(matched)), 1.0),
    "over the cap": (lambda rng, matched: rng.beta(9, 1, len(matched)), 1.2),
}


def coverages(first, second, scenarios, trials, runs):
    (ours, truth), (theirs, other) = AGENTS[first], AGENTS[second]
    rng, covered = np.random.default_rng(0), []
    for run in range(runs):
        drawn = list(enumerate(rng.beta(9, 3, (scenarios, trials)), run * scenarios))
        one, two = ([Ratio(agent(rng, m), m, seed) for seed, m in drawn] for agent in (ours, theirs))
        checks = [
            (ratio_interval(one[0]), truth),
            (ratio_difference(one[0], two[0]), truth - other),
            (capped_mean_interval(one), min(truth, 1)),
            (capped_mean_difference(one, two), min(truth, 1) - min(other, 1)),
            (worst_quarter([ratio_interval(each) for each in one]), min(truth, 1)),
        ]
        covered.append([low <= value <= high for (_, low, high), value in checks])
    return np.mean(covered, axis=0)


@pytest.fixture
def fewer_draws(monkeypatch):
    monkeypatch.setattr(statistics, "DRAWS", 400)


@pytest.mark.usefixtures("fewer_draws")
@pytest.mark.parametrize("agent", AGENTS)
def test_coverage_in_a_few_scenarios(agent):
    assert coverages(agent, "follows", scenarios=3, trials=30, runs=150).min() >= 0.93


@pytest.mark.slow
@pytest.mark.usefixtures("fewer_draws")
@pytest.mark.parametrize(("scenarios", "trials"), [(19, 100), (19, 10), (8, 3), (19, 2), (19, 1)])
@pytest.mark.parametrize("agent", AGENTS)
def test_coverage_in_a_whole_suite(agent, scenarios, trials):
    assert coverages(agent, "follows", scenarios, trials, runs=300).min() >= 0.93


def test_a_ratio_of_wins_to_a_sure_reference_has_about_clopper_pearsons_interval():
    wins = (np.arange(100) < 30).astype(float)
    found = ratio_interval(Ratio(wins, np.ones(100), 0))
    assert found == pytest.approx(statistics.success_interval([0.3], 100), abs=0.008)


def test_pairing_narrows_a_difference_and_scenarios_narrow_the_mean():
    rng = np.random.default_rng(0)
    shares, references = rng.random((20, 100)) * 0.9, np.ones(100)
    ratios = [Ratio(each, references, seed) for seed, each in enumerate(shares)]
    better = [Ratio(each + 0.05, references, seed) for seed, each in enumerate(shares)]
    assert ratio_difference(better[0], ratios[0]).low > 0
    assert capped_mean_difference(better, ratios) == pytest.approx((0.05, 0.05, 0.05), abs=0.003)
    _, low, high = capped_mean_interval(ratios)
    assert high - low == pytest.approx(2 * 1.96 * shares.std() / np.sqrt(2000), rel=0.15)
