"""The 35 goals. Each is one of nine arrangements, with a choice of which cube takes which place."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.checks import sequence, whole_number
from ..core.errors import SettingError
from .predicates import COUNT, achieved_in, bits_of
from .rules import CUBES, HALF, HELD, NOTHING, SIDE, SLOTS

SNUG, LOOSE, FAR = 0.06, 0.082, 0.13
"""Distances across the table. A cube that is SNUG to a stack is close to its top, and a LOOSE one is not."""

ON, BESIDE, ACROSS, BESIDE_BOTH, AWAY = range(5)


class Recipe(NamedTuple):
    """How to build a class of goals. The first cube stays on the table, and the others are put in turn."""

    second: int
    """Its relation to the first."""
    third: int
    """ON the second, BESIDE the first, or its relation to both."""
    places: tuple[tuple[float, float, int], ...]
    """An example: x, y and the number of cubes below, for the second and the third."""
    orders: tuple[str, ...]
    """The first, second and third cube of each goal, in the order of GOALS."""


_STACKS = ("120", "210", "021", "201", "012", "102")
RECIPES = {
    "apart": Recipe(AWAY, AWAY, ((FAR, 0, 0), (-FAR, 0, 0)), ("012",)),
    "close_1": Recipe(BESIDE, AWAY, ((SNUG, 0, 0), (-FAR, 0, 0)), ("120", "021", "012")),
    "close_2": Recipe(BESIDE, BESIDE, ((SNUG, 0, 0), (-SNUG, 0, 0)), ("201", "102", "012")),
    "close_3": Recipe(BESIDE, BESIDE_BOTH, ((SNUG, 0, 0), (SNUG / 2, SNUG, 0)), ("012",)),
    "stack_2": Recipe(ON, AWAY, ((0, 0, 1), (FAR, 0, 0)), _STACKS),
    "stack_2_base_close": Recipe(ON, BESIDE, ((0, 0, 1), (LOOSE, 0, 0)), _STACKS),
    "stack_2_all_close": Recipe(ON, BESIDE_BOTH, ((0, 0, 1), (SNUG, 0, 0)), _STACKS),
    "pyramid": Recipe(BESIDE, ACROSS, ((SNUG, 0, 0), (SNUG / 2, 0, 1)), ("021", "120", "012")),
    "stack_3": Recipe(ON, ON, ((0, 0, 1), (0, 0, 2)), ("021", "120", "012", "210", "201", "102")),
}
GOAL_CLASSES = tuple(name for name, recipe in RECIPES.items() for _ in recipe.orders)
ORDERS = tuple(tuple(map(int, order)) for recipe in RECIPES.values() for order in recipe.orders)


def _example(index: int) -> Array:
    """A state that shows a goal, at the centre of the table."""
    state = np.zeros((SLOTS, 3), np.float32)
    places = np.array([(0, 0, 0), *RECIPES[GOAL_CLASSES[index]].places]) * (1, 1, SIDE)
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    state[list(ORDERS[index])] = places - (*middle[:2], -HALF)
    state[HELD] = NOTHING
    return state


GOAL_BITS = np.array([achieved_in(_example(index)) for index in range(len(GOAL_CLASSES))])
GOALS = (GOAL_BITS[:, None] >> np.arange(COUNT) & 1).astype(np.float32)
"""[35, 9]"""
GOALS.flags.writeable = False


def goal_index(goal: Any) -> int:
    """The row of GOALS for a goal that is given as its index or as its nine predicates."""
    if not isinstance(goal, list | tuple) and np.ndim(goal) == 0:
        return whole_number("goal", goal, 0, len(GOALS) - 1)
    predicates = sequence("goal", goal, f"an index or {COUNT} predicates", COUNT)
    if all(np.isscalar(each) and each in (0, 1) for each in predicates):
        for index in np.flatnonzero(bits_of("goal", predicates) == GOAL_BITS):
            return int(index)
    raise SettingError(f"goal {predicates} is not one of the {len(GOALS)} rows of buildworld.stacking.GOALS")


def arrangement(goal: Any) -> Array:
    """The cubes' centres [3, 3] in one scene that meets a goal exactly."""
    return _example(goal_index(goal))[:CUBES]
