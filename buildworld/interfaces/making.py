"""The functions that turn an id and its settings into an environment, and that add ids."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pettingzoo

from ..core import registry
from ..core.world import World
from .aec import AEC
from .batch import Batch
from .parallel import Parallel


def make(
    id: str, *, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any
) -> Parallel:
    """A PettingZoo `ParallelEnv`. `max_cycles` counts steps."""
    return Parallel(registry.problem_of(id, settings), render_mode, max_cycles)


def make_aec(
    id: str, *, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any
) -> AEC:
    """A PettingZoo `AECEnv` with one step a turn. `max_cycles` counts rounds."""
    return AEC(registry.problem_of(id, settings), render_mode, max_cycles)


def make_batch(id: str, num_envs: int, *, render_mode: str | None = None, **settings: Any) -> Batch:
    """`num_envs` episodes in lock-step."""
    return Batch(registry.problem_of(id, settings), num_envs, render_mode)


def register(id: str, build: Callable[..., World]) -> None:
    """Give a world every interface. The parameters of `build` are its settings."""
    id = registry.add(id, build)
    full_id = registry.NAMESPACE + id
    if full_id not in pettingzoo.parallel_registry:
        pettingzoo.register("parallel", full_id, partial(make, id))
        pettingzoo.register("aec", full_id, partial(make_aec, id))
