"""How much of a maze a walk covers, how soon it finds the goal, and which walkers explore alike."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.checks import share
from ..core.errors import SettingError
from .layout import Layout
from .paths import checked_cells

GROUPS = ("low", "medium", "high")


def coverage_curve(layout: Layout, path: Iterable[Any]) -> Array:
    """The coverage at the start, and after each cell entered."""
    cells, _ = checked_cells(layout, path)
    new = np.zeros(len(cells))
    new[np.unique(cells @ (layout.width, 1), return_index=True)[1]] = 1
    return np.asarray(new.cumsum() / np.count_nonzero(layout.distances >= 0))


def coverage(layout: Layout, path: Iterable[Any]) -> float:
    """The cells visited, over the floor cells that can be reached from the start."""
    return float(coverage_curve(layout, path)[-1])


class Steps(NamedTuple):
    cells: int
    actions: int


def steps_to_goal(layout: Layout, path: Iterable[Any]) -> Steps | None:
    """Until the first arrival, or None if there is none. For `actions`, give the cell after every action."""
    cells, places = checked_cells(layout, path)
    if layout.goal is None:
        raise SettingError("the layout has no goal G to count the steps to")
    arrivals = np.flatnonzero((cells == layout.goal).all(axis=1))
    return Steps(int(arrivals[0]), int(places[arrivals[0]])) if len(arrivals) else None


def _best_cuts(values: Array, counts: Array) -> tuple[int, int]:
    """Where the second and the third cluster begin among sorted values, for the least sum of squares."""
    sizes, sums = (np.append(0, each.cumsum()) for each in (counts, values * counts))

    def gain(first: Any, end: Any) -> Any:
        return (sums[end] - sums[first]) ** 2 / (sizes[end] - sizes[first])

    def best_with(third: int) -> tuple[float, int, int]:
        seconds = np.arange(1, third)
        gains = gain(0, seconds) + gain(seconds, third) + gain(third, -1)
        return float(gains.max()), int(seconds[gains.argmax()]), third

    return max(map(best_with, range(2, len(values))))[1:]


def explorer_groups(coverages: Iterable[float]) -> list[str]:
    """`low`, `medium` or `high` for each walker, by the exact optimum of k-means. Their order does not count.

    Equal values share a group. Two distinct values are low and high, and a single one is medium.
    """
    shares = np.round([share("a coverage", each) for each in coverages], 12)
    values, ranks, counts = np.unique(shares, return_inverse=True, return_counts=True)
    cuts = {0: (0, 0), 1: (0, 1), 2: (1, 1)}.get(len(values)) or _best_cuts(values, counts)
    return [GROUPS[group] for group in np.searchsorted(cuts, ranks, side="right")]
