"""Checks for settings. Each returns the value in its plain form, or raises an error that names it."""

import operator
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from .errors import SettingError, unknown


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise SettingError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return number


def share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise SettingError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise SettingError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(unknown(name, value, choices))
    return str(value)


def sequence(name: str, value: Any, form: str, length: int | None = None) -> list[Any]:
    """The items of a list, tuple or array. `form` shows the user what was expected."""
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, list | tuple | range) or length not in (None, len(items)):
        raise SettingError(f"{name} must be {form}, not {value!r}")
    return list(items)


def check_memory(what: str, needed_bytes: float, remedy: str, limit_gib: int = 4) -> None:
    """Refuse settings under which `what`, such as "the replay buffer", would not fit on a laptop."""
    if needed_bytes > limit_gib * 2**30:
        raise SettingError(
            f"{what} would hold {needed_bytes / 2**30:,.0f} GiB with these settings, "
            f"and the limit is {limit_gib} GiB: {remedy}"
        )


def width_and_height(name: str, value: Any, low: int, high: int) -> tuple[int, int]:
    sides = sequence(name, value, "(width, height)", 2)
    width, height = (whole_number(f"each side of {name}", side, low, high) for side in sides)
    return width, height


def dictionary(name: str, value: Any, form: str, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise SettingError(f"{name} must be a dictionary with {form}, not {value!r}")
    for key in value:
        one_of(f"{name} key", key, keys)
    return value
