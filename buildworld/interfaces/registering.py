"""Adding ids to our registry and the libraries'. Nothing of a world is loaded until it is made."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from ..core import registry

if TYPE_CHECKING:
    from ..core.world import World


def _made(maker: str, /, *arguments: Any, **settings: Any) -> Any:
    from . import making

    return getattr(making, maker)(*arguments, **settings)


def _announce(id: str, solo: bool) -> None:
    full_id = registry.NAMESPACE + id
    if full_id not in pettingzoo.parallel_registry and not solo:
        pettingzoo.register("parallel", full_id, partial(_made, "make", id))
        pettingzoo.register("aec", full_id, partial(_made, "make_aec", id))
    if full_id not in gymnasium.registry:
        # The environment checks its own order of calls and its actions, so it needs no wrappers.
        gymnasium.register(
            full_id,
            partial(_made, "make_single", id),
            vector_entry_point=partial(_made, "make_vector", id),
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
