"""The environments' ids, and the functions that build their worlds."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any, cast

from .errors import SettingError, unknown
from .problem import Problem
from .world import World

NAMESPACE = "buildworld/"

_worlds: dict[str, Callable[..., World] | str] = {}


def add(id: str, build: Callable[..., World]) -> str:
    """Record a world, and return its id without our namespace."""
    id = id.removeprefix(NAMESPACE)
    if not re.fullmatch(r"[\w.-]+-v\d+", id):
        raise SettingError(f"an id is a name and a version, such as 'Corridor-v0', not {id!r}")
    for name, parameter in inspect.signature(build).parameters.items():
        if parameter.default is parameter.empty:
            raise SettingError(f"each parameter of {_origin(build)} is a setting, and {name} needs a default")
    taken = world_function(id) if id in _worlds else None
    # A notebook cell or a file that runs twice defines the same function anew, which is no clash.
    if taken is not None and _origin(taken) != _origin(build):
        raise SettingError(f"{id} is registered already, by {_origin(taken)}: choose another id")
    _worlds[id] = build
    return id


def add_by_name(id: str, build: str) -> None:
    _worlds[id] = build


def _origin(build: Callable[..., World]) -> str:
    return f"{build.__module__}.{getattr(build, '__qualname__', build)}"


def ids() -> list[str]:
    """The id of every registered environment."""
    return list(_worlds)


def world_function(id: str) -> Callable[..., World]:
    name = id.removeprefix(NAMESPACE) if isinstance(id, str) else None
    if name not in _worlds:
        raise SettingError(unknown("environment", id, _worlds))
    build = _worlds[name]
    return cast(Callable[..., World], resolve_name(build) if isinstance(build, str) else build)


def problem_of(id: str, settings: Mapping[str, Any]) -> Problem:
    build = world_function(id)
    return Problem(str(id).removeprefix(NAMESPACE), build, settings)


def with_defaults(id: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings, with the default of each setting that the environment has gained since."""
    return (_defaults(id, world_function(id)) if id in _worlds else {}) | dict(stored)


@cache
def _defaults(id: str, build: Callable[..., World]) -> dict[str, Any]:
    return Problem(id, build, {}).settings
