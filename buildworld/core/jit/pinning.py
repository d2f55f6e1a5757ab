"""Rules as they are at one moment.

Numba reads a function's globals when it compiles it, which may be long after `make`, and never again. So it
gets a copy of a user's rules, with a copy of each value that they name. It can see nothing else, and so
equal copies compile alike. Between processes nothing is assumed: `cache` compares what they compile to.
"""

import dis
import hashlib
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry
from numba.extending import overload

from .cache import Key
from .compiler import register, register_apart, rule
from .constants import OPTIONS, PINNED, Plain, fingerprint, names_in, require_unchanged
from .sources import is_in_lower_layer

_LIBRARIES = ("math", "cmath", "operator", "random", "numpy", "numba", "buildworld")
_copies: dict[tuple[Any, ...], tuple[tuple[Any, ...], "_Copier"]] = {}
_users_rules: dict[FunctionType, Any] = {}
"""The dispatcher of each copy."""


def _is_ours(function: FunctionType) -> bool:
    """Whether our source says all about it but for what it closes over. Two lambdas may share a line."""
    is_named = function.__code__.co_name != "<lambda>"
    return is_named and is_in_lower_layer(function.__globals__.get("__name__", ""))


def _place(function: FunctionType) -> tuple[str, str, str]:
    return function.__globals__.get("__name__", ""), function.__code__.co_qualname, repr(OPTIONS[function])


@cache
def _global_names(code: CodeType) -> tuple[str, ...]:
    own = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    nested = [name for each in code.co_consts if isinstance(each, CodeType) for name in _global_names(each)]
    return (*own, *nested)


def _overloads(function: FunctionType) -> list[Any]:
    """Numba's templates for a user's function that has `@register_jitable` or an `@overload`."""
    if function.__globals__.get("__name__", "").partition(".")[0] in _LIBRARIES:
        return []
    kinds = [kind for value, kind in builtin_registry.globals if value is function]
    return [each for kind in kinds for each in kind.templates if hasattr(each, "_overload_func")]


class _Copier:
    def __init__(self) -> None:
        self.contents: list[Any] = []
        """Everything that was copied, in order, in a form that can be compared."""
        self.rules: list[tuple[FunctionType, dict[str, Any]]] = []
        """The functions that were made, each with the options of its original."""
        self.overloads: list[tuple[FunctionType, Any, FunctionType]] = []
        """Likewise: a function, the template of its original's `@overload`, and what gives its code."""
        self._made: dict[Any, Any] = {}
        self._kept: list[Any] = []

    def copy(self, value: Any, names: tuple[str, ...] = ()) -> Any:
        if isinstance(value, np.ndarray | np.void):
            self.contents.append(fingerprint(value))
            return value.copy("K")
        if isinstance(value, Plain):
            self.contents += type(value), repr(value)
            return value
        if isinstance(value, tuple):
            self.contents.append((type(value), len(value)))
            return getattr(value, "_make", tuple)(self.copy(each, names) for each in value)
        if isinstance(value, FunctionType) and value in OPTIONS:
            return self._function(value)
        if isinstance(value, FunctionType) and (templates := _overloads(value)):
            return self._overloaded(value, templates)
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
            vars(copy)[PINNED] = True
            vars(copy).update({name: self.copy(getattr(module, name), names) for name in found})
        return self._made[module, names]

    def _dispatcher(self, dispatcher: Any) -> Any:
        """A function that the user gave to `numba.njit`."""
        if not self._is_met_again(dispatcher):
            self.contents.append((dispatcher.__code__, repr((dispatcher.targetoptions, dispatcher.locals))))
            copy = _blank(dispatcher.py_func)
            self._made[dispatcher] = type(dispatcher)(copy, dispatcher.locals, dispatcher.targetoptions)
            self._fill(copy, dispatcher.py_func, with_globals=True)
        return self._made[dispatcher]

    def _overloaded(self, function: FunctionType, templates: list[Any]) -> Any:
        if not self._is_met_again(function):
            copy = self._made[function] = _blank(function)
            self.contents.append(function.__code__)
            self._fill(copy, function, with_globals=True)
            for template in templates:
                original = template._overload_func
                self.contents.append((original.__code__, repr(template._jit_options)))
                self._fill(choose := _blank(original), original, with_globals=True)
                self.overloads.append((copy, template, choose))
        return self._made[function]

    def _function(self, function: FunctionType) -> Any:
        if not self._is_met_again(function):
            is_ours = _is_ours(function)
            self.contents.append((function.__code__, *_place(function)))
            self._made[function] = function
            if not is_ours or function.__closure__ or function.__defaults__:
                copy = self._made[function] = _blank(function, function.__globals__ if is_ours else None)
                self.rules.append((copy, OPTIONS[function]))
                self._fill(copy, function, with_globals=not is_ours)
        return self._made[function]

    def _fill(self, copy: FunctionType, function: FunctionType, *, with_globals: bool) -> None:
        names, named, namespace = names_in(function.__code__), {}, function.__globals__
        if with_globals:
            named = {name: namespace[name] for name in _global_names(function.__code__) if name in namespace}
            self.contents.append(tuple(named))
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        names += tuple(value for value in (*named.values(), *cells) if isinstance(value, str))
        copy.__globals__.update({name: self.copy(value, names) for name, value in named.items()})
        for cell, value in zip(copy.__closure__ or (), cells, strict=True):
            cell.cell_contents = self.copy(value, names)
        copy.__defaults__ = self.copy(function.__defaults__, names)
        copy.__kwdefaults__ = dict(self.copy(tuple((function.__kwdefaults__ or {}).items()), names)) or None


def _blank(function: FunctionType, namespace: dict[str, Any] | None = None) -> FunctionType:
    if namespace is None:
        namespace = {PINNED: True}
        if "__name__" in function.__globals__:  # Numba imports the module of this name
            namespace["__name__"] = function.__globals__["__name__"]
    cells = tuple(CellType() for _ in function.__closure__ or ())
    return FunctionType(function.__code__, namespace, closure=cells)


def key_over(values: tuple[Any, ...]) -> Key | None:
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
        rules.append(_users_rules[value])
        return _place(value)

    try:
        name = hashlib.sha256(repr(outline(values)).encode()).hexdigest()
    except KeyError:
        return None
    return Key(name, tuple(rules))


def pinned_rules(functions: tuple[Any, ...]) -> tuple[Any, ...]:
    """The same copies for as long as nothing in them differs, so that they compile once."""
    for function in functions:
        rule(function)
    require_unchanged(*functions)
    if key_over(functions) is not None:
        return functions
    copier = _Copier()
    copies, contents = copier.copy(functions), tuple(copier.contents)
    if contents not in _copies:
        for function, options in copier.rules:
            if _is_ours(function):
                register(function, options)
            else:
                _users_rules[function] = register_apart(function, options)
        for function, template, choose in copier.overloads:
            overload(function, template._jit_options, template._strict, "never", template.prefer_literal)(
                choose
            )
        _copies[contents] = copies, copier
    return _copies[contents][0]
