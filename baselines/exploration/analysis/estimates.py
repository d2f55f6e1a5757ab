"""Means and differences with 95% intervals, over participants or over an agent's mazes."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from buildworld import Estimate, success_interval, t_margin

from .scores import Reading, Score

Values = Mapping[Hashable, float]
"""By unit."""
Value = Estimate | float | None
"""A single unit has no interval."""


class Count(Estimate):
    """Of steps, where one decimal is enough."""

    def __format__(self, spec: str) -> str:
        return super().__format__(".1f")


class Measure(NamedTuple):
    """A unit's value is the sum of its walks' numerators, over the sum of their denominators."""

    ratios: Callable[[Score], Iterable[tuple[float, float]]]
    is_share: bool = True

    def values(self, scores: Iterable[Score]) -> dict[Hashable, float]:
        sums: dict[Hashable, tuple[float, float]] = {}
        for score in scores:
            for above, below in self.ratios(score):
                if below and not math.isnan(above):
                    earlier = sums.get(score.unit, (0, 0))
                    sums[score.unit] = earlier[0] + above, earlier[1] + below
        return {unit: above / below for unit, (above, below) in sums.items()}

    def pooled(self, scores: Iterable[Score]) -> float | None:
        ratios = [ratio for score in scores for ratio in self.ratios(score) if not math.isnan(ratio[0])]
        total = sum(below for _, below in ratios)
        return sum(above for above, _ in ratios) / total if total else None

    def mean(self, scores: Iterable[Score]) -> Value:
        return mean(self.values(scores), self.is_share)

    def difference(self, first: Iterable[Score], second: Iterable[Score]) -> Value:
        found = difference(self.values(first), self.values(second))
        return Count(*found) if isinstance(found, Estimate) and not self.is_share else found


def _plain(value: Callable[[Score], float | None], is_share: bool = False) -> Measure:
    return Measure(lambda score: [] if (found := value(score)) is None else [(found, 1)], is_share)


def _read(ratio: Callable[[Reading], tuple[float, float]], paced: bool) -> Measure:
    return Measure(lambda score: map(ratio, score.paced if paced else [score.whole]))


def coverage(paced: bool = False) -> Measure:
    return _read(lambda reading: (reading.coverage, 1), paced)


def consistency(search: str = "dfs", paced: bool = False) -> Measure:
    return _read(lambda reading: (reading.consistent[search], reading.scored), paced)


def chance(search: str = "dfs", paced: bool = False) -> Measure:
    """Each walk's chance level counts as much as its choices do."""
    return _read(lambda reading: (reading.chance[search] * reading.scored, reading.scored), paced)


def above_chance(search: str = "dfs") -> Measure:
    return _read(
        lambda each: (each.consistent[search] - each.chance[search] * each.scored, each.scored), False
    )


CELLS = _plain(lambda score: score.walk.cells)
REACHED = _plain(lambda score: score.reached, is_share=True)
CELLS_TO_GOAL = _plain(lambda score: score.cells_to_goal)
ACTIONS_TO_GOAL = _plain(lambda score: score.actions_to_goal)


def arrivals(scores: Iterable[Score]) -> str | None:
    reached = [score.reached for score in scores if score.reached is not None]
    return f"{sum(reached)} of {len(reached)}" if reached else None


def middle(value: Value) -> float | None:
    return value.value if isinstance(value, Estimate) else value


def mean(values: Values, is_share: bool) -> Value:
    """Student's t, kept within the measure's range."""
    sample = np.array(list(values.values()))
    if len(sample) < 2:
        return float(sample[0]) if len(sample) else None
    value, margin = float(sample.mean()), float(t_margin(sample))
    low, high = max(value - margin, 0.0), value + margin
    return Estimate(value, low, min(high, 1.0)) if is_share else Count(value, low, high)


def share_reached(scores: Iterable[Score]) -> Value:
    """Clopper–Pearson where each unit either arrived or did not, as t has no width when all agree."""
    values = REACHED.values(scores)
    if len(values) > 1 and set(values.values()) <= {0, 1}:
        return success_interval([sum(values.values()) / len(values)], len(values))
    return mean(values, is_share=True)


def difference(first: Values, second: Values) -> Value:
    """The first mean less the second. Paired t for the same units, and Welch's t for different ones.

    Where only some units are in both, all are kept: the variance allows for the correlation among the
    shared ones, and the degrees of freedom are those of the smaller side.
    """
    from scipy.special import stdtrit  # slow to import

    if not first or not second:
        return None
    sides = [np.array(list(side.values())) for side in (first, second)]
    value, sizes = float(sides[0].mean() - sides[1].mean()), np.array([len(first), len(second)])
    if sizes.min() < 2:
        return value
    variances = np.array([side.var(ddof=1) for side in sides]) / sizes
    variance, freedom = variances.sum(), sizes.min() - 1.0
    shared = np.array([(first[unit], second[unit]) for unit in first if unit in second]).reshape(-1, 2)
    if len(shared) > 1 and np.ptp(shared, axis=0).min() > 1e-12:
        variance -= 2 * np.corrcoef(shared.T)[0, 1] * len(shared) * np.sqrt(variances.prod() / sizes.prod())
    elif not len(shared) and variance:
        freedom = variance**2 / (variances**2 / (sizes - 1)).sum()
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance if variance > 1e-12 * variances.sum() else 0))
    return Estimate(value, value - margin, value + margin)
