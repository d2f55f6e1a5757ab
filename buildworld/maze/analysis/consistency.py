"""Choice consistency: how many of a path's steps a search algorithm could have taken, after the same history.

In compiled code a cell is a flat index, and `neighbours` [cells, 4] has each cell's floor neighbour to the
north, east, south and west, or NOWHERE.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.checks import whole_number
from ...core.jit.compiler import kernel, unchecked_rule
from ...core.problem import MAX_HORIZON
from ...core.rng import Stream, seeded_streams
from ..layouts.layout import Layout
from ..state import NOWHERE
from .measures import checked_cells

SEARCHES = ("dfs", "frontier", "left_hand", "right_hand", "count")
DFS, FRONTIER, LEFT_HAND, RIGHT_HAND, COUNT, SCORED = range(6)  # the columns of a verdict
_UNVISITED = -2  # as a target: whichever unvisited cell is nearest
_TARGET, _KNOWN, _RADIUS, _SIZE = range(4)  # the entries of a distance field's header
_SHORTEST, _FEWEST_WALKS, _CHANCE_STEPS = 64, 8, 2**15  # of the random walks that give the chance level


class _DistanceField(NamedTuple):
    """Distances to a target through visited cells, worked out only in a ball round the walker.

    The ball reaches twice as far as the target, so it serves until the walker finds a new cell, has a new
    target, or strays by half that distance. Distances from the centre and to the target count from 1.
    """

    from_centre: Array
    to_target: Array
    ball: Array
    queue: Array
    header: Array


@unchecked_rule
def _is_target(cell: int, target: int, visits: Array) -> bool:
    return bool(cell == target or (target == _UNVISITED and visits[cell] == 0))


@unchecked_rule
def _grow_ball(field: _DistanceField, neighbours: Array, visits: Array, centre: int) -> None:
    header, ball = field.header, field.ball
    for at in range(header[_SIZE]):
        field.from_centre[ball[at]] = field.to_target[ball[at]] = 0
    ball[0], field.from_centre[centre], done, size, radius = centre, 1, 0, 1, 4 * len(visits)
    while done < size and field.from_centre[ball[done]] < radius:
        cell = ball[done]
        done += 1
        if _is_target(cell, header[_TARGET], visits):
            radius = min(radius, 2 * field.from_centre[cell])
            continue
        for side in range(4):
            other = neighbours[cell, side]
            is_new = other != NOWHERE and not field.from_centre[other]
            if is_new and (visits[other] or header[_TARGET] == _UNVISITED):
                field.from_centre[other], ball[size] = field.from_centre[cell] + 1, other
                size += 1
    header[_RADIUS], header[_SIZE] = radius, size


@unchecked_rule
def _flood_ball(field: _DistanceField, neighbours: Array, visits: Array) -> None:
    done = size = 0
    for at in range(field.header[_SIZE]):
        if _is_target(field.ball[at], field.header[_TARGET], visits):
            field.to_target[field.ball[at]], field.queue[size] = 1, field.ball[at]
            size += 1
    while done < size:
        for side in range(4):
            other = neighbours[field.queue[done], side]
            if other != NOWHERE and field.from_centre[other] and not field.to_target[other]:
                field.to_target[other], field.queue[size] = field.to_target[field.queue[done]] + 1, other
                size += 1
        done += 1


@kernel("maze")
def _recompute(field: _DistanceField, neighbours: Array, visits: Array, centre: int) -> None:
    _grow_ball(field, neighbours, visits, centre)
    _flood_ball(field, neighbours, visits)


@unchecked_rule
def _is_current(field: _DistanceField, here: int, target: int, known: int) -> bool:
    """Whether every shortest way from `here` lies in the ball. If not, it is set up to be recomputed."""
    header, depth = field.header, field.from_centre[here]
    same = header[_TARGET] == target and header[_KNOWN] == known
    header[_TARGET], header[_KNOWN] = target, known
    return bool(same and depth > 0 and depth + field.to_target[here] - 1 <= header[_RADIUS])


@unchecked_rule
def _wall_follower_step(neighbours: Array, here: int, heading: int, hand: int) -> int:
    """Where a walker goes that keeps a wall on one hand: 1 for the right, and 3 for the left."""
    side = (heading + hand) % 4
    while neighbours[here, side] == NOWHERE:
        side = (side + 4 - hand) % 4
    return int(neighbours[here, side])


@kernel("maze")
def _score_steps(neighbours: Array, path: Array, verdicts: Array, scratch: Array, latest: Array) -> None:
    """Add each step's verdict to its row of `verdicts` [steps, 6].

    `scratch` [12, cells + 4] is all zeros, and `latest` is as long as the path. Both are overwritten.
    """
    visits, unvisited = scratch[0], scratch[1]  # a visited cell's count of unvisited neighbours
    to_latest = _DistanceField(scratch[2], scratch[3], scratch[4], scratch[5], scratch[6])
    to_nearest = _DistanceField(scratch[7], scratch[8], scratch[9], scratch[10], scratch[11])
    known, size, heading = np.int64(0), 0, NOWHERE
    for step in range(len(path) - 1):
        here, there = path[step], path[step + 1]
        ways, fewest, taken = 0, len(path), 0
        for side in range(4):
            other = neighbours[here, side]
            if other != NOWHERE:
                ways, fewest = ways + 1, min(fewest, visits[other])
                taken = side if other == there else taken
                if not visits[here] and visits[other]:
                    unvisited[other] -= 1
                elif not visits[here]:
                    unvisited[here] += 1
        known += visits[here] == 0
        visits[here] += 1
        latest[size] = here
        size += 1
        while size and not unvisited[latest[size - 1]]:  # such a cell never gets an unvisited neighbour again
            size -= 1
        if not size:
            return
        if ways != 2:
            verdicts[step, SCORED] += 1
            verdicts[step, COUNT] += visits[there] == fewest
            for search, hand in ((LEFT_HAND, 3), (RIGHT_HAND, 1)):
                verdicts[step, search] += (
                    heading == NOWHERE or _wall_follower_step(neighbours, here, heading, hand) == there
                )
            for search in range(DFS, FRONTIER + 1):
                field = to_latest if search == DFS else to_nearest
                if unvisited[here]:
                    verdicts[step, search] += visits[there] == 0
                    continue
                if not _is_current(
                    field, here, latest[size - 1] if search == DFS else _UNVISITED, int(known)
                ):
                    _recompute(field, neighbours, visits, here)
                verdicts[step, search] += 0 < field.to_target[there] < field.to_target[here]
        heading = taken


@kernel("maze")
def _random_walk(neighbours: Array, path: Array, rng: Stream) -> None:
    """Fill in a path from its first cell, which has a neighbour, with a uniformly drawn one at each step."""
    for step in range(1, len(path)):
        path[step] = NOWHERE
        while path[step] == NOWHERE:
            path[step] = neighbours[path[step - 1], int(rng.random() * 4)]


class Consistency(NamedTuple):
    consistent: int
    scored: int


@lru_cache(maxsize=16)
def _neighbours(layout: Layout) -> Array:
    cells = np.arange(layout.walls.size).reshape(layout.walls.shape)
    floor = np.pad(np.where(layout.walls, NOWHERE, cells), 1, constant_values=NOWHERE)
    sides = floor[:-2, 1:-1], floor[1:-1, 2:], floor[2:, 1:-1], floor[1:-1, :-2]
    return np.stack(sides, axis=-1).reshape(-1, 4)


def _verdicts(layout: Layout, paths: Iterable[Array], steps: int) -> Array:
    """Summed over the paths, [steps, searches + 1]."""
    neighbours, verdicts = _neighbours(layout), np.zeros((steps, SCORED + 1), np.int32)
    for path in paths:
        _score_steps(
            neighbours, path, verdicts, np.zeros((12, len(neighbours) + 4), np.int64), np.empty_like(path)
        )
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
            _random_walk(_neighbours(layout), path, rng)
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
