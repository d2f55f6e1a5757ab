"""Sampling an episode: first the start, then a goal that the start does not meet."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import SettingError
from ..core.jit.compiler import unchecked_rule
from ..core.rng import Stream
from .goals import PLACE, SHAPE
from .state import (
    BLOCK_COUNT,
    FIRST_BLOCK,
    GRIPPER,
    HELD,
    NOTHING,
    TARGET_COUNT,
    TASK,
    X,
    Y,
    add_target_cell,
    block_at,
    board_of,
)

FEW_BLOCKS = 8
GOAL_TRIES = 64
START_TRIES = 100_000


class Setup(NamedTuple):
    tasks: Array
    """The tasks to sample from."""
    shapes: Array
    """[shapes, cells, 2], to sample the target of `shape` from. With no shapes, any cells are drawn."""
    start: Array
    """The pinned slots from GRIPPER to the last block, or none."""
    target: Array
    """The pinned cells, or none."""


@unchecked_rule
def _clear_target(state: Array) -> None:
    for slot in range(FIRST_BLOCK + state[BLOCK_COUNT], len(state)):
        state[slot, X] = state[slot, Y] = 0
    state[TARGET_COUNT] = 0


@unchecked_rule
def _add_target(state: Array, cells: Array) -> None:
    for cell in range(len(cells)):
        add_target_cell(state, cells[cell, X], cells[cell, Y])


@unchecked_rule
def _sample_board(state: Array, rng: Stream) -> None:
    board = board_of(state)
    state[GRIPPER, X], state[GRIPPER, Y] = rng.integers(board.width), rng.integers(board.height)
    state[HELD] = NOTHING
    # For a few blocks, looking through them is quicker than making a map of the cells.
    taken = np.zeros((board.height, board.width), np.bool_) if len(board.blocks) > FEW_BLOCKS else None
    placed = 0
    while placed < len(board.blocks):
        x, y = rng.integers(board.width), rng.integers(board.height)
        is_free = True
        if taken is None:
            for block in range(placed):
                is_free &= (board.blocks[block, X] != x) | (board.blocks[block, Y] != y)
        else:
            is_free, taken[y, x] = not taken[y, x], True
        board.blocks[placed, X], board.blocks[placed, Y] = x, y
        placed += is_free


@unchecked_rule
def sample_target(task: int, state: Array, rng: Stream, shapes: Array) -> None:
    """For the published tasks."""
    board = board_of(state)
    cells = 1 if task == PLACE else 0
    if task == SHAPE and len(shapes):
        _add_target(state, shapes[rng.integers(len(shapes))])
    elif task == SHAPE:
        cells = shapes.shape[1]
    while state[TARGET_COUNT] < cells:
        x, y = rng.integers(board.width), rng.integers(board.height)
        if task == SHAPE or block_at(board, x, y) == NOTHING:
            add_target_cell(state, x, y)


def make_start(holds: Callable[[Array], bool], draw: Callable[..., None]) -> Callable[..., None]:
    """The rule that starts an episode, given the rules that judge a state and that sample a target."""

    @unchecked_rule
    def sample_unmet_goal(state: Array, rng: Stream, setup: Setup) -> bool:
        for _ in range(GOAL_TRIES):
            _clear_target(state)
            state[TASK] = setup.tasks[rng.integers(len(setup.tasks))]
            if len(setup.target):
                _add_target(state, setup.target)
            else:
                draw(state[TASK], state, rng, setup.shapes)
            if not holds(state):
                return True
        return False

    @unchecked_rule
    def start(state: Array, rng: Stream, setup: Any) -> None:
        for slot in range(len(setup.start)):
            state[GRIPPER + slot, X], state[GRIPPER + slot, Y] = setup.start[slot, X], setup.start[slot, Y]
        for _ in range(START_TRIES):
            if not len(setup.start):
                _sample_board(state, rng)
            # A pinned episode may be solved already.
            if sample_unmet_goal(state, rng, setup) or len(setup.start) or len(setup.target):
                return
        raise SettingError("the task holds in every start that was drawn, so there is nothing to solve")

    return start
