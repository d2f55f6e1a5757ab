import numpy as np
import pytest
from scipy import stats

from buildworld import interquartile_mean, success_interval
from buildworld.evaluation.statistics import paired_difference, trials_difference, trials_interval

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
    rng, trials, episodes = np.random.default_rng(0), 3000, 1000
    true_rates = np.full((trials, 5), rate)
    if spread:
        weight = rate * (1 - rate) / (spread * min(rate, 1 - rate, 0.2)) ** 2 - 1
        true_rates = rng.beta(rate * weight, (1 - rate) * weight, (trials, 5))
    if shared:  # an episode that the worst seed wins, all win
        gaps = np.diff(np.sort(true_rates), prepend=0, append=1)
        measured = rng.multinomial(episodes, gaps).cumsum(axis=1)[:, :5] / episodes
    else:
        measured = rng.binomial(episodes, true_rates) / episodes
    assert coverage([success_interval(rates, episodes) for rates in measured], rate) >= 0.93


def test_seeds_that_differ_get_about_students_t():
    rates = [0.3, 0.4, 0.5, 0.6, 0.7]
    low, high = stats.t.interval(0.95, 4, 0.5, stats.sem(rates))
    assert success_interval(rates, 10**6) == pytest.approx((0.5, low, high), abs=0.02)


@pytest.mark.parametrize("seeds", [1, 5])
@pytest.mark.parametrize("episodes", [30, 500])
@pytest.mark.parametrize(
    ("first", "second"), [(0.5, 0.5), (0.99, 1), (0.9, 0.01), (0.02, 0), (1, 0), (0.6, 0.4)]
)
def test_coverage_of_paired_differences(first, second, episodes, seeds):
    rng = np.random.default_rng(0)
    ours, theirs = rng.random((1000, seeds, episodes)) < first, rng.random((1000, 1, episodes)) < second
    assert coverage(map(paired_difference, ours, theirs), first - second) >= 0.93


def shares(rng, mean, correlation, shape):
    """Beta-distributed rates, such that two draws at one rate have this correlation. At 1 they are 0 or 1."""
    if correlation in (0, 1) or mean in (0, 1):
        return np.where(correlation, rng.random(shape) < mean, mean)
    weight = 1 / correlation - 1
    return rng.beta(mean * weight, (1 - mean) * weight, shape)


def trials(rng, mean, correlation, seeds, count, episodes, repeats=400):
    by_seed = shares(rng, mean, 0.02 * (seeds > 1), (repeats, seeds, 1, 1))
    luck = rng.random((repeats, 1, count, 1))  # shared by the seeds, as they meet the same episodes
    alike = rng.random((repeats, 1, count, episodes)) < np.sqrt(correlation)
    return np.where(alike, luck, rng.random((repeats, seeds, count, episodes))) < by_seed


@pytest.mark.parametrize(("seeds", "count", "episodes"), [(1, 2, 50), (1, 5, 4), (1, 20, 4), (3, 20, 10)])
@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_coverage_over_trials(seeds, count, episodes, correlation):
    rng = np.random.default_rng(0)
    for first, second in [(0.5, 0.5), (0.9, 0.02), (0.99, 1), (0.01, 0.2)]:
        ours = trials(rng, first, correlation, seeds, count, episodes)
        theirs = trials(rng, second, correlation, 1, count, episodes)
        assert coverage(map(trials_interval, ours), first) >= 0.93
        assert coverage(map(trials_difference, ours, theirs), first - second) >= 0.93


@pytest.mark.parametrize("wins", [0, 1, 13, 20])
def test_trials_that_go_one_way_count_once_each(wins):
    success = np.broadcast_to(np.arange(20)[None, :, None] < wins, (1, 20, 4))
    assert trials_interval(success) == pytest.approx(success_interval([wins / 20], 20))


def test_pairing_narrows_the_interval():
    ours = np.arange(1000)[None] < 520
    _, low, high = paired_difference(ours, np.arange(1000)[None] < 500)
    assert 0 < low < 0.02 < high < 0.03


def test_the_interquartile_mean_needs_ten_seeds():
    rates = np.random.default_rng(0).random(11)
    assert interquartile_mean(rates[:9]) is None
    assert interquartile_mean(rates) == pytest.approx(stats.trim_mean(rates, 0.25))
