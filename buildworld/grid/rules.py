"""What the builder's actions do to a state."""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from .state import FIRST_BLOCK, GRIPPER, HELD, NOTHING, SIZE, X, Y, block_at, board_of

STAY, LEFT, RIGHT, UP, DOWN, TOGGLE = range(6)
ACTION_NAMES = ("stay", "left", "right", "up", "down", "toggle")
STEPS = np.array([(0, 0), (-1, 0), (1, 0), (0, 1), (0, -1), (0, 0)], np.int32)
"""How far each action takes the gripper."""


@unchecked_rule
def walk(state: Array, action: int) -> tuple[int, int]:
    """Moves the gripper, with any block that it holds, and gives its new cell."""
    x = min(max(state[GRIPPER, X] + STEPS[np.uint64(action), X], 0), state[SIZE, X] - 1)
    y = min(max(state[GRIPPER, Y] + STEPS[np.uint64(action), Y], 0), state[SIZE, Y] - 1)
    held = state[HELD]
    state[GRIPPER, X], state[GRIPPER, Y] = x, y
    # With nothing held this is the gripper again, which spares a branch that cannot be predicted.
    carried = np.uint64(GRIPPER + (held != NOTHING) * (FIRST_BLOCK + held - GRIPPER))
    state[carried, X], state[carried, Y] = x, y
    return x, y


@unchecked_rule
def move(state: Array, action: int) -> None:
    x, y = walk(state, action)
    if action == TOGGLE:
        below = block_at(board_of(state), x, y)
        # An empty gripper takes what is below it, and a loaded one lets go over nothing.
        if state[HELD] == NOTHING or below == NOTHING:
            state[HELD] = below
