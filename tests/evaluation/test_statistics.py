import numpy as np
import pytest
from scipy import stats

from buildworld import interquartile_mean, success_interval
from buildworld.evaluation.statistics import paired_difference

RATES = [0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999]


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for _, low, high in intervals])


@pytest.mark.parametrize("wins", [0, 1, 37, 100])
def test_one_seed_gets_clopper_pearson(wins):
    exact = stats.binomtest(wins, 100).proportion_ci(method="exact")
    assert success_interval([wins / 100], 100) == pytest.approx((wins / 100, exact.low, exact.high))


@pytest.mark.parametrize("episodes", [10, 100, 1000])
@pytest.mark.parametrize("rate", RATES)
def test_coverage_over_episodes(rate, episodes):
    wins = np.arange(episodes + 1)
    covers = [
        low <= rate <= high for _, low, high in (success_interval([k / episodes], episodes) for k in wins)
    ]
    assert stats.binom.pmf(wins, episodes, rate)[covers].sum() >= 0.95


@pytest.mark.parametrize("shared", [False, True], ids=["own episodes", "shared episodes"])
@pytest.mark.parametrize("spread", [0, 0.25, 0.5, 1], ids="spread {}".format)
@pytest.mark.parametrize("rate", RATES)
def test_coverage_over_five_seeds(rate, spread, shared):
    """Seeds follow a Beta law. Its deviation is `spread` times the distance to a bound (0.2 at most)."""
    rng, trials, episodes = np.random.default_rng(0), 1500, 1000
    true_rates = np.full((trials, 5), rate)
    if spread:
        weight = rate * (1 - rate) / (spread * min(rate, 1 - rate, 0.2)) ** 2 - 1
        true_rates = rng.beta(rate * weight, (1 - rate) * weight, (trials, 5))
    luck = rng.random((trials, 1 if shared else 5, episodes), np.float32)
    measured = (luck < true_rates[..., None]).mean(axis=2)
    assert coverage([success_interval(rates, episodes) for rates in measured], rate) >= 0.93


def test_seeds_that_differ_get_about_students_t():
    rates = [0.3, 0.4, 0.5, 0.6, 0.7]
    low, high = stats.t.interval(0.95, 4, 0.5, stats.sem(rates))
    assert success_interval(rates, 10**6) == pytest.approx((0.5, low, high), abs=1e-4)


@pytest.mark.parametrize("seeds", [1, 5])
@pytest.mark.parametrize("episodes", [30, 500])
@pytest.mark.parametrize(
    ("first", "second"), [(0.5, 0.5), (0.99, 1), (0.9, 0.01), (0.02, 0), (1, 0), (0.6, 0.4)]
)
def test_coverage_of_paired_differences(first, second, episodes, seeds):
    rng = np.random.default_rng(0)
    ours, theirs = rng.random((1000, seeds, episodes)) < first, rng.random((1000, 1, episodes)) < second
    assert coverage(map(paired_difference, ours, theirs), first - second) >= 0.93


def test_pairing_narrows_the_interval():
    ours = np.arange(1000)[None] < 520
    _, low, high = paired_difference(ours, np.arange(1000)[None] < 500)
    assert 0 < low < 0.02 < high < 0.03


def test_the_interquartile_mean_needs_ten_seeds():
    rates = np.random.default_rng(0).random(11)
    assert interquartile_mean(rates[:9]) is None
    assert interquartile_mean(rates) == pytest.approx(stats.trim_mean(rates, 0.25))
