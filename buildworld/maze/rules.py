"""What the builder's actions do to a state: how the walker moves."""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from .state import (
    APPLE,
    ATE,
    BUMPED,
    CELL,
    COLUMN,
    CROSSED_EAST,
    CROSSED_SOUTH,
    HEADING,
    HEADINGS,
    QUARTER,
    RADIUS,
    ROW,
    SINES,
    STEP,
    STRIDE,
    TILES,
    TWO_BITS,
    WALL,
    WIDTH,
    content,
    offset,
    walker_cell,
)

ACTION_NAMES = ("forward", "backward", "turn left", "turn right")
FORWARD, BACKWARD, LEFT, RIGHT = range(4)
_STEPS = np.rint(STEP * SINES).astype(np.int64)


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
def walk_and_eat(state: Array, action: int) -> None:
    """Walk, eat the apple of a new cell, and leave a track for the map."""
    before = walker_cell(state)
    walk(state, action)
    cell = walker_cell(state)
    if cell != before:
        crossed = CROSSED_SOUTH if abs(cell - before) == state[WIDTH] else CROSSED_EAST
        state[TILES + min(cell, before)] |= crossed
    state[ATE] = state[TILES + cell] & TWO_BITS == APPLE
    state[TILES + cell] -= APPLE * state[ATE]
