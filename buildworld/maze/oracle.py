"""Moves-to-go. A plan is written into the tiles once, so that each later estimate is a look-up."""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import kernel, unchecked_rule
from .goals import holds
from .layouts.routes import beside, bfs
from .state import (
    CELL,
    COLUMN,
    DIRECTION_SHIFT,
    EAST,
    FREE,
    GOAL,
    HEADING,
    HEADINGS,
    MOVES_SHIFT,
    NORTH,
    NOWHERE,
    PHASE,
    QUARTER,
    ROW,
    SOUTH,
    STEP,
    STRIDE,
    TILES,
    TWO_BITS,
    WIDTH,
    walker_cell,
    walls_of,
)

# A little over one move each. They break ties, so the oracle walks down the middle and faces where it goes.
_TURN, _CENTRING = 1.0625, 1.125
_CORNER = 9  # moves, at the most: six turns, and finding the middle of the new corridor
_FIRST_CELL = 24  # moves, at the most: turning round, leaving the cell, and the one that a late message loses


@unchecked_rule
def _costs(stride: int) -> tuple[int, int]:
    """The moves that cross a cell, and those that a corner adds."""
    return (1, 1) if stride == CELL else (CELL // STEP, _CORNER)


def most_moves(stride: int, cells: int, corners: int) -> int:
    """What the oracle needs at the most, for a way of this length."""
    crossing, corner = _costs(stride)
    return cells * crossing + corners * corner + (5 if stride == CELL else _FIRST_CELL)


@kernel("maze")
def plan(state: Array) -> None:
    """Give each cell the direction of a shortest way to the goal: of several, one with few corners."""
    width, (crossing, corner) = np.int64(state[WIDTH]), _costs(state[STRIDE])
    distances, order = bfs(walls_of(state), int(width), int(np.int64(state[GOAL])))
    for cell in order[1:]:
        best, fewest = 0, NOWHERE
        for direction in range(4):
            other = beside(cell, direction, int(width), len(distances))
            if other != NOWHERE and distances[other] == distances[cell] - 1:
                tile = state[TILES + other]
                turns = (tile >> DIRECTION_SHIFT) & TWO_BITS != direction
                moves = (tile >> MOVES_SHIFT) + crossing + turns * corner if distances[other] else 0
                if fewest == NOWHERE or moves < fewest:
                    best, fewest = direction, moves
        state[TILES + cell] |= best << DIRECTION_SHIFT | fewest << MOVES_SHIFT


@unchecked_rule
def planned_direction(state: Array, cell: int) -> int:
    return int((state[TILES + cell] >> DIRECTION_SHIFT) & TWO_BITS)


@unchecked_rule
def moves_to_go(state: Array) -> float:
    """Those that leave this cell the planned way, and the plan's from there."""
    if state[PHASE] == FREE or holds(state):
        return 1.0 if state[PHASE] == FREE else 0.0
    cell = walker_cell(state)
    direction, later = planned_direction(state, cell), int(state[TILES + cell] >> MOVES_SHIFT)
    turns = abs(state[HEADING] - direction * QUARTER)
    turns = min(turns, HEADINGS - turns)
    if state[STRIDE] == CELL:
        return float(later + 1 + _TURN * (turns // QUARTER))
    axis = ROW if direction in (NORTH, SOUTH) else COLUMN
    along, across = state[axis] % CELL, state[ROW + COLUMN - axis] % CELL
    steps = (CELL - 1 - along if direction in (EAST, SOUTH) else along) // STEP + 1
    centring = (abs(across - CELL // 2) + STEP // 2 - 1) // STEP
    return float(later + steps + _TURN * turns + _CENTRING * centring)
