"""Shortest paths and detours. `walls` is uint8 and flat, row by row, and a cell is an index into it."""

import numpy as np

from ...core.arrays import Array
from ...core.jit.compiler import kernel, unchecked_rule
from ..state import CLOSING, EAST, NORTH, NOWHERE, SOUTH

_OFF_WAY, _FLOODED = -1, -2


@unchecked_rule
def beside(cell: int, direction: int, width: int, cells: int) -> int:
    """The next cell in a direction, or NOWHERE off the map."""
    if direction == NORTH:
        return cell - width if cell >= width else NOWHERE
    if direction == SOUTH:
        return cell + width if cell + width < cells else NOWHERE
    if direction == EAST:
        return cell + 1 if (cell + 1) % width else NOWHERE
    return cell - 1 if cell % width else NOWHERE


@kernel("maze")
def bfs(walls: Array, width: int, source: int) -> tuple[Array, Array]:
    """Breadth-first search: each cell's distance from `source` or NOWHERE, and the cells in that order."""
    distances, order = np.empty(len(walls), np.int64), np.empty(len(walls), np.int64)
    for cell in range(len(walls)):
        distances[cell] = NOWHERE
    distances[source], order[0], done, found = 0, source, 0, 1
    while done < found:
        for direction in range(4):
            other = beside(order[done], direction, width, len(walls))
            if other != NOWHERE and not walls[other] and distances[other] == NOWHERE:
                distances[other], order[found] = distances[order[done]] + 1, other
                found += 1
        done += 1
    return distances, order[:found]


@unchecked_rule
def _stage_to_close(walls: Array, width: int, order: Array, stages: Array, sizes: Array) -> int:
    """Of the stages that a side path leads round, the narrowest and then the middlemost. 0 if none."""
    stack, length = np.empty(len(walls), np.int64), len(sizes) - 1
    best, least, stage, rejoined = 0, 0, 0, 0
    for at in range(len(order)):
        if stages[order[at]] > stage:
            stage += 1
            cost = sizes[stage] * len(sizes) + abs(2 * stage - length)
            if rejoined > stage and (best == 0 or cost < least):
                best, least = stage, cost
        stack[0], size = order[at], int(stages[order[at]] >= 0)
        while size:
            size -= 1
            cell = stack[size]
            for direction in range(4):
                other = beside(cell, direction, width, len(walls))
                if other != NOWHERE and not walls[other]:
                    rejoined = max(rejoined, stages[other])
                    if stages[other] == _OFF_WAY:
                        stages[other], stack[size] = _FLOODED, other
                        size += 1
    return best


@kernel("maze")
def mark_closing(walls: Array, width: int, from_start: Array, order: Array, to_goal: Array) -> bool:
    """Mark as CLOSING the cells to wall so that only a longer way is left. Says whether there are any.

    A *stage* is all the cells that shortest ways reach after the same number of steps.
    """
    length = to_goal[order[0]]
    stages, sizes = np.empty(len(walls), np.int64), np.empty(length + 1, np.int64)
    for stage in range(len(sizes)):
        sizes[stage] = 0
    for cell in range(len(walls)):
        stages[cell] = _OFF_WAY
        if from_start[cell] + to_goal[cell] == length:
            stages[cell] = from_start[cell]
            sizes[from_start[cell]] += 1
    best = _stage_to_close(walls, width, order, stages, sizes)
    for cell in range(len(walls) if best else 0):
        if stages[cell] == best:
            walls[cell] = CLOSING
    return best > 0
