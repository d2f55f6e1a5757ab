"""Instructions as tokens, and the goals that they can mean.

An instruction is a goal's subgoals in an order that can be built, followed by padding. A subgoal is a clause:
a cube, a relation and another cube. Each mention names a cube by one attribute, and is read on its own.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain, permutations, product
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import SettingError
from ..goals import ABOVE_PAIRS, CLOSE_PAIRS, GOAL_CLASSES, GOALS, ORDERS, PREDICATES, goal_index
from ..state import CUBES, others

WORDS = ("", "striped", "plain", "red", "blue", "close", "on", "across", "apart")
"""The word of each token."""
PADDING, STRIPED, PLAIN, RED, BLUE, CLOSE, ON, ACROSS, APART = range(len(WORDS))
CUBE_WORDS = ((STRIPED, BLUE), (PLAIN, RED), (PLAIN, BLUE))
"""The tokens for each cube's texture and colour."""
CLAUSE_LENGTH, MOST_CLAUSES = 3, 3
INSTRUCTION_LENGTH = CLAUSE_LENGTH * MOST_CLAUSES


class Subgoal(NamedTuple):
    relation: int
    cubes: tuple[int, ...]
    """The upper cube first. ACROSS has its top alone, and CLOSE has its two in rising order."""

    def predicates(self) -> list[bool]:
        cube, *rest = self.cubes
        partners = rest or others(cube)
        true = [f"close_{min(cube, other)}{max(cube, other)}" for other in partners]
        true += [f"above_{cube}{other}" for other in partners if self.relation != CLOSE]
        return [name in true for name in PREDICATES]

    def clauses(self) -> list[tuple[int, ...]]:
        """Every way to say it."""
        if self.relation == ACROSS:
            return [(word, ACROSS, PADDING) for word in CUBE_WORDS[self.cubes[0]]]
        pairs = permutations(self.cubes) if self.relation == CLOSE else [self.cubes]
        return [each for i, j in pairs for each in product(CUBE_WORDS[i], [self.relation], CUBE_WORDS[j])]


_SUBGOALS = (
    *(Subgoal(CLOSE, pair) for pair in CLOSE_PAIRS),
    *(Subgoal(ON, pair) for pair in ABOVE_PAIRS),
    *(Subgoal(ACROSS, (top,)) for top in range(CUBES)),
)
SUBGOALS = np.array([subgoal.predicates() for subgoal in _SUBGOALS], np.float32)
"""[12, 9]: three pairs close, six cubes on another, and three tops of a pyramid."""
SUBGOALS.flags.writeable = False

_STEPS = {  # a relation, and its cubes by their place in the recipe
    "apart": (),
    "close_1": ((CLOSE, 1, 0),),
    "close_2": ((CLOSE, 1, 0), (CLOSE, 2, 0)),
    "close_3": ((CLOSE, 1, 0), (CLOSE, 2, 0), (CLOSE, 2, 1)),
    "stack_2": ((ON, 1, 0),),
    "stack_2_base_close": ((ON, 1, 0), (CLOSE, 2, 0)),
    "stack_2_all_close": ((ON, 1, 0), (CLOSE, 2, 0), (CLOSE, 2, 1)),
    "pyramid": ((CLOSE, 1, 0), (ACROSS, 2)),
    "stack_3": ((ON, 1, 0), (ON, 2, 1)),
}
_BOTTOM_UP = ("pyramid", "stack_3")
"""Any other order of these would move a cube that has another on it."""


def subgoal(relation: int, *cubes: int) -> Subgoal:
    return Subgoal(relation, tuple(sorted(cubes)) if relation == CLOSE else cubes)


def steps_of(index: int) -> tuple[Subgoal, ...]:
    steps = _STEPS[GOAL_CLASSES[index]]
    return tuple(subgoal(relation, *(ORDERS[index][at] for at in places)) for relation, *places in steps)


