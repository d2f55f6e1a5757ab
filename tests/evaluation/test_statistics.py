from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from buildworld import interquartile_mean, success_interval
from buildworld.evaluation.statistics import paired_difference, trials_difference, trials_interval
from buildworld.extend import (
    bounded_difference,
    bounded_interval,
    count_interval,
    difference_interval,
    mean_interval,
)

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


@pytest.mark.parametrize("seeds", [2, 3])
@pytest.mark.parametrize("episodes", [10, 1000])
def test_coverage_over_very_few_seeds(seeds, episodes):
    rng = np.random.default_rng(0)
    for rate, correlation in [(0.01, 0.0025), (0.1, 0.03), (0.5, 0.16), (0.99, 0.01)]:
        measured = rng.binomial(episodes, shares(rng, rate, correlation, (1000, seeds))) / episodes
        assert coverage([success_interval(rates, episodes) for rates in measured], rate) >= 0.93


@pytest.mark.parametrize(("ours", "theirs"), [(2, 2), (3, 1), (5, 3)])
def test_coverage_of_differences_between_seeds_that_differ(ours, theirs):
    rng = np.random.default_rng(0)

    def played(rate, seeds):
        correlation = (seeds > 1) * min(rate, 1 - rate, 0.2) ** 2 / (rate * (1 - rate)) / 2
        return rng.random((600, seeds, 200)) < shares(rng, rate, correlation, (600, seeds, 1))

    for first, second in [(0.5, 0.5), (0.95, 0.9), (0.99, 0.02)]:
        found = list(map(paired_difference, played(first, ours), played(second, theirs)))
        assert coverage(found, first - second) >= 0.93
        assert np.abs(found).max() <= 1


@pytest.mark.parametrize("episodes", [1, 2, 3, 5, 10])
def test_coverage_of_paired_differences_over_a_handful_of_episodes(episodes):
    """Exact, over every count of wins and losses."""
    counts = [(wins, losses) for wins in range(episodes + 1) for losses in range(episodes + 1 - wins)]
    order = np.arange(episodes)[None]
    _, low, high = np.array([paired_difference(order < w, order[:, ::-1] < lost) for w, lost in counts]).T
    outcomes = [(wins, losses, episodes - wins - losses) for wins, losses in counts]
    for ahead, behind in [(a / 50, b / 50) for a in range(51) for b in range(0, 51 - a, 3)]:
        chances = stats.multinomial.pmf(outcomes, episodes, [ahead, behind, max(0, 1 - ahead - behind)])
        assert chances[(low <= ahead - behind) & (ahead - behind <= high)].sum() >= 0.93, (ahead, behind)


def test_the_beta_quantile_is_close_to_gaffkes_definition():
    rng = np.random.default_rng(0)
    values = rng.beta(4, 1, 10)
    weights = rng.dirichlet(np.ones(11), 200_000)
    low, high = np.quantile(weights @ [*values, 0], 0.025), np.quantile(weights @ [*values, 1], 0.975)
    assert bounded_interval(values)[1:] == pytest.approx((low, high), abs=0.015)


@pytest.mark.parametrize("size", [2, 3, 10, 30])
def test_coverage_of_shares_and_their_differences(size):
    rng = np.random.default_rng(0)
    laws = [(0.5, 0.05), (0.5, 1), (0.95, 0.5), (0.9, 1), (0.02, 0.3)]
    for law, other in zip(laws, laws[1:] + laws[:1], strict=True):
        ours, theirs = (shares(rng, *each, (600, size)) for each in (law, other))
        differences = list(map(bounded_difference, ours, theirs))
        assert coverage(map(bounded_interval, ours), law[0]) >= 0.93
        assert coverage(differences, law[0] - other[0]) >= 0.93
        assert np.abs(differences).max() <= 1


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (2, 9), (12, 10)])
def test_coverage_of_differences_between_two_groups_that_arrive_or_not(sizes):
    """Exact, over every pair of counts."""
    ours, theirs = ([np.arange(size) < wins for wins in range(size + 1)] for size in sizes)
    _, low, high = np.moveaxis([[bounded_difference(one, other) for other in theirs] for one in ours], 2, 0)
    rates = np.linspace(0.01, 0.99, 50)
    first, second = (stats.binom.pmf(np.arange(size + 1), size, rates[:, None]) for size in sizes)
    truth = np.subtract.outer(rates, rates)[..., None, None]
    assert np.einsum("ai,bj,abij->ab", first, second, (low <= truth) & (truth <= high)).min() >= 0.95


