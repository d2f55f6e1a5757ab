"""The maze's state. All of it is whole numbers, so it is exact on any machine.

A state is int32: the entries below, then one tile for each cell, row by row.
"""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule

HEIGHT, WIDTH, STRIDE = 0, 1, 2  # constants: the size in cells, and a move's length, which is CELL or STEP
ROW, COLUMN, HEADING = 3, 4, 5  # the walker's pose
BUMPED, ATE = 6, 7  # whether the last move was stopped by a wall, and whether it ate an apple
PHASE, START, GOAL = 8, 9, 10  # an index of PHASES, and of two tiles
TILES = 11

PHASES = ("free", "goal", "blocked")
FREE, SEEKING, BLOCKED = range(3)
NOWHERE = -1

# A tile, from its lowest bits: what is there now (2), the layout's mark (2), whether the walker has crossed
# its east and its south edge (1 each), the oracle's direction (2), and the oracle's moves from the next cell.
FLOOR, WALL, APPLE, GUMMY = range(4)
CLOSING = 3  # the mark of an X, in place of a gummy
TWO_BITS = 3
MARK_SHIFT, DIRECTION_SHIFT, MOVES_SHIFT = 2, 6, 8
CROSSED_EAST, CROSSED_SOUTH = 16, 32

CELL, STEP = 1000, 200  # the units of ROW and COLUMN
RADIUS = 300  # the walker is a square, and this is half its side
NORTH, EAST, SOUTH, WEST = range(4)
HEADINGS, QUARTER = 24, 6  # clockwise from north, which is up
SINES = np.array([round(math.sin(2 * math.pi * heading / HEADINGS), 6) for heading in range(HEADINGS)])


def state_space(width: int, height: int, stride: int, guided: bool) -> Box:
    low = np.zeros(TILES + width * height, np.int32)
    high = np.full_like(low, np.iinfo(np.int32).max)
    bounds = {
        HEIGHT: (height, height),
        WIDTH: (width, width),
        STRIDE: (stride, stride),
        ROW: (RADIUS, height * CELL - RADIUS),
        COLUMN: (RADIUS, width * CELL - RADIUS),
        HEADING: (0, HEADINGS - 1),
        BUMPED: (0, 1),
        ATE: (0, not guided),
        PHASE: (SEEKING, SEEKING) if guided else (0, len(PHASES) - 1),
        START: (0, width * height - 1),
        GOAL: (NOWHERE, width * height - 1),
    }
    for entry, (least, most) in bounds.items():
        low[entry], high[entry] = least, most
    return Box(low, high, dtype=np.int32)


def is_state(state: Any) -> bool:
    if not isinstance(state, np.ndarray) or state.dtype != np.int32 or state.ndim != 1 or len(state) <= TILES:
        return False
    head = state[:TILES].tolist()
    cells = len(state) - TILES
    ends = {ROW: head[HEIGHT] * CELL, COLUMN: head[WIDTH] * CELL, HEADING: HEADINGS, PHASE: len(PHASES)}
    inside = all(0 <= head[entry] < end for entry, end in (ends | {START: cells}).items())
    return inside and head[HEIGHT] * head[WIDTH] == cells and -1 <= head[GOAL] < cells


@unchecked_rule
def content(state: Array, row: int, column: int) -> int:
    """FLOOR, WALL, APPLE or GUMMY. Outside the map is WALL."""
    if 0 <= row < state[HEIGHT] and 0 <= column < state[WIDTH]:
        return int(state[np.uint64(TILES + row * state[WIDTH] + column)] & TWO_BITS)
    return WALL


@unchecked_rule
def walker_cell(state: Array) -> int:
    return int(state[ROW] // CELL * state[WIDTH] + state[COLUMN] // CELL)


@unchecked_rule
def offset(direction: int) -> tuple[int, int]:
    """The change of row and column in a direction of the compass."""
    return int(direction == SOUTH) - (direction == NORTH), int(direction == EAST) - (direction == WEST)


@unchecked_rule
def set_plain_tile(state: Array, cell: int, is_wall: bool) -> None:
    state[TILES + cell] = WALL | WALL << MARK_SHIFT if is_wall else FLOOR


@unchecked_rule
def walls_of(state: Array) -> Array:
    walls = np.empty(len(state) - TILES, np.uint8)
    for cell in range(len(walls)):
        walls[cell] = state[TILES + cell] & TWO_BITS == WALL
    return walls
