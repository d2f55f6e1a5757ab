"""The coverage of the intervals that reports and `explore` put together, on simulated data."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from buildworld import Estimate, success_interval
from buildworld_baselines.exploration.analysis import estimates
from buildworld_baselines.exploration.analysis.tables import _agent_less_people
from buildworld_baselines.runs.reports.curves import curves_of
from buildworld_baselines.shipped import PRETRAINED, SCORES
from buildworld_baselines.teaching.analysis import arms

REPEATS = 600


def covered(intervals, truth):
    return np.mean([low <= truth <= high for _, low, high in intervals])


def measured(rng, rate, size, seeds):
    """[repeats, seeds] shares of `size` cases. The seeds' own rates vary by half the distance to 0 or 1."""
    weight = rate * (1 - rate) / (min(rate, 1 - rate, 0.3) / 2) ** 2 - 1
    return rng.binomial(size, rng.beta(rate * weight, (1 - rate) * weight, (REPEATS, seeds))) / size


def numbered(samples, first=0):
    return [dict(enumerate(sample, first)) for sample in samples]


@pytest.mark.parametrize("seeds", [2, 5])
@pytest.mark.parametrize("episodes", [8, 150])
@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5, 0.99])
def test_a_learning_curves_band(rate, episodes, seeds):
    points = measured(np.random.default_rng(0), rate, episodes, seeds)[:400]
    rows = [[{"episodes": at, "success": value} for at, value in enumerate(own)] for own in points.T]
    curve = curves_of(rows)["success"]
    assert covered(zip(*curve[1:], strict=True), rate) >= 0.93


@pytest.mark.parametrize("seeds", [2, 5])
@pytest.mark.parametrize(("first", "second"), [(0.999, 0.7), (0.5, 0.5), (0.08, 0.002)])
def test_the_teaching_studys_accuracies_and_areas(first, second, seeds):
    rng = np.random.default_rng(0)
    ours, theirs = (measured(rng, rate, 350, seeds) for rate in (first, second))
    assert covered([arms.share(each, 350) for each in numbered(ours)], first) >= 0.93
    assert covered(map(arms.area, numbered(100 * theirs)), 100 * second) >= 0.93
    pairs = list(zip(numbered(ours), numbered(theirs), strict=True))
    assert covered([arms.share_difference(*pair, 350) for pair in pairs], first - second) >= 0.93


@pytest.mark.parametrize("seeds", [2, 5])
@pytest.mark.parametrize("area", [1, 25])
def test_the_teaching_studys_ratios_and_differences_of_areas(area, seeds):
    rng = np.random.default_rng(0)
    luck, ours, theirs = rng.lognormal(-(0.25**2) / 2, 0.25, (3, 2000, seeds))
    pairs = list(zip(numbered(1.2 * area * luck * ours), numbered(area * luck * theirs), strict=True))
    assert covered([arms.ratio(*pair) for pair in pairs], 1.2) >= 0.93
    assert covered([arms.mean(arms.less(*pair)) for pair in pairs], 0.2 * area) >= 0.93


@pytest.mark.parametrize("rate", [0.02, 0.5, 0.98])
def test_success_over_shapes_that_fail_from_the_same_starts(rate):
    wins = np.random.default_rng(0).binomial(20, rate, REPEATS)
    assert covered([success_interval([each / 20], 20) for each in wins], rate) >= 0.93


@pytest.mark.parametrize("units", [2, 3, 12])
@pytest.mark.parametrize("overlap", ["all", "some", "none"])
def test_explores_differences(units, overlap):
    """A unit that does well in one phase does so in the other."""
    rng, offset = np.random.default_rng(0), {"all": 0, "some": 1, "none": units}[overlap]
    luck = rng.random((300, units + offset))
    laws = [
        (estimates.REACHED, 1.0 * (luck < 0.9), 1.0 * (luck < 0.1), 0.8),
        (estimates.REACHED, 1.0 * (luck < 0.99), 1.0 * (luck < 0.7), 0.29),
        (estimates.coverage(), luck**0.05, luck**3, 1 / 1.05 - 1 / 4),
        (estimates.above_chance(), luck**0.2 - 0.5, luck - 0.6, 1 / 1.2 - 0.4),
        (estimates.CELLS, 10 - 100 * np.log(luck), 10 + 20 * luck, 90),
    ]
    for measure, first, second, truth in laws:
        sides = numbered(first[:, :units]), numbered(second[:, offset:], offset)
        found = list(map(measure.difference_of, *sides))
        assert covered(found, truth) >= 0.93
        assert not measure.is_share or np.abs(found).max() <= 1


class Walked:
    def __init__(self, unit, share, peers=()):
        self.unit, self.share, self.peers = unit, share, peers
        self.walk = SimpleNamespace(stage=SimpleNamespace(layout="one maze", limit=1800))


@pytest.mark.parametrize(("people", "walks"), [(3, 20), (60, 3)])
@pytest.mark.parametrize(("theirs", "agents"), [(0.5, 0.5), (0.97, 0.1)])
def test_the_difference_between_an_agent_and_people_who_share_its_walks(people, walks, theirs, agents):
    rng, found = np.random.default_rng(0), []
    measure = estimates.Measure(lambda each: [(each.share, 1)])
    for _ in range(200):
        peers = [Walked(*each) for each in enumerate(rng.beta(20 * theirs, 20 * (1 - theirs), people))]
        pairs = {
            Walked(None, share, peers): [(Walked(peer.unit, share), peer) for peer in peers]
            for share in rng.beta(4 * agents, 4 * (1 - agents), walks)
        }
        found.append(_agent_less_people(measure, pairs))
    assert all(isinstance(each, Estimate) for each in found)
    assert covered(found, agents - theirs) >= 0.93


def test_the_pretrained_agents_intervals_are_those_of_their_seeds():
    stored = [
        each for file in PRETRAINED.glob(f"*/{SCORES}") for each in json.loads(file.read_bytes()).values()
    ]
    assert stored
    for scores in stored:
        expected = success_interval(list(scores["by_seed"].values()), 1000)
        assert [scores[key] for key in ("success", "low", "high")] == pytest.approx(expected, abs=1e-4)