LIMIT = 1800
COUNTS = {
    **{f"Poisson {rate}": lambda rng, n, rate=rate: rng.poisson(rate, n) for rate in (0.1, 0.3, 0.9, 1.8, 5)},
    "5 or 7": lambda rng, n: rng.choice([5, 7], n),
    "mostly the shortest way": lambda rng, n: 12 + 10 * (rng.random(n) < 0.2),
    "normal": lambda rng, n: rng.normal(50, 8, n),
    "geometric": lambda rng, n: 10 + rng.geometric(0.01, n),
    "log-normal, much as ppo-icm's": lambda rng, n: 10 + 70 * rng.lognormal(0, 1.2, n),
}


@pytest.mark.parametrize("size", [2, 3, 9, 10, 30])
def test_coverage_of_counts_and_their_differences(size):
    rng, found = np.random.default_rng(0), {}
    for name, law in COUNTS.items():
        counts = np.minimum(law(rng, 100_000), LIMIT)
        found[name] = counts.mean(), [count_interval(each, LIMIT) for each in rng.choice(counts, (500, size))]
    other_mean, others = found["geometric"]
    for name, (mean, intervals) in found.items():
        assert coverage(intervals, mean) >= 0.93, name
        assert coverage(map(difference_interval, intervals, others[::-1]), mean - other_mean) >= 0.93, name


def test_tied_counts_have_an_interval_on_both_sides_that_ends_within_the_limit():
    assert count_interval([5, 5], 60) == pytest.approx((5, 5 * 0.025**0.5, 60 - 55 * 0.025**0.5))
    shape = 31 * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 29)) ** 2
    high = stats.gamma.ppf(0.975, shape, scale=5 * 31 / 30 / shape)
    assert count_interval([5] * 30, LIMIT) == pytest.approx((5, 5 * 0.025 ** (1 / 30), high))
    assert count_interval([60] * 30, 60).high == 60


@pytest.mark.parametrize("good", [0.9, 0.8])
def test_the_manual_says_how_often_a_kind_of_seed_that_was_never_seen_is_missed(good):
    """A share `good` of the seeds scores 0.99, and the others 0.02."""
    rng, truth, shown = np.random.default_rng(0), 0.99 * good + 0.02 * (1 - good), []
    for seeds in (3, 5, 10):
        covered = np.zeros(2)
        for count in range(seeds + 1):
            rates = rng.binomial(1000, np.where(np.arange(seeds) < count, 0.99, 0.02), (50, seeds)) / 1000
            found = [success_interval(each, 1000) for each in rates], map(bounded_interval, rates)
            covered += stats.binom.pmf(count, seeds, good) * np.array([coverage(i, truth) for i in found])
        assert covered[1] >= 0.95
        shown.append(f"{covered[0]:.0%}")
    manual = (Path(__file__).parents[2] / "docs" / "intervals.md").read_text(encoding="utf-8")
    assert f"| {1 - good:.0%} | {' | '.join(shown)} |" in manual


@pytest.mark.parametrize("size", [2, 3, 10])
def test_coverage_of_students_interval(size):
    samples = np.random.default_rng(0).normal(0.01, 2, (2000, size))
    assert mean_interval(samples[0])[1:] == pytest.approx(
        stats.ttest_1samp(samples[0], 0).confidence_interval()
    )
    assert coverage(map(mean_interval, samples), 0.01) >= 0.93


def test_pairing_narrows_the_interval():
    ours = np.arange(1000)[None] < 520
    _, low, high = paired_difference(ours, np.arange(1000)[None] < 500)
    assert 0 < low < 0.02 < high < 0.035


def test_the_interquartile_mean_needs_ten_seeds():
    rates = np.random.default_rng(0).random(11)
    assert interquartile_mean(rates[:9]) is None
    assert interquartile_mean(rates) == pytest.approx(stats.trim_mean(rates, 0.25))
