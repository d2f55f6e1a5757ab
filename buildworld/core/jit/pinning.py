"""Rules as they are at one moment.

Numba reads a function's globals when it compiles it, which may be long after `make`, and never again. So it
gets a copy of a user's rules, with a copy of each value that they name. It can see nothing else, and so
equal copies compile alike. Between processes nothing is assumed: `caching` compares what they compile to.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, replace
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from ..world import Rules, Showing, World
from .cache import Key
from .compiler import OPTIONS, register, register_apart, rule
from .sources import is_in_lower_layer

_LIBRARIES = ("math", "cmath", "operator", "random", "numpy", "numba", "buildworld")
_FUNCTIONS = [field.name for field in fields(Rules) if field.name != "success"]
_copies: dict[tuple[Any, ...], tuple[tuple[Any, ...], "_Copier"]] = {}
_users_rules: dict[FunctionType, tuple[Any, str]] = {}
"""For each copy, its dispatcher, and the values beside it. They give a rule's variants a file each."""


def _is_ours(function: FunctionType) -> bool:
    """Whether our source says all about it but for what it closes over. Two lambdas may share a line."""
    is_named = function.__code__.co_name != "<lambda>"
    return is_named and is_in_lower_layer(function.__globals__.get("__name__", ""))


def _place(function: FunctionType) -> tuple[str, str, str]:
    return function.__globals__.get("__name__", ""), function.__code__.co_qualname, repr(OPTIONS[function])


