"""What the agents see of a state, and the way back from what the architect sees."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from ..core.errors import SettingError
from ..core.jit.compiler import unchecked_rule
from .rules import walk
from .state import (
    BLOCK_COUNT,
    FIRST_BLOCK,
    GRIPPER,
    HELD,
    NOTHING,
    SIZE,
    TASK,
    X,
    Y,
    add_target_cell,
    board_of,
)

GRIPPER_X, GRIPPER_Y, HOLDING, BLOCK_CELLS = range(4)  # the vector view; held flags follow the cells
FLOOR_BLOCKS, EMPTY_GRIPPER, LOADED_GRIPPER = range(3)  # the channels of the tiles view


@unchecked_rule
def _scales(state: Array) -> tuple[float, float]:
    """Doubles are exact enough that products with these round to the same float32 as the quotients."""
    return 1.0 / (state[SIZE, X] - 1), 1.0 / (state[SIZE, Y] - 1)


@unchecked_rule
def write_vector(state: Array, out: Array) -> None:
    blocks, held, (per_x, per_y) = state[BLOCK_COUNT], state[HELD], _scales(state)
    out[GRIPPER_X], out[GRIPPER_Y] = state[GRIPPER, X] * per_x, state[GRIPPER, Y] * per_y
    out[HOLDING] = held != NOTHING
    # Unsigned indices spare the test for a negative one, which is a third of this loop's time.
    for block in range(blocks):
        slot, cell = np.uint64(FIRST_BLOCK + block), BLOCK_CELLS + 2 * block
        out[np.uint64(cell)], out[np.uint64(cell + 1)] = state[slot, X] * per_x, state[slot, Y] * per_y
        out[np.uint64(BLOCK_CELLS + 2 * blocks + block)] = block == held


@unchecked_rule
def walk_in_vector(state: Array, out: Array, action: int) -> None:
    """Walks, and rewrites only what that changes in the scene."""
    held, (per_x, per_y) = state[HELD], _scales(state)
    x, y = walk(state, action)
    carried = np.uint64((held != NOTHING) * (BLOCK_CELLS + 2 * held))  # or else the gripper again
    out[GRIPPER_X] = out[carried] = x * per_x
    out[GRIPPER_Y] = out[carried + np.uint64(1)] = y * per_y


@unchecked_rule
def read_vector(scene: Array, state: Array) -> None:
    board = board_of(state)
    for axis in (X, Y):
        span = state[SIZE, axis] - 1
        state[GRIPPER, axis] = round(scene[GRIPPER_X + axis] * span)
        for block in range(len(board.blocks)):
            board.blocks[block, axis] = round(scene[BLOCK_CELLS + 2 * block + axis] * span)
    for block in range(len(board.blocks)):
        if scene[BLOCK_CELLS + 2 * len(board.blocks) + block]:
            state[HELD] = block


@unchecked_rule
def write_tiles(state: Array, out: Array) -> None:
    board = board_of(state)
    out.ravel()[:] = 0
    for block in range(len(board.blocks)):
        if block != board.held:
            out[board.blocks[block, Y], board.blocks[block, X], FLOOR_BLOCKS] = 1
    out[board.gripper[Y], board.gripper[X], EMPTY_GRIPPER if board.held == NOTHING else LOADED_GRIPPER] = 1


@unchecked_rule
def walk_in_tiles(state: Array, out: Array, action: int) -> None:
    """As `walk_in_vector`."""
    channel = EMPTY_GRIPPER if state[HELD] == NOTHING else LOADED_GRIPPER
    out[state[GRIPPER, Y], state[GRIPPER, X], channel] = 0
    x, y = walk(state, action)
    out[y, x, channel] = 1


@unchecked_rule
def read_tiles(scene: Array, state: Array) -> None:
    """Tiles do not tell blocks apart, so they are numbered row by row."""
    board, found = board_of(state), 0
    for y in range(board.height):
        for x in range(board.width):
            if scene[y, x, EMPTY_GRIPPER] or scene[y, x, LOADED_GRIPPER]:
                state[GRIPPER, X], state[GRIPPER, Y] = x, y
            for channel in (FLOOR_BLOCKS, LOADED_GRIPPER):
                if scene[y, x, channel]:
                    if found < len(board.blocks):
                        board.blocks[found, X], board.blocks[found, Y] = x, y
                    if channel == LOADED_GRIPPER:
                        state[HELD] = found
                    found += 1
    if found != len(board.blocks):
        raise SettingError("the scene does not show this world's number of blocks")


@unchecked_rule
def write_goal(state: Array, out: Array) -> None:
    board = board_of(state)
    mask = len(out) - board.width * board.height
    out[state[TASK]] = 1
    for cell in range(len(board.target)):
        out[mask + board.target[cell, Y] * board.width + board.target[cell, X]] = 1


@unchecked_rule
def read_goal(goal: Array, state: Array) -> None:
    width = state[SIZE, X]
    mask = len(goal) - width * state[SIZE, Y]
    for entry in range(len(goal)):
        if goal[entry] and entry < mask:
            state[TASK] = entry
        elif goal[entry]:
            add_target_cell(state, (entry - mask) % width, (entry - mask) // width)


def holding(view: str, scenes: Array) -> Array:
    flags = scenes[..., LOADED_GRIPPER] if view == "tiles" else scenes[:, HOLDING]
    return np.asarray(flags.reshape(len(scenes), -1).any(axis=1))


VIEWS: dict[str, tuple[Callable[[Array, Array], None], Callable[[Array, Array], None]]] = {
    "vector": (write_vector, read_vector),
    "tiles": (write_tiles, read_tiles),
}
WALKS = {"vector": walk_in_vector, "tiles": walk_in_tiles}
