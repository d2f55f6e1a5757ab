"""The one gate that every action passes before it reaches compiled code."""

import reprlib
from collections.abc import Callable
from operator import index
from typing import Any

import numpy as np
from gymnasium.spaces import Box, MultiDiscrete

from .arrays import Array
from .errors import ActionError
from .jit.compiler import kernel
from .spaces import ActionSpace


@kernel("actions")
def _all_below(numbers: Array, count: int) -> bool:
    highest = np.uint64(0)
    for row in range(len(numbers)):
        highest = max(highest, np.uint64(numbers[row]))  # a negative number becomes a huge one
    return bool(highest < np.uint64(count))


def action_gate(role: str, space: ActionSpace, rows: int | None) -> Callable[[Any], Any]:
    """A function that returns an action (or `rows` of them) as a value of our own, or raises."""
    lead = () if rows is None else (rows,)

    def refusal(action: Any, expected: str) -> ActionError:
        return ActionError(f"the {role}'s action must be {expected}, not {reprlib.repr(action)}")

    def as_array(action: Any, kinds: str, shape: tuple[int, ...], expected: str) -> Array:
        try:
            array = np.asarray(action)
        except (ValueError, TypeError, RuntimeError) as error:
            raise ActionError(f"{refusal(action, expected)}: {error}") from None
        if array.dtype.kind not in kinds or array.shape != shape:
            raise ActionError(f"{refusal(action, expected)} ({array.dtype}, shape {array.shape})")
        return array

    if isinstance(space, Box):
        shape = lead + space.shape
        finite = f"finite numbers of shape {shape}"

        def continuous(action: Any) -> Array:
            array = as_array(action, "fiu", shape, finite)
            if not np.isfinite(array).all():
                raise refusal(action, finite)
            return np.ascontiguousarray(np.minimum(np.maximum(array, space.low), space.high), space.dtype)

        return continuous

    if isinstance(space, MultiDiscrete):
        shape, sizes = lead + space.shape, space.nvec.astype(np.uint64)
        below = f"whole numbers of shape {shape}, from 0 and below {space.nvec.tolist()}"

        def tokens(action: Any) -> Array:
            numbers = as_array(action, "iu", shape, below).astype(np.int64, order="C")
            if (numbers.view(np.uint64) >= sizes).any():
                raise refusal(action, below)
            return numbers

        return tokens

    count = int(space.n)
    whole = f"a whole number from 0 to {count - 1}"

    def one(action: Any) -> int:
        try:
            number = index(action)
        except TypeError:
            raise refusal(action, whole) from None
        if 0 <= number < count and action is not True and action is not False:
            return number
        raise refusal(action, whole)

    def many(action: Any) -> Array:
        given = as_array(action, "iu", lead, f"{whole} for each of the {rows} sub-environments")
        numbers = given.astype(np.int64)
        if not _all_below(numbers, count):
            row = int(np.argmax(numbers.view(np.uint64) >= count))
            raise ActionError(f"{refusal(int(given[row]), whole)} (sub-environment {row})")
        return numbers

    return one if rows is None else many