def _names(code: CodeType) -> Iterator[str]:
    """What code may look up in its globals or in a module, as `module.name` or `getattr(module, "name")`."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str):
            yield constant


class _Copier:
    def __init__(self) -> None:
        self.contents: list[Any] = []
        """Everything that was copied, in order, in a form that can be compared."""
        self.rules: list[tuple[FunctionType, dict[str, Any]]] = []
        """The functions that were made, each with the options of its original."""
        self._made: dict[Any, Any] = {}
        self._kept: list[Any] = []

    def copy(self, value: Any, names: tuple[str, ...] = ()) -> Any:
        if isinstance(value, np.ndarray | np.void):
            self.contents.append(f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}")
            return value.copy("K")
        if isinstance(value, int | float | complex | str | bytes | np.generic | None):
            self.contents += type(value), repr(value)
            return value
        if isinstance(value, tuple):
            self.contents.append((type(value), len(value)))
            return getattr(value, "_make", tuple)(self.copy(each, names) for each in value)
        if isinstance(value, FunctionType) and value in OPTIONS:
            return self._function(value)
        if isinstance(value, Dispatcher) and value._can_compile:  # type: ignore[attr-defined]
            return self._dispatcher(value)
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES:
            return self._module(value, names)
        self.contents.append(id(value))  # such as a class or a function of NumPy's
        self._kept.append(value)
        return value

    def _is_met_again(self, original: Any) -> bool:
        if original in self._made:
            self.contents.append(("again", list(self._made).index(original)))
        return original in self._made

    def _module(self, module: ModuleType, names: tuple[str, ...]) -> Any:
        if not self._is_met_again((module, names)):
            copy = self._made[module, names] = ModuleType(module.__name__)
            found = [name for name in names if hasattr(module, name)]
            self.contents.append(("module", *found))
            vars(copy).update({name: self.copy(getattr(module, name), names) for name in found})
        return self._made[module, names]

    def _dispatcher(self, dispatcher: Any) -> Any:
        """A function that the user gave to `numba.njit`."""
        if not self._is_met_again(dispatcher):
            self.contents.append((dispatcher.__code__, repr((dispatcher.targetoptions, dispatcher.locals))))
            copy = _blank(dispatcher.py_func, {})
            self._made[dispatcher] = type(dispatcher)(copy, dispatcher.locals, dispatcher.targetoptions)
            self._fill(copy, dispatcher.py_func, with_globals=True)
        return self._made[dispatcher]

    def _function(self, function: FunctionType) -> Any:
        if not self._is_met_again(function):
            is_ours = _is_ours(function)
            self.contents.append((function.__code__, *_place(function)))
            self._made[function] = function
            if not is_ours or function.__closure__ or function.__defaults__:
                copy = self._made[function] = _blank(function, function.__globals__ if is_ours else {})
                self.rules.append((copy, OPTIONS[function]))
                self._fill(copy, function, with_globals=not is_ours)
        return self._made[function]

    def _fill(self, copy: FunctionType, function: FunctionType, *, with_globals: bool) -> None:
        names, named = tuple(dict.fromkeys(_names(function.__code__))), {}
        if with_globals:
            named = {name: function.__globals__[name] for name in names if name in function.__globals__}
            self.contents.append(tuple(named))
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        names += tuple(value for value in (*named.values(), *cells) if isinstance(value, str))
        copy.__globals__.update({name: self.copy(value, names) for name, value in named.items()})
        for cell, value in zip(copy.__closure__ or (), cells, strict=True):
            cell.cell_contents = self.copy(value, names)
        copy.__defaults__ = self.copy(function.__defaults__, names)
        copy.__kwdefaults__ = dict(self.copy(tuple((function.__kwdefaults__ or {}).items()), names)) or None


def _blank(function: FunctionType, namespace: dict[str, Any]) -> FunctionType:
    if "__name__" in function.__globals__:  # Numba imports the module of this name
        namespace["__name__"] = function.__globals__["__name__"]
    cells = tuple(CellType() for _ in function.__closure__ or ())
    return FunctionType(function.__code__, namespace, closure=cells)


def _key(values: tuple[Any, ...]) -> Key | None:
    """None unless they are our rules and pinned ones, over plain values."""
    rules = []

    def outline(value: Any) -> Any:
        if isinstance(value, int | float | str | None):
            return value
        if type(value) is tuple:
            return [outline(each) for each in value]
        if not isinstance(value, FunctionType):
            raise KeyError(value)
        if _is_ours(value):
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            return _place(value), value.__code__.co_firstlineno, outline((cells, value.__defaults__))
        dispatcher, variant = _users_rules[value]
        rules.append(dispatcher)
        return _place(value), variant

    try:
        name = hashlib.sha256(repr(outline(values)).encode()).hexdigest()
    except KeyError:
        return None
    return Key(name, tuple(rules))


def _pinned(functions: tuple[Any, ...]) -> tuple[Any, ...]:
    """The same copies for as long as nothing in them differs, so that they compile once."""
    for function in functions:
        rule(function)
    if _key(functions) is not None:
        return functions
    copier = _Copier()
    copies, contents = copier.copy(functions), tuple(copier.contents)
    if contents not in _copies:
        variant = "".join(each for each in contents if isinstance(each, str))
        for function, options in copier.rules:
            if _is_ours(function):
                register(function, options)
            else:
                _users_rules[function] = register_apart(function, options), variant
        _copies[contents] = copies, copier
    return _copies[contents][0]


def pinned(world: World) -> World:
    """The world with its rules as they are now, whatever becomes of the values that they read."""
    signal, simulator = world.signal, world.simulator
    start_both = signal.start if isinstance(signal, Showing) else None
    *functions, start_both = _pinned((*(getattr(world.rules, name) for name in _FUNCTIONS), start_both))
    return replace(
        world,
        rules=replace(world.rules, **dict(zip(_FUNCTIONS, functions, strict=True))),
        signal=replace(signal, start=start_both) if isinstance(signal, Showing) else signal,
        simulator=simulator and replace(simulator, planned_as=pinned(simulator.planned_as)),
    )


def key_of(rules: Rules, *more: Any) -> Key | None:
    """The key for a kernel over a problem's rules, and over more rules or plain values."""
    return _key((*(getattr(rules, name) for name in _FUNCTIONS), *more))
