"""Generating a maze. Its rooms are the cells of odd row and column, with a door or wall between each two."""

import numpy as np

from ...core.arrays import Array
from ...core.jit.compiler import kernel, unchecked_rule
from ...core.rng import Stream
from ..state import FLOOR, NOWHERE, WALL, offset
from .routes import bfs, mark_closing

_BRANCHING = 0.2  # the probability that the tree grows from any earlier room, and not from the latest


@unchecked_rule
def _growing_tree(height: int, width: int, rng: Stream) -> Array:
    """A perfect maze: one with a single way between any two rooms."""
    walls, growing = np.empty(height * width, np.uint8), np.empty(height * width // 4 + 1, np.int64)
    for cell in range(len(walls)):
        walls[cell] = WALL
    growing[0], size = _any_room(height, width, rng), 1
    walls[growing[0]] = FLOOR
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
            walls[room + door] = walls[room + 2 * door] = FLOOR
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
def _far_room(distances: Array, order: Array, rng: Stream) -> int:
    """A room that is at least half as far from the start as the furthest cell."""
    while True:
        cell = order[int(rng.random() * len(order))]
        if distances[cell] % 2 == 0 and 2 * distances[cell] >= distances[order[-1]]:
            return int(cell)


@unchecked_rule
def _middle_door(from_start: Array, to_goal: Array, length: int) -> int:
    door = 0
    while from_start[door] != (length // 2 - 1) | 1 or from_start[door] + to_goal[door] != length:
        door += 1
    return door


@unchecked_rule
def _longest_detour(walls: Array, height: int, width: int, from_start: Array, to_goal: Array) -> int:
    """The wall between two rooms that would give the longest way, if it were open."""
    best, longest = 0, NOWHERE
    for cell in range(len(walls)):
        across = _across(cell, height, width) if walls[cell] else 0
        for sign in range(-1, 2, 2):
            before, after = from_start[cell - sign * across], to_goal[cell + sign * across]
            if before != NOWHERE and after != NOWHERE and before + after > longest:
                best, longest = cell, before + after
    return best


@kernel("maze")
def generate_maze(height: int, width: int, loops: float, rng: Stream) -> tuple[Array, int, int]:
    """The marks of a maze, its start and its goal. Walling its CLOSING cells leaves a longer way."""
    while True:
        walls = _growing_tree(height, width, rng)
        for cell in range(len(walls)):
            if walls[cell] and _across(cell, height, width) and rng.random() < loops:
                walls[cell] = FLOOR
        start = _any_room(height, width, rng)
        goal = _far_room(*bfs(walls, width, start), rng)
        for _ in range(2):
            (from_start, order), to_goal = bfs(walls, width, start), bfs(walls, width, goal)[0]
            if mark_closing(walls, width, from_start, order, to_goal):
                return walls, start, goal
            # No way is longer. With one door shut, some other wall between rooms can be opened to make one.
            door = _middle_door(from_start, to_goal, to_goal[start])
            walls[door] = WALL
            from_start, to_goal = bfs(walls, width, start)[0], bfs(walls, width, goal)[0]
            walls[_longest_detour(walls, height, width, from_start, to_goal) or door] = walls[door] = FLOOR
