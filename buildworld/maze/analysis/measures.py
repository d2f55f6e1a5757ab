"""A path, checked against its maze: how much it covers, how soon it finds the goal, and k-means groups."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.checks import share
from ...core.errors import SettingError
from ..layouts.layout import Layout


class PathError(SettingError):
    """A path that cannot have been walked. `fault` says what is wrong with the cell at `index`."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(index, fault)
        self.index, self.fault = index, fault

    def __str__(self) -> str:
        return f"path[{self.index}]: {self.fault}"


def _pairs(path: Any) -> Array:
    try:
        cells = np.asarray(path if isinstance(path, np.ndarray) else list(path))
    except (TypeError, ValueError):
        cells = np.array(None)
    if cells.shape[:1] == (0,):
        raise SettingError("the path is empty: it must begin with the start")
    if cells.ndim != 2 or cells.shape[1] != 2 or cells.dtype.kind not in "iuf":
        raise SettingError(f"a path must be a list of (row, column) cells, not {repr(path)[:80]}")
    return cells


def checked_cells(layout: Layout, path: Iterable[Any]) -> tuple[Array, Array]:
    """The cells [N, 2] without repeats in a row, and the place [N] of each in `path`."""
    if not isinstance(layout, Layout):
        raise SettingError(f"layout must be a Layout, not a {type(layout).__name__}: use Layout.from_ascii")
    given = _pairs(path)
    whole = (given == np.floor(given)).all(axis=1)
    inside = whole & ((given >= 0) & (given < layout.walls.shape)).all(axis=1)
    cells = np.where(inside[:, None], given, 0).astype(np.int64)
    lengths = np.abs(np.diff(cells, axis=0, prepend=[layout.start])).sum(axis=1)
    first = np.arange(len(cells)) == 0
    faults = {
        "{cell} is not a cell: its row and column must be whole numbers": ~whole,
        "the first cell is {cell}, and the start is {start}, as (row, column) from 0": first & (lengths > 0),
        "the cell {cell} is outside the maze": ~inside,
        "the cell {cell} is in a wall": layout.walls[cells[:, 0], cells[:, 1]],
        "a jump from {before} to {cell}, which share no side": lengths > 1,
    }
    for index in np.flatnonzero(np.any(list(faults.values()), axis=0))[:1].tolist():
        fault = next(fault for fault, found in faults.items() if found[index])
        before, cell = (tuple(given[at].tolist()) for at in (index - 1, index))
        raise PathError(index, fault.format(cell=cell, before=before, start=layout.start))
    places = np.flatnonzero(first | (lengths > 0))
    return cells[places], places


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
