"""Drawing a maze. Its rooms are the cells of odd row and column, with a door or a wall between each two."""

import numpy as np

from ..core.arrays import Array
from ..core.compiler import kernel, unchecked_rule
from ..core.streams import Stream
from .routes import search, shortest_way, walled_off
from .rules import CLOSING, FLOOR, NOWHERE, WALL, offset

_BRANCHING = 0.2  # the chance that digging goes on from any earlier room, and not from the latest


@unchecked_rule
def _dig(height: int, width: int, rng: Stream) -> Array:
    """A maze with one way between any two rooms, by the growing-tree method."""
    walls, growing = np.empty(height * width, np.bool_), np.empty(height * width // 4 + 1, np.int64)
    for cell in range(len(walls)):
        walls[cell] = True
    growing[0], size = _any_room(height, width, rng), 1
    walls[growing[0]] = False
    while size:
        at = int(rng.random() * size) if rng.random() < _BRANCHING else size - 1
        room, door, choices = growing[at], 0, 0
        for direction in range(4):
            south, east = offset(direction)
            row, column = room // width + 2 * south, room % width + 2 * east
            if 0 < row < height - 1 and 0 < column < width - 1 and walls[row * width + column]:
                choices += 1
                if rng.random() * choices < 1:
                    door = south * width + east
        if choices:
            walls[room + door] = walls[room + 2 * door] = False
            growing[size] = room + 2 * door
            size += 1
        else:
            size -= 1
            growing[at] = growing[size]
    return walls


@unchecked_rule
def _any_room(height: int, width: int, rng: Stream) -> int:
    row, column = int(rng.random() * ((height - 1) // 2)), int(rng.random() * ((width - 1) // 2))
    return (2 * row + 1) * width + 2 * column + 1


@unchecked_rule
def _across(cell: int, height: int, width: int) -> int:
    """For a cell between two rooms, the change of index that leads to one of them. For any other, 0."""
    row, column = cell // width, cell % width
    if (row + column) % 2 == 0 or not (
        0 < row < height - 2 + row % 2 and 0 < column < width - 2 + column % 2
    ):
        return 0
    return 1 if row % 2 else width


@unchecked_rule
def _far_room(walls: Array, width: int, start: int, rng: Stream) -> int:
    """A room that is at least half as far from the start as the furthest cell."""
    distances, order = search(walls, width, start)
    while True:
        cell = order[int(rng.random() * len(order))]
        if distances[cell] % 2 == 0 and 2 * distances[cell] >= distances[order[-1]]:
            return int(cell)


@unchecked_rule
def _open_detour(walls: Array, height: int, width: int, start: int, goal: int) -> None:
    """Open the wall that gives the longest way round the middle door of the shortest."""
    way = shortest_way(search(walls, width, goal)[0], width, start)
    door = way[(len(way) // 2 - 1) | 1]
    walls[door] = True
    from_start, to_goal = search(walls, width, start)[0], search(walls, width, goal)[0]
    walls[door] = False
    best, longest = door, NOWHERE
    for cell in range(len(walls)):
        across = _across(cell, height, width) if walls[cell] else 0
        for sign in range(-1, 2, 2):
            before, after = from_start[cell - sign * across], to_goal[cell + sign * across]
            if before != NOWHERE and after != NOWHERE and before + after > longest:
                best, longest = cell, before + after
    walls[best] = False


@kernel("maze")
def generated(height: int, width: int, loops: float, rng: Stream) -> tuple[Array, int, int]:
    """The marks of a maze, its start and its goal. Walling its CLOSING cells leaves a longer way."""
    while True:
        walls = _dig(height, width, rng)
        for cell in range(len(walls)):
            if walls[cell] and _across(cell, height, width) and rng.random() < loops:
                walls[cell] = False
        start = _any_room(height, width, rng)
        goal = _far_room(walls, width, start, rng)
        for _ in range(2):
            closed, is_longer = walled_off(walls, width, start, goal)
            if is_longer:
                marks = np.empty(len(walls), np.uint8)
                for cell in range(len(walls)):
                    marks[cell] = WALL if walls[cell] else CLOSING if closed[cell] else FLOOR
                return marks, start, goal
            _open_detour(walls, height, width, start, goal)
