"""95% intervals for success rates, and for paired differences between them."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array

TAIL = 0.025
Z = 1.959964
MAX_STRETCH = 4  # with two seeds near 1, the logit scale alone would reach down to 0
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


def _combined(over_episodes: Estimate, below: float, above: float, floor: float) -> Estimate:
    """Add the seeds' margins to the episodes' as independent errors add: in squares."""
    value, low, high = over_episodes
    low, high = value - np.hypot(value - low, below), value + np.hypot(high - value, above)
    return Estimate(value, max(floor, float(low)), min(1.0, float(high)))


def _clopper_pearson(rate: float, trials: int) -> Estimate:
    from scipy.special import betaincinv

    wins, losses = rate * trials, (1 - rate) * trials
    low = float(betaincinv(wins, losses + 1, TAIL)) if rate > 0 else 0.0
    high = float(betaincinv(wins + 1, losses, 1 - TAIL)) if rate < 1 else 1.0
    return Estimate(rate, low, high)


def success_interval(rates: Array | list[float], episodes: int) -> Estimate:
    """The mean of the success rates of one or more training seeds, each over `episodes` episodes.

    One seed gets the Clopper–Pearson interval. Several get Student's t over the seeds on top of it:
    alone, t would miss the luck of the episodes that all seeds share, and vanish when all seeds agree.
    """
    rate = float(np.mean(rates))
    over_episodes = _clopper_pearson(rate, episodes)
    if np.ptp(rates) == 0:
        return over_episodes
    from scipy.special import expit, logit

    # Near 0 or 1 the seeds are skewed away from the bound, and so is t on the logit scale.
    margin = float(t_margin(np.asarray(rates)))
    skewed = expit(logit(rate) + np.array([-1, 1]) * margin / (rate * (1 - rate))) - rate
    below, above = np.clip(np.abs(skewed), margin, MAX_STRETCH * margin)
    return _combined(over_episodes, below, above, 0.0)


def paired_difference(first: Array, second: Array) -> Estimate:
    """How much more often `first` succeeds than `second`, each given as [seeds or 1, the same episodes].

    Over episodes it is Bonett and Price's interval, which adds one disagreement in each direction.
    """
    differences = first.astype(np.float64) - second
    by_episode = differences.mean(axis=0)
    adjusted = np.append(by_episode, [-1, 1])
    margin = Z * adjusted.std() / np.sqrt(len(adjusted))
    value = float(by_episode.mean())
    over_episodes = Estimate(
        value, min(value, adjusted.mean() - margin), max(value, adjusted.mean() + margin)
    )
    over_seeds = t_margin(differences.mean(axis=1)) if len(differences) > 1 else 0.0
    return _combined(over_episodes, over_seeds, over_seeds, -1.0)


def interquartile_mean(rates: Array | list[float]) -> float | None:
    """The mean of the middle half of the seeds, or None where there are too few for it to say much."""
    cut = len(rates) // 4
    return float(np.sort(rates)[cut:-cut].mean()) if len(rates) >= MIN_SEEDS_FOR_IQM else None
