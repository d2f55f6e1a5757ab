"""The grid's state.

A state is int32 [slots, 2]: four header slots, a cell for each block, then room for the target's cells.
"""

from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from ..core.arrays import Array
from ..core.errors import SettingError
from ..core.jit.compiler import unchecked_rule

X, Y = 0, 1
NOTHING = -1

SIZE, GRIPPER, FIRST_BLOCK = 0, 1, 4
BLOCK_COUNT, TARGET_COUNT = (2, 0), (2, 1)
HELD, TASK = (3, 0), (3, 1)


def state_space(size: tuple[int, int], blocks: int, max_cells: int, tasks: int) -> Box:
    low = np.zeros((FIRST_BLOCK + blocks + max_cells, 2), np.int32)
    high = low + np.array(size, np.int32) - 1
    low[SIZE] = high[SIZE] = size
    low[BLOCK_COUNT] = high[BLOCK_COUNT] = blocks
    low[HELD], high[HELD] = NOTHING, blocks - 1
    high[TARGET_COUNT], high[TASK] = max_cells, tasks - 1
    return Box(low, high, dtype=np.int32)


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
def add_target_cell(state: Array, x: int, y: int) -> None:
    """Keeps the cells in the order of the goal's mask, so that equal goals are equal states."""
    board = board_of(state)
    if not (0 <= x < board.width and 0 <= y < board.height):
        raise SettingError("a task's draw function returned a cell outside the grid")
    first = FIRST_BLOCK + state[BLOCK_COUNT]
    end = at = first + state[TARGET_COUNT]
    while at > first and (state[at - 1, Y], state[at - 1, X]) >= (y, x):
        at -= 1
    if at < end and state[at, X] == x and state[at, Y] == y:
        return
    if end == len(state):
        raise SettingError("a target has more cells than there is room for: raise the task's max_cells")
    for slot in range(end, at, -1):
        state[slot, X], state[slot, Y] = state[slot - 1, X], state[slot - 1, Y]
    state[at, X], state[at, Y] = x, y
    state[TARGET_COUNT] += 1
