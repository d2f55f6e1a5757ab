"""The nine predicates, and how what is achieved is judged against what is desired.

A set of predicates is a whole number here, with a bit for each. So the same lines judge one state in
compiled code and a replay buffer in NumPy.
"""

from itertools import combinations, permutations
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.checks import one_of
from ..core.errors import SettingError
from ..core.jit.compiler import unchecked_rule
from .rules import CUBES, EXACT, FIRST_GOAL, HELD, NOTHING, SPARSE, X, Y, Z

CLOSE = 0.09
"""Between centres."""
ABOVE_ACROSS, ABOVE_LEAST, ABOVE_MOST = 0.05, 0.03, 0.06
MATCHES, REWARDS = ("required", "exact"), ("cubes", "sparse")

CLOSE_PAIRS, ABOVE_PAIRS = tuple(combinations(range(CUBES), 2)), tuple(permutations(range(CUBES), 2))
PREDICATES = (*(f"close_{i}{j}" for i, j in CLOSE_PAIRS), *(f"above_{i}{j}" for i, j in ABOVE_PAIRS))
COUNT = len(PREDICATES)
_ALL = 2**COUNT - 1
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
    for at in range(COUNT):
        bits |= (state[FIRST_GOAL + at // 3, at % 3] > 0.5) << at
    return bits


@unchecked_rule
def wrong(achieved: Any, desired: Any, exact: bool) -> Any:
    """The predicates that keep a goal from being met. `apart` requires none, so it is always exact."""
    return (achieved ^ desired) & (desired | _ALL * (exact | (desired == 0)))


@unchecked_rule
def _score(errors: Any, sparse: bool) -> Any:
    cubes = 0 * errors
    for about in _ABOUT_CUBE:
        cubes = cubes + ((errors & about) == 0)
    return cubes // CUBES if sparse else cubes


@unchecked_rule
def _wrong_in(state: Array) -> int:
    return int(wrong(achieved_in(state), desired_in(state), state[EXACT] != 0))


@unchecked_rule
def holds(state: Array) -> bool:
    return bool(state[HELD] == NOTHING and _wrong_in(state) == 0)


@unchecked_rule
def reward(state: Array) -> float:
    return float(_score(_wrong_in(state), state[SPARSE] != 0))


def bits_of(name: str, predicates: Any) -> Array:
    """A whole number for each row of nine predicates."""
    rows = np.asarray(predicates)
    if rows.shape[-1:] != (COUNT,) or rows.dtype.kind not in "biuf":
        raise SettingError(
            f"{name} must be {COUNT} numbers along its last axis, not {rows.dtype} of shape {rows.shape}"
        )
    return np.asarray((rows > 0.5) @ (1 << np.arange(COUNT)))


def _wrong_among(achieved: Any, desired: Any, match: str) -> Any:
    exact = one_of("match", match, MATCHES) == "exact"
    return wrong(bits_of("the achieved goal", achieved), bits_of("the desired goal", desired), exact)


def goal_met(achieved: Any, desired: Any, match: str = "required") -> Array:
    """Whether predicates [..., 9] meet goals [..., 9]. The leading axes broadcast."""
    return np.asarray(_wrong_among(achieved, desired, match) == 0)


def compute_reward(match: str, kind: str, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Array:
    """What a step that ends with these predicates earns, as float32 over the leading axes."""
    return np.asarray(_score(_wrong_among(achieved_goal, desired_goal, match), kind == "sparse"), np.float32)
