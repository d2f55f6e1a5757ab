"""Ways through a maze. `walls` is flat, row by row, and a cell is an index into it."""

import numpy as np

from ..core.arrays import Array
from ..core.compiler import kernel, unchecked_rule
from .rules import EAST, NORTH, NOWHERE, SOUTH

_MOST_CLOSED = 4  # a goal has no more ways in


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
def search(walls: Array, width: int, source: int) -> tuple[Array, Array]:
    """Each cell's distance from `source`, or NOWHERE; and the cells that it reaches, nearest first."""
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
def shortest_way(to_goal: Array, width: int, start: int) -> Array:
    """The cells from the start to the goal, both included."""
    way = np.empty(to_goal[start] + 1, np.int64)
    way[0] = start
    for at in range(1, len(way)):
        for direction in range(4):
            other = beside(way[at - 1], direction, width, len(to_goal))
            if other != NOWHERE and to_goal[other] == len(way) - 1 - at:
                way[at] = other
    return way


@unchecked_rule
def _cell_to_close(walls: Array, width: int, way: Array, from_start: Array, to_goal: Array) -> int:
    """A cell of the way that can be walked round: the middlemost that all shortest ways use, or the last."""
    length, off_way, flooded = len(way) - 1, -1, -2
    place, stack = np.empty(len(walls), np.int64), np.empty(len(walls), np.int64)
    rivals = np.zeros(len(way), np.int64)
    for cell in range(len(walls)):
        place[cell] = off_way
        if from_start[cell] != NOWHERE and from_start[cell] + to_goal[cell] == length:
            rivals[from_start[cell]] += 1
    for at in range(len(way)):
        place[way[at]] = at
    # `rejoined` is the furthest place on the way that a side path from an earlier place comes back to.
    rejoined, last, best = 0, 0, 0
    for at in range(length):
        if rejoined > at:
            last = at
            if rivals[at] == 1 and abs(2 * at - length) < abs(2 * best - length):
                best = at
        stack[0], size = way[at], 1
        while size:
            size -= 1
            cell = stack[size]
            for direction in range(4):
                other = beside(cell, direction, width, len(walls))
                if other != NOWHERE and not walls[other]:
                    rejoined = max(rejoined, place[other])
                    if place[other] == off_way:
                        place[other], stack[size] = flooded, other
                        size += 1
    return int(way[best if best else last]) if last else NOWHERE


@kernel("maze")
def walled_off(walls: Array, width: int, start: int, goal: int) -> tuple[Array, bool]:
    """The walls with the shortest way closed where the goal stays in reach, and whether it is further now."""
    closed, shortest = walls.copy(), NOWHERE
    for _ in range(_MOST_CLOSED):
        to_goal = search(closed, width, goal)[0]
        if NOWHERE != shortest < to_goal[start]:
            return closed, True
        shortest, way = to_goal[start], shortest_way(to_goal, width, start)
        cell = _cell_to_close(closed, width, way, search(closed, width, start)[0], to_goal)
        if cell == NOWHERE:
            break
        closed[cell] = True
    return closed, False
