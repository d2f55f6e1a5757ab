"""What the builder's actions do to a state."""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from .state import FIRST_BLOCK, GRIPPER, HELD, NOTHING, SIZE, X, Y, block_at, board_of

STAY, LEFT, RIGHT, UP, DOWN, TOGGLE = range(6)
ACTION_NAMES = ("stay", "left", "right", "up", "down", "toggle")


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
