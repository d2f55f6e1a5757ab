"""Judging each step of a path: which search algorithms could have taken it, after the same history.

A cell is a flat index, and `links` [cells, 4] has each cell's floor neighbour to the north, east, south and
west, or NOWHERE.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import kernel, unchecked_rule
from ..core.rng import Stream
from .rules import NOWHERE

SEARCHES = ("dfs", "frontier", "left_hand", "right_hand", "count")
DFS, FRONTIER, LEFT_HAND, RIGHT_HAND, COUNT, SCORED = range(6)  # the columns of a verdict
_UNVISITED = -2  # as a target: whichever unvisited cell is nearest
_TARGET, _KNOWN, _RADIUS, _SIZE = range(4)


class _Field(NamedTuple):
    """Distances to a target through visited cells, worked out only in a ball round the walker.

    The ball reaches twice as far as the target, so it serves until the walker finds a new cell, has a new
    target, or strays by half that distance. Distances from the centre and to the target count from 1.
    """

    from_centre: Array
    to_target: Array
    ball: Array
    queue: Array
    about: Array


@unchecked_rule
def _is_target(cell: int, target: int, visits: Array) -> bool:
    return bool(cell == target or (target == _UNVISITED and visits[cell] == 0))


@unchecked_rule
def _grow_ball(field: _Field, links: Array, visits: Array, centre: int) -> None:
    about, ball = field.about, field.ball
    for at in range(about[_SIZE]):
        field.from_centre[ball[at]] = field.to_target[ball[at]] = 0
    ball[0], field.from_centre[centre], done, size, radius = centre, 1, 0, 1, 4 * len(visits)
    while done < size and field.from_centre[ball[done]] < radius:
        cell = ball[done]
        done += 1
        if _is_target(cell, about[_TARGET], visits):
            radius = min(radius, 2 * field.from_centre[cell])
            continue
        for side in range(4):
            other = links[cell, side]
            is_new = other != NOWHERE and not field.from_centre[other]
            if is_new and (visits[other] or about[_TARGET] == _UNVISITED):
                field.from_centre[other], ball[size] = field.from_centre[cell] + 1, other
                size += 1
    about[_RADIUS], about[_SIZE] = radius, size


@unchecked_rule
def _flood_ball(field: _Field, links: Array, visits: Array) -> None:
    done = size = 0
    for at in range(field.about[_SIZE]):
        if _is_target(field.ball[at], field.about[_TARGET], visits):
            field.to_target[field.ball[at]], field.queue[size] = 1, field.ball[at]
            size += 1
    while done < size:
        for side in range(4):
            other = links[field.queue[done], side]
            if other != NOWHERE and field.from_centre[other] and not field.to_target[other]:
                field.to_target[other], field.queue[size] = field.to_target[field.queue[done]] + 1, other
                size += 1
        done += 1


@kernel("maze")
def _survey(field: _Field, links: Array, visits: Array, centre: int) -> None:
    _grow_ball(field, links, visits, centre)
    _flood_ball(field, links, visits)


@unchecked_rule
def _serves(field: _Field, here: int, target: int, known: int) -> bool:
    """Whether every shortest way from `here` lies in the ball. If not, it is set up for a new survey."""
    about, depth = field.about, field.from_centre[here]
    same = about[_TARGET] == target and about[_KNOWN] == known
    about[_TARGET], about[_KNOWN] = target, known
    return bool(same and depth > 0 and depth + field.to_target[here] - 1 <= about[_RADIUS])


@unchecked_rule
def _by_hand(links: Array, here: int, heading: int, hand: int) -> int:
    """Where a walker goes that keeps a wall on one hand: 1 for the right, and 3 for the left."""
    side = (heading + hand) % 4
    while links[here, side] == NOWHERE:
        side = (side + 4 - hand) % 4
    return int(links[here, side])


@kernel("maze")
def judge(links: Array, path: Array, verdicts: Array, room: Array, latest: Array) -> None:
    """Add each step's verdict to its row of `verdicts` [steps, 6].

    `room` [12, cells + 4] is all zeros, and `latest` is as long as the path. Both are worked in.
    """
    visits, unvisited = room[0], room[1]  # a visited cell's count of unvisited neighbours
    to_latest = _Field(room[2], room[3], room[4], room[5], room[6])
    to_nearest = _Field(room[7], room[8], room[9], room[10], room[11])
    known, size, heading = np.int64(0), 0, NOWHERE
    for step in range(len(path) - 1):
        here, there = path[step], path[step + 1]
        ways, fewest, taken = 0, len(path), 0
        for side in range(4):
            other = links[here, side]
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
                verdicts[step, search] += heading == NOWHERE or _by_hand(links, here, heading, hand) == there
            for search in range(DFS, FRONTIER + 1):
                field = to_latest if search == DFS else to_nearest
                if unvisited[here]:
                    verdicts[step, search] += visits[there] == 0
                    continue
                if not _serves(field, here, latest[size - 1] if search == DFS else _UNVISITED, int(known)):
                    _survey(field, links, visits, here)
                verdicts[step, search] += 0 < field.to_target[there] < field.to_target[here]
        heading = taken


@kernel("maze")
def wander(links: Array, path: Array, rng: Stream) -> None:
    """Fill in a path from its first cell, which has a neighbour, with a uniformly drawn one at each step."""
    for step in range(1, len(path)):
        path[step] = NOWHERE
        while path[step] == NOWHERE:
            path[step] = links[path[step - 1], int(rng.random() * 4)]
