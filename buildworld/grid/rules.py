"""The grid's state, and what the builder's actions do to it.

A state is int32 [slots, 2]: four header slots, a cell for each block, then room for the target's cells.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule

STAY, LEFT, RIGHT, UP, DOWN, TOGGLE = range(6)
ACTION_NAMES = ("stay", "left", "right", "up", "down", "toggle")
X, Y = 0, 1
NOTHING = -1

SIZE, GRIPPER, FIRST_BLOCK = 0, 1, 4
BLOCK_COUNT, TARGET_COUNT = (2, 0), (2, 1)
HELD, TASK = (3, 0), (3, 1)


class Board(NamedTuple):
    """A state by name. Cells are `(x, y)`, with `y` growing upwards."""

    width: int
    height: int
    gripper: tuple[int, int]
    held: int
    """The index of the block in the gripper, or -1. That block's cell is the gripper's."""
    blocks: Array
    """[blocks, 2]"""
    target: Array
    """[cells, 2], row by row from the bottom."""


@unchecked_rule
def board_of(state: Array) -> Board:
    # Counts that are known not to be negative make the slices cheaper.
    first_target = FIRST_BLOCK + max(state[BLOCK_COUNT], 0)
    return Board(
        state[SIZE, X],
        state[SIZE, Y],
        (state[GRIPPER, X], state[GRIPPER, Y]),
        state[HELD],
        state[FIRST_BLOCK:first_target],
        state[first_target : first_target + max(state[TARGET_COUNT], 0)],
    )


@unchecked_rule
def block_at(board: Board, x: int, y: int) -> int:
    """The index of the block on the floor of a cell, or -1."""
    found = NOTHING
    for block in range(len(board.blocks)):
        if (board.blocks[block, X] == x) & (board.blocks[block, Y] == y) & (block != board.held):
            found = block
    return found


@unchecked_rule
def move(state: Array, action: int) -> None:
    x = min(max(state[GRIPPER, X] + (action == RIGHT) - (action == LEFT), 0), state[SIZE, X] - 1)
    y = min(max(state[GRIPPER, Y] + (action == UP) - (action == DOWN), 0), state[SIZE, Y] - 1)
    held = state[HELD]
    state[GRIPPER, X], state[GRIPPER, Y] = x, y
    # With nothing held this is the gripper again, which spares a branch that cannot be predicted.
    carried = np.uint64(GRIPPER + (held != NOTHING) * (FIRST_BLOCK + held - GRIPPER))
    state[carried, X], state[carried, Y] = x, y
    if action == TOGGLE:
        below = block_at(board_of(state), x, y)
        # An empty gripper takes what is below it, and a loaded one lets go over nothing.
        if held == NOTHING or below == NOTHING:
            state[HELD] = below