def subgoals_of(goal: Any) -> tuple[int, ...]:
    """A goal's rows of SUBGOALS, in an order that can be built. `apart` has none."""
    return tuple(map(_SUBGOALS.index, steps_of(goal_index(goal))))


def curriculum(goal: Any) -> Array:
    """[K, 9]: what holds after each of a goal's subgoals. Each is a goal, and the last is this one."""
    rows = list(subgoals_of(goal))
    return np.maximum.accumulate(SUBGOALS[rows]) if rows else GOALS[[goal_index(goal)]]


def _wordings(index: int) -> Iterator[tuple[int, ...]]:
    steps = steps_of(index)
    for order in [steps] if GOAL_CLASSES[index] in _BOTTOM_UP else permutations(steps):
        for clauses in product(*(step.clauses() for step in order)):
            tokens = tuple(chain(*clauses)) or (APART,)
            yield tokens + (PADDING,) * (INSTRUCTION_LENGTH - len(tokens))


@cache
def _descriptions(index: int) -> Array:
    rows = np.array(list(dict.fromkeys(_wordings(index))), np.int64)
    rows.flags.writeable = False
    return rows


def descriptions(goal: Any) -> Array:
    """[D, 9], read-only: every instruction that fits a goal, once each.

    That is every choice of words, of which cube of a close pair comes first, and of a buildable order. So a
    speaker who draws one evenly gives nothing away by the order.
    """
    return _descriptions(goal_index(goal))


_PLACE_VALUES = len(WORDS) ** np.arange(INSTRUCTION_LENGTH)


class Language(NamedTuple):
    """Every instruction that fits a goal."""

    numbers: Array
    """[U], rising: each instruction read as the digits of a number."""
    instructions: Array
    """[U, 9]"""
    fits: Array
    """[U, 35]"""


@cache
def language() -> Language:
    each = [_descriptions(index) for index in range(len(GOALS))]
    rows, goals = np.concatenate(each), np.repeat(np.arange(len(GOALS)), list(map(len, each)))
    numbers, first, places = np.unique(rows @ _PLACE_VALUES, return_index=True, return_inverse=True)
    fits = np.zeros((len(numbers), len(GOALS)), bool)
    fits[places, goals] = True
    return Language(numbers, rows[first], fits)


def checked_tokens(tokens: Any) -> Array:
    """As int64 [..., 9]."""
    form = f"an instruction must be {INSTRUCTION_LENGTH} whole numbers from 0 to {len(WORDS) - 1}"
    try:
        rows = np.asarray(tokens)
    except ValueError:
        raise SettingError(f"{form}, not rows of unequal lengths") from None
    if rows.shape[-1:] != (INSTRUCTION_LENGTH,) or rows.dtype.kind not in "iu":
        raise SettingError(f"{form}, not {rows.dtype} of shape {rows.shape}")
    outside = (rows < 0) | (rows >= len(WORDS))
    if outside.any():
        raise SettingError(f"{form}, and {rows[outside][0]} is not")
    return rows.astype(np.int64, copy=False)


def fitting_goals(tokens: Any) -> Array:
    """bool [..., 35]: the goals that have these tokens [..., 9] among their descriptions, if any."""
    known, numbers = language(), checked_tokens(tokens) @ _PLACE_VALUES
    places = known.numbers.searchsorted(numbers) % len(known.numbers)
    return np.asarray(known.fits[places] & (known.numbers[places] == numbers)[..., None])


@cache
def _clear_description(index: int) -> Array:
    rows = _descriptions(index)
    clear = rows[fitting_goals(rows).sum(axis=1) == 1]
    return np.asarray(clear[(2 * (clear == PLAIN) + (clear == BLUE)).sum(axis=1).argmin()])


def clear_description(goal: Any) -> Array:
    """[9]: a description that fits no other goal, with as little "plain" and "blue" as can be."""
    return _clear_description(goal_index(goal)).copy()
