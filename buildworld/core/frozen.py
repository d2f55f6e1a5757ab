"""A name for all that Numba freezes into a user's rules: their code, and the values that it refers to."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry

_FIXED = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba")
_named: dict[tuple[Callable[..., Any], ...], str] = {}


class _UnknownError(Exception):
    """A value of a kind whose contents cannot be vouched for."""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_fixed(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _FIXED


def _overloads(function: FunctionType) -> list[Any]:
    """What Numba compiles in place of a function, where that was given with its `overload`."""
    kinds = (kind for value, kind in builtin_registry.globals if value is function)
    makers = (getattr(each, "_overload_func", each) for kind in kinds for each in kind.templates)
    return [each for each in makers if not _is_fixed(each.__module__)]


def _function(function: FunctionType, seen: dict[Any, int]) -> list[Any]:
    codes = list(_nested(function.__code__))
    names = tuple(sorted({name for code in codes for name in code.co_names}))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [*(function.__defaults__ or ()), *(cell.cell_contents for cell in function.__closure__ or ())]
    values += [each for code in codes for each in code.co_consts if not isinstance(each, CodeType)]
    values += [*(function.__kwdefaults__ or {}).values(), *_overloads(function)]
    instructions = [(code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable) for code in codes]
    return [
        function.__module__,
        function.__qualname__,
        instructions,
        [_contents(each, names, seen) for each in values],
    ]


def _contents(value: Any, names: tuple[str, ...], seen: dict[Any, int]) -> Any:
    """`names` are all that the function in hand could look up in a module. `seen` numbers what was met."""
    if isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | np.ufunc | None):
        return type(value).__name__, repr(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_contents(each, names, seen) for each in value]
    if isinstance(value, frozenset):
        return sorted(repr(_contents(each, names, seen)) for each in value)
    if isinstance(value, Dispatcher):
        return repr(value.targetoptions), repr(value.locals), _contents(value.py_func, names, seen)
    if isinstance(value, ModuleType):
        if _is_fixed(value.__name__) or (value, names) in seen:
            return value.__name__
        seen[value, names] = len(seen)
        return [
            (name, _contents(getattr(value, name), names, seen)) for name in names if hasattr(value, name)
        ]
    module = getattr(value, "__module__", None) or ""
    is_ours = module.partition(".")[0] == "buildworld" and not getattr(value, "__closure__", None)
    if callable(value) and hasattr(value, "__qualname__") and (_is_fixed(module) or is_ours or value in seen):
        return module, value.__qualname__, seen.get(value)  # closures and lambdas share their names
    if isinstance(value, FunctionType):
        seen[value] = len(seen)
        return _function(value, seen)
    raise _UnknownError


def _digest(functions: tuple[Callable[..., Any], ...]) -> str | None:
    try:
        contents = [_contents(each, (), {}) for each in functions]
    except (_UnknownError, TypeError, ValueError):  # an unhashable callable, or a closure's empty cell
        return None
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def key_of(functions: Iterable[Any]) -> str | None:
    """None where the functions refer to something that cannot be named. They then compile in each process."""
    functions = tuple(functions)
    digest = _digest(functions)
    return digest and _named.setdefault(functions, digest)


def is_unchanged() -> bool:
    """Once a named value has changed, this process holds compiled rules that no name fits."""
    return all(_digest(functions) == digest for functions, digest in _named.items())
