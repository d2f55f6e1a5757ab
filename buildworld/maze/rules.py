"""The state of a maze, and how a walker moves in it. All of it is whole numbers, so it is exact anywhere.

A state is int32: the entries below, then one tile for each cell, row by row.
"""

import math

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule

HEIGHT, WIDTH, STRIDE, ROW, COLUMN, HEADING, BUMPED, ATE, PHASE, START, GOAL, TILES = range(12)

ACTION_NAMES = ("forward", "backward", "turn left", "turn right")
FORWARD, BACKWARD, LEFT, RIGHT = range(4)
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
_STEPS = np.rint(STEP * SINES).astype(np.int64)


@unchecked_rule
def content(state: Array, row: int, column: int) -> int:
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
def _is_wall(state: Array, axis: int, along: int, across: int) -> bool:
    row, column = (along, across) if axis == ROW else (across, along)
    return content(state, row, column) == WALL


@unchecked_rule
def _advance(state: Array, axis: int, length: int) -> bool:
    """Go along one axis as far as the walls allow. Says whether only a corner was in the way."""
    here, across = state[axis] // CELL, state[ROW + COLUMN - axis]
    state[axis] += length
    ahead = (state[axis] + RADIUS - 1 if length > 0 else state[axis] - RADIUS) // CELL
    low, high = (across - RADIUS) // CELL, (across + RADIUS - 1) // CELL
    if ahead == here or not (_is_wall(state, axis, ahead, low) or _is_wall(state, axis, ahead, high)):
        return False
    state[axis] = here * CELL + (CELL - RADIUS if length > 0 else RADIUS)
    return not _is_wall(state, axis, ahead, across // CELL)


@unchecked_rule
def _step(state: Array, heading: int) -> None:
    """One axis at a time, so that the walker slides along a wall."""
    south, east = -_STEPS[(heading + QUARTER) % HEADINGS], _STEPS[heading]
    main, side = (ROW, COLUMN) if abs(south) >= abs(east) else (COLUMN, ROW)
    length, drift = (south, east) if main == ROW else (east, south)
    before, first = state[main] // CELL, state[side] // CELL * CELL
    position = state[main]
    if _advance(state, main, length):
        # The step goes round the corner, or a child would be stuck on every door frame.
        state[main] = position
        drift = min(max(first + CELL // 2 - state[side], -abs(length)), abs(length))
    if state[main] // CELL != before:
        # One new cell a move, so that a path never goes diagonally.
        drift = min(max(state[side] + drift, first), first + CELL - 1) - state[side]
    if drift:
        _advance(state, side, drift)


@unchecked_rule
def _hop(state: Array, heading: int) -> None:
    south, east = offset(heading // QUARTER)
    if content(state, state[ROW] // CELL + south, state[COLUMN] // CELL + east) != WALL:
        state[ROW] += south * CELL
        state[COLUMN] += east * CELL


@unchecked_rule
def walk(state: Array, action: int) -> None:
    row, column, by_cells = state[ROW], state[COLUMN], state[STRIDE] == CELL
    if action >= LEFT:
        turn = QUARTER if by_cells else 1
        state[HEADING] = (state[HEADING] + (turn if action == RIGHT else -turn)) % HEADINGS
    else:
        heading = (state[HEADING] + (2 * QUARTER if action == BACKWARD else 0)) % HEADINGS
        if by_cells:
            _hop(state, heading)
        else:
            _step(state, heading)
    state[BUMPED] = action < LEFT and state[ROW] == row and state[COLUMN] == column


@unchecked_rule
def explore(state: Array, action: int) -> None:
    """Walk, eat the apple of a new cell, and leave a track for the map."""
    left = walker_cell(state)
    walk(state, action)
    cell = walker_cell(state)
    if cell != left:
        state[TILES + min(cell, left)] |= CROSSED_SOUTH if abs(cell - left) == state[WIDTH] else CROSSED_EAST
    state[ATE] = state[TILES + cell] & TWO_BITS == APPLE
    state[TILES + cell] -= APPLE * state[ATE]
