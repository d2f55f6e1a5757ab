"""The nine predicates, the reward, and the 35 goals.

A set of predicates is a bit mask here. So the same lines judge one state in compiled code and a replay buffer
in NumPy. A goal is one of nine arrangements, with a choice of which cube takes which place.
"""

from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.checks import one_of, sequence, whole_number
from ..core.errors import SettingError
from ..core.jit.compiler import unchecked_rule
from .state import CUBES, EXACT, FIRST_GOAL, HALF, HELD, NOTHING, SIDE, SLOTS, SPARSE, X, Y, Z

CLOSE = 0.09
"""Between centres."""
ABOVE_ACROSS, ABOVE_LEAST, ABOVE_MOST = 0.05, 0.03, 0.06
MATCHES, REWARDS = ("required", "exact"), ("cubes", "sparse")

CLOSE_PAIRS, ABOVE_PAIRS = tuple(combinations(range(CUBES), 2)), tuple(permutations(range(CUBES), 2))
PREDICATES = (*(f"close_{i}{j}" for i, j in CLOSE_PAIRS), *(f"above_{i}{j}" for i, j in ABOVE_PAIRS))
PREDICATE_COUNT = len(PREDICATES)
_ALL = 2**PREDICATE_COUNT - 1
_ABOUT_CUBE = tuple(
    sum(1 << bit for bit, pair in enumerate(CLOSE_PAIRS + ABOVE_PAIRS) if cube in pair)
    for cube in range(CUBES)
)


@unchecked_rule
def _across_squared(state: Array, one: int, other: int) -> float:
    x, y = state[one, X] - state[other, X], state[one, Y] - state[other, Y]
    return float(x * x + y * y)


@unchecked_rule
def close(state: Array, one: int, other: int) -> bool:
    rise = state[one, Z] - state[other, Z]
    return bool(_across_squared(state, one, other) + rise * rise < CLOSE * CLOSE)


@unchecked_rule
def above(state: Array, upper: int, lower: int) -> bool:
    rise = state[upper, Z] - state[lower, Z]
    in_line = _across_squared(state, upper, lower) < ABOVE_ACROSS * ABOVE_ACROSS
    return bool(in_line & (rise > ABOVE_LEAST) & (rise < ABOVE_MOST) & (state[HELD] != upper))


@unchecked_rule
def achieved_in(state: Array) -> int:
    bits = 0
    for at in range(len(CLOSE_PAIRS)):
        bits |= close(state, CLOSE_PAIRS[at][0], CLOSE_PAIRS[at][1]) << at
    for at in range(len(ABOVE_PAIRS)):
        bits |= above(state, ABOVE_PAIRS[at][0], ABOVE_PAIRS[at][1]) << (len(CLOSE_PAIRS) + at)
    return bits


@unchecked_rule
def desired_in(state: Array) -> int:
    bits = 0
    for at in range(PREDICATE_COUNT):
        bits |= (state[FIRST_GOAL + at // 3, at % 3] > 0.5) << at
    return bits


@unchecked_rule
def mismatches(achieved: Any, desired: Any, exact: bool) -> Any:
    """The predicates that keep a goal from being met. `apart` requires none, so it is always exact."""
    return (achieved ^ desired) & (desired | _ALL * (exact | (desired == 0)))


@unchecked_rule
def _score(errors: Any, sparse: bool) -> Any:
    """The number of cubes that no mismatch is about. The sparse reward is 1 if that is all of them."""
    cubes = 0 * errors
    for about in _ABOUT_CUBE:
        cubes = cubes + ((errors & about) == 0)
    return cubes // CUBES if sparse else cubes


@unchecked_rule
def _mismatches_in(state: Array) -> int:
    return int(mismatches(achieved_in(state), desired_in(state), state[EXACT] != 0))


@unchecked_rule
def holds(state: Array) -> bool:
    return bool(state[HELD] == NOTHING and _mismatches_in(state) == 0)


@unchecked_rule
def reward(state: Array) -> float:
    return float(_score(_mismatches_in(state), state[SPARSE] != 0))


def bits_of(name: str, predicates: Any) -> Array:
    """A bit mask for each row of nine predicates."""
    rows = np.asarray(predicates)
    if rows.shape[-1:] != (PREDICATE_COUNT,) or rows.dtype.kind not in "biuf":
        raise SettingError(
            f"{name} must be {PREDICATE_COUNT} numbers along its last axis, "
            f"not {rows.dtype} of shape {rows.shape}"
        )
    return np.asarray((rows > 0.5) @ (1 << np.arange(PREDICATE_COUNT)))


def _mismatches_among(achieved: Any, desired: Any, match: str) -> Any:
    exact = one_of("match", match, MATCHES) == "exact"
    return mismatches(bits_of("the achieved goal", achieved), bits_of("the desired goal", desired), exact)


def goal_met(achieved: Any, desired: Any, match: str = "required") -> Array:
    """Whether predicates [..., 9] meet goals [..., 9]. The leading axes broadcast."""
    return np.asarray(_mismatches_among(achieved, desired, match) == 0)


def compute_reward(match: str, kind: str, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Array:
    """What a step that ends with these predicates earns, as float32 over the leading axes."""
    return np.asarray(
        _score(_mismatches_among(achieved_goal, desired_goal, match), kind == "sparse"), np.float32
    )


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
GOALS = (GOAL_BITS[:, None] >> np.arange(PREDICATE_COUNT) & 1).astype(np.float32)
"""[35, 9]"""
GOALS.flags.writeable = False


def goal_index(goal: Any) -> int:
    """The row of GOALS for a goal that is given as its index or as its nine predicates."""
    if not isinstance(goal, list | tuple) and np.ndim(goal) == 0:
        return whole_number("goal", goal, 0, len(GOALS) - 1)
    predicates = sequence("goal", goal, f"an index or {PREDICATE_COUNT} predicates", PREDICATE_COUNT)
    if all(np.isscalar(each) and each in (0, 1) for each in predicates):
        for index in np.flatnonzero(bits_of("goal", predicates) == GOAL_BITS):
            return int(index)
    raise SettingError(f"goal {predicates} is not one of the {len(GOALS)} rows of buildworld.stacking.GOALS")


def arrangement(goal: Any) -> Array:
    """The cubes' centres [3, 3] in one scene that meets a goal exactly."""
    return _example(goal_index(goal))[:CUBES]


CUBE_NAMES = ("striped blue", "plain red", "plain blue")

_WORDINGS = {
    "apart": "all three cubes apart",
    "close_1": "{1} close to {0}",
    "close_2": "{1} and {2} each close to {0}",
    "close_3": "all three cubes close together",
    "stack_2": "{1} on {0}",
    "stack_2_base_close": "{1} on {0}, with {2} close to the base",
    "stack_2_all_close": "{1} on {0}, with {2} close to both",
    "pyramid": "{2} across {0} and {1}",
    "stack_3": "{2} on {1} on {0}",
}


def goal_in_words(goal: Any) -> str:
    """For a goal's index or its nine predicates."""
    index = goal_index(goal)
    return _WORDINGS[GOAL_CLASSES[index]].format(*(CUBE_NAMES[cube] for cube in ORDERS[index]))
