"""Choice consistency: how many of a walk's choices a search algorithm could have made."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.checks import whole_number
from ..core.problem import MAX_HORIZON
from ..core.rng import Stream, seeded_streams
from .choices import SCORED, SEARCHES, judge, wander
from .layout import Layout
from .paths import checked_cells
from .rules import NOWHERE

_SHORTEST, _FEWEST_WALKS, _CHANCE_STEPS = 64, 8, 2**15


class Consistency(NamedTuple):
    consistent: int
    scored: int


@lru_cache(maxsize=16)
def _links(layout: Layout) -> Array:
    cells = np.arange(layout.walls.size).reshape(layout.walls.shape)
    floor = np.pad(np.where(layout.walls, NOWHERE, cells), 1, constant_values=NOWHERE)
    sides = floor[:-2, 1:-1], floor[1:-1, 2:], floor[2:, 1:-1], floor[1:-1, :-2]
    return np.stack(sides, axis=-1).reshape(-1, 4)


def _verdicts(layout: Layout, paths: Iterable[Array], steps: int) -> Array:
    """Summed over the paths, [steps, searches + 1]."""
    links, verdicts = _links(layout), np.zeros((steps, SCORED + 1), np.int32)
    for path in paths:
        judge(links, path, verdicts, np.zeros((12, len(links) + 4), np.int64), np.empty_like(path))
    return verdicts


def choice_consistency(layout: Layout, path: Iterable[Any]) -> dict[str, Consistency]:
    """For each of `SEARCHES`. They are all scored on the same steps."""
    cells, _ = checked_cells(layout, path)
    *counts, scored = _verdicts(layout, [cells @ (layout.width, 1)], len(cells) - 1).sum(axis=0).tolist()
    return {search: Consistency(count, scored) for search, count in zip(SEARCHES, counts, strict=True)}


def dfs_consistency(layout: Layout, path: Iterable[Any]) -> Consistency:
    """The steps that depth-first search could have taken, and the steps that are scored."""
    return choice_consistency(layout, path)["dfs"]


@lru_cache(maxsize=256)
def _random_counts(layout: Layout, steps: int) -> Array:
    """The running totals of random walks, whose beginnings serve as shorter walks."""
    path, rng = np.full(steps + 1, layout.index(layout.start)), Stream(seeded_streams([0]), 0)

    def walks() -> Iterable[Array]:
        for _ in range(max(_FEWEST_WALKS, _CHANCE_STEPS // steps)):
            wander(_links(layout), path, rng)
            yield path

    verdicts = _verdicts(layout, walks(), steps)
    return verdicts[: 1 + np.flatnonzero(verdicts[:, SCORED]).max(initial=0)].cumsum(axis=0, dtype=np.int32)


def chance_consistency(layout: Layout, steps: int) -> dict[str, float]:
    """For each of `SEARCHES`, the share that a random walker scores when it enters `steps` cells.

    It sets out from the start, and enters a uniformly drawn floor neighbour at each step. The share is pooled
    over seeded walks, and is NaN where none of them has a scored step.
    """
    *counts, scored = [0] * (SCORED + 1)
    if whole_number("steps", steps, 0, MAX_HORIZON) and layout.neighbours(layout.start):
        totals = _random_counts(layout, max(_SHORTEST, 1 << int(steps - 1).bit_length()))
        *counts, scored = totals[:steps][-1].tolist()
    return {name: count / scored if scored else np.nan for name, count in zip(SEARCHES, counts, strict=True)}
