"""The values that rules read from their modules and closures. Numba makes them constants of the machine code.

Any of them can be assigned to, so the source alone does not say what a kernel does.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from ..errors import SettingError
from .sources import PACKAGES

Plain = int | float | complex | str | bytes | np.generic | None
CODE = "<code>"
"""Among a function's constants, the name of its own bytecode."""
PINNED = "<pinned>"
"""Marks a copy of a namespace, which nothing can change."""
OPTIONS: dict[Callable[..., Any], dict[str, Any]] = {}
"""Every rule, with how it is compiled."""
_first_read: dict[tuple[int, str], tuple[dict[str, Any], Any, str]] = {}
"""For each name in one of our modules: that module's namespace, the name's value and its fingerprint."""


@cache
def names_in(code: CodeType) -> tuple[str, ...]:
    """What code may look up in its globals or in a module, as `module.name` or `getattr(module, "name")`."""
    nested = [name for each in code.co_consts if isinstance(each, CodeType) for name in names_in(each)]
    texts = [each for each in code.co_consts if isinstance(each, str)]
    return tuple(dict.fromkeys([*code.co_names, *nested, *texts]))


def fingerprint(value: Any) -> str:
    """The same in every process. Of anything but data and bytecode, it is only the name."""
    if isinstance(value, np.ndarray | np.void):
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, Plain):
        return repr(value)
    if isinstance(value, tuple):
        return f"({', '.join(map(fingerprint, value))})"
    if isinstance(value, CodeType):
        return fingerprint((value.co_code, value.co_names, value.co_consts))
    return str(getattr(value, "__name__", type(value).__name__))


def _is_followed(namespace: dict[str, Any]) -> bool:
    """Libraries are not: their versions stand for them."""
    return PINNED in namespace or namespace.get("__name__", "").partition(".")[0] in PACKAGES


def _looked_up(namespace: dict[str, Any], names: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    is_ours = _is_followed(namespace) and PINNED not in namespace
    for name in filter(namespace.__contains__, names):
        value = namespace[name]
        if is_ours:
            now = fingerprint(value)
            if now != _first_read.setdefault((id(namespace), name), (namespace, value, now))[-1]:
                raise SettingError(
                    f"{namespace['__name__']}.{name} was changed after it was compiled into the rules: "
                    "change it in a new process, before the first environment is made"
                )
        yield name, value


def constants(*functions: Any) -> dict[tuple[str, str], list[str]]:
    """The fingerprint of all that the functions read, with those that they call, by function and name.

    A process compiles each of our rules once. So this refuses a value of ours that has since been changed.
    """
    found: dict[tuple[str, str], list[str]] = {}
    seen: set[Any] = set()

    def follow(value: Any, reader: str, names: tuple[str, ...]) -> None:
        if isinstance(value, tuple):
            for each in value:
                follow(each, reader, names)
        elif isinstance(value, ModuleType):
            if _is_followed(vars(value)) and (value, names) not in seen:
                seen.add((value, names))
                note(list(_looked_up(vars(value), names)), reader, names)
        elif callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
            is_compiled = function in OPTIONS or isinstance(value, Dispatcher)
            if (is_compiled or _is_followed(function.__globals__)) and function not in seen:
                seen.add(function)
                note(_read_by(function), function.__code__.co_qualname, names_in(function.__code__))

    def note(values: list[tuple[str, Any]], reader: str, names: tuple[str, ...]) -> None:
        for name, value in values:
            found.setdefault((reader, name), []).append(fingerprint(value))
            follow(value, reader, names)

    follow(functions, "", ())
    return found


def _read_by(function: FunctionType) -> list[tuple[str, Any]]:
    code = function.__code__
    values = [(CODE, code), ("defaults", function.__defaults__)]
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # nothing has been assigned to it
            values.append((name, cell.cell_contents))
    return [*values, *_looked_up(function.__globals__, names_in(code))]


def require_unchanged(*functions: Any) -> None:
    """The refusal of `constants`, at next to no cost where nothing of ours has been assigned to."""
    if any(space.get(name) is not value for (_, name), (space, value, _) in tuple(_first_read.items())):
        constants(*functions)
