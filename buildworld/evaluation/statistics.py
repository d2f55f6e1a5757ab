"""Every 95% interval that the package prints. `docs/intervals.md` names the methods and their sources."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array

TAIL = 0.025
Z = 1.959964
EPSILON = 1e-12  # shares that are closer than this differ by rounding alone
MIN_SEEDS_FOR_IQM = 10


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def t_margin(values: Array) -> Any:
    """Half the width of Student's 95% interval for the mean over the first axis."""
    from scipy.special import stdtrit  # slow to import, and most programs never get here

    return stdtrit(len(values) - 1, 1 - TAIL) * np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def _clopper_pearson(rate: float, size: float) -> Estimate:
    from scipy.special import betaincinv

    wins, losses = rate * size, (1 - rate) * size
    low = float(betaincinv(wins, losses + 1, TAIL)) if rate > 0 else 0.0
    high = float(betaincinv(wins + 1, losses, 1 - TAIL)) if rate < 1 else 1.0
    return Estimate(rate, low, high)


def success_interval(rates: Array | list[float], episodes: float) -> Estimate:
    """The mean of the success rates of one or more training seeds, each over `episodes` episodes.

    Korn and Graubard's interval: Clopper–Pearson at the effective sample size, which for one seed is
    `episodes`. The episodes' variance is added to the seeds', since all seeds may meet the same episodes.
    """
    rate = float(np.mean(rates))
    if np.ptp(rates) < EPSILON:
        return _clopper_pearson(rate, episodes) if episodes < np.inf else Estimate(rate, rate, rate)
    seeds_variance = (float(t_margin(np.asarray(rates))) / Z) ** 2  # adjusted for its degrees of freedom
    return _clopper_pearson(rate, 1 / (seeds_variance / (rate * (1 - rate)) + 1 / episodes))


def _gaffke_low(values: Array) -> float:
    """A quantile of the mean of `values` and 0 under flat Dirichlet weights, by a moment-matched Beta."""
    from scipy.special import betaincinv

    if (top := values.max()) < EPSILON:
        return 0.0
    scaled = np.append(values / top, 0)
    mean, variance = scaled.mean(), scaled.var() / (len(scaled) + 1)
    weight = mean * (1 - mean) / variance - 1
    return float(top * betaincinv(mean * weight, (1 - mean) * weight, TAIL))


def bounded_interval(values: Array | list[float], low: float = 0.0, high: float = 1.0) -> Estimate:
    """Gaffke's interval for the mean of independent values between `low` and `high`, of any distribution.

    For values that are all 0 or 1 it is Clopper–Pearson.
    """
    span = high - low
    shares = (np.asarray(values, np.float64) - low) / span
    return Estimate(
        float(np.mean(values)), low + span * _gaffke_low(shares), high - span * _gaffke_low(1 - shares)
    )


def difference_interval(first: Estimate, second: Estimate, correlation: float = 0.0) -> Estimate:
    """`first` less `second`, by MOVER (Newcombe; Zou and Donner). It stays within their intervals' reach."""

    def margin(ours: float, theirs: float) -> float:
        return math.sqrt(max(0.0, ours**2 + theirs**2 - 2 * correlation * ours * theirs))

    value = first.value - second.value
    below = margin(first.value - first.low, second.high - second.value)
    above = margin(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def _with_seeds(estimate: Estimate, over_seeds: Estimate, floor: float) -> Estimate:
    """MOVER again, for two independent errors of one estimate."""
    value = estimate.value
    low = value - math.hypot(value - estimate.low, over_seeds.value - over_seeds.low)
    high = value + math.hypot(estimate.high - value, over_seeds.high - over_seeds.value)
    return Estimate(value, max(floor, low), min(1.0, high))


def _difference_over_seeds(first: Array, second: Array) -> Estimate:
    """Of rates by seed, as if known exactly. A few seeds cannot show a correlation, so none is used."""
    return difference_interval(success_interval(first, np.inf), success_interval(second, np.inf))


def paired_difference(first: Array, second: Array) -> Estimate:
    """How much more often `first` succeeds than `second`, each given as [seeds, the same episodes].

    Over episodes it is Bonett and Price's interval, which adds one disagreement in each direction.
    """
    by_episode = first.mean(axis=0) - second.mean(axis=0)
    adjusted = np.append(by_episode, [-1, 1])
    margin = Z * adjusted.std() / np.sqrt(len(adjusted))
    value = float(by_episode.mean())
    over_episodes = Estimate(
        value, min(value, adjusted.mean() - margin), max(value, adjusted.mean() + margin)
    )
    return _with_seeds(over_episodes, _difference_over_seeds(first.mean(axis=1), second.mean(axis=1)), -1.0)


def trials_interval(success: Array) -> Estimate:
    """The mean of `success` [training seeds, trials, episodes]. A trial's episodes may all go one way."""
    over_trials = bounded_interval(success.mean(axis=(0, 2)))
    return _with_seeds(over_trials, success_interval(success.mean(axis=(1, 2)), np.inf), 0.0)


def trials_difference(first: Array, second: Array) -> Estimate:
    """How much more often `first` succeeds than `second`, each [seeds, the same trials, episodes]."""
    over_trials = bounded_interval(first.mean(axis=(0, 2)) - second.mean(axis=(0, 2)), low=-1.0)
    over_seeds = _difference_over_seeds(first.mean(axis=(1, 2)), second.mean(axis=(1, 2)))
    return _with_seeds(over_trials, over_seeds, -1.0)


def interquartile_mean(rates: Array | list[float]) -> float | None:
    """The mean of the middle half of the seeds, or None where there are too few for it to say much."""
    cut = len(rates) // 4
    return float(np.sort(rates)[cut:-cut].mean()) if len(rates) >= MIN_SEEDS_FOR_IQM else None
