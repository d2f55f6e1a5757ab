"""Adding ids to our registry and the libraries'. Nothing of a world is loaded until it is made."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import gymnasium
import pettingzoo

from ..core import registry

if TYPE_CHECKING:
    from ..core.world import World

_MAKING = f"{__package__}.making"


class PortableId(str):
    """An id as the libraries' specs hold it: plain text in JSON, and in a pickle its world too.

    A spawned worker is sent the spec, and has run none of its parent's calls of `register`.
    """

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        build = registry.world_function(self)
        return _received, (str(self), _ModuleOf(build), build)


class _ModuleOf:
    """Unpickling this imports a file that `load_object` ran, which Python may not find by its name."""

    def __init__(self, build: Callable[..., "World"]) -> None:
        self._name = build.__module__

    def __reduce__(self) -> tuple[Any, ...]:
        from ..core.code import FILE_PREFIX, import_source

        if self._name.startswith(FILE_PREFIX):
            return import_source, (sys.modules[self._name].__file__,)
        return str, (self._name,)


def _received(id: str, module: Any, build: Callable[..., "World"]) -> PortableId:
    known = registry.world_function(id) if id in registry.ids() else None
    # A spawned worker runs the main script again, as `__mp_main__`, which may have registered the id.
    if known is None or (known is not build and known.__module__ != "__mp_main__"):
        register(id, build)
    return PortableId(id)


def _announce(id: str, solo: bool) -> None:
    full_id, portable = registry.NAMESPACE + id, PortableId(id)
    if full_id not in pettingzoo.parallel_registry and not solo:
        pettingzoo.register("parallel", full_id, f"{_MAKING}:make", kwargs={"id": portable})
        pettingzoo.register("aec", full_id, f"{_MAKING}:make_aec", kwargs={"id": portable})
    if full_id not in gymnasium.registry:
        # The environment checks its own order of calls and its actions, so it needs no wrappers.
        gymnasium.register(
            full_id,
            f"{_MAKING}:single_entry_point",
            vector_entry_point=f"{_MAKING}:vector_entry_point",
            kwargs={"world_id": portable},
            order_enforce=False,
            disable_env_checker=True,
        )


def register(id: str, build: Callable[..., "World"]) -> None:
    """Give a world every interface. The parameters of `build` are its settings, each with a default."""
    id = registry.add(id, build)
    _announce(id, registry.problem_of(id, {}).solo)


def register_by_name(id: str, build: str, *, solo: bool = False) -> None:
    """For our own worlds, whose function is given as `module:name`."""
    registry.add_by_name(id, build)
    _announce(id, solo)
