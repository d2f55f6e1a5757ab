"""When the goal is met, and what a move earns."""

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from .state import ATE, FREE, GOAL, PHASE, walker_cell

GUMMY_REWARD, APPLE_REWARD = 1.0, 0.1


@unchecked_rule
def holds(state: Array) -> bool:
    return bool(state[PHASE] != FREE and walker_cell(state) == state[GOAL])


@unchecked_rule
def reward(state: Array) -> float:
    return GUMMY_REWARD if holds(state) else APPLE_REWARD * float(state[ATE])
