"""The functions that turn an id and its settings into an environment."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium

from ..core import registry
from ..core.checks import whole_number
from ..core.code import naming_extras
from ..core.errors import SettingError
from .aec import AEC
from .batch import MAX_ROWS, Batch
from .parallel import Parallel
from .seat import Seat
from .single import Single
from .vector import Vector

if TYPE_CHECKING:
    from .sb3 import SB3


def make(id: str, *, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any) -> Any:
    """A PettingZoo `ParallelEnv`, whose `max_cycles` counts steps. For a Gymnasium id, a `gymnasium.Env`."""
    problem = registry.problem_of(id, settings)
    if not problem.solo:
        return Parallel(problem, render_mode, max_cycles)
    if max_cycles is not None:
        raise SettingError(f"max_cycles is PettingZoo's: for {problem.id}, set horizon")
    return make_single(id, render_mode=render_mode, **settings)


def make_aec(
    id: str, *, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any
) -> AEC:
    """A PettingZoo `AECEnv` with one step a turn. `max_cycles` counts rounds."""
    problem = registry.problem_of(id, settings)
    if problem.solo:
        raise SettingError(f"{problem.id} has one agent and no turns: use buildworld.make")
    return AEC(problem, render_mode, max_cycles)


def make_batch(
    id: str, num_envs: int, *, render_mode: str | None = None, threads: int = 1, **settings: Any
) -> Batch:
    """`num_envs` episodes in lock-step. Any number of `threads` gives the same results."""
    return Batch(registry.problem_of(id, settings), num_envs, render_mode, threads)


def make_single(
    id: str, role: str | None = None, partner: Any = None, *, render_mode: str | None = None, **settings: Any
) -> Single:
    """A `gymnasium.Env` for `role`. `partner` is a spec as for `load_agent`, and plays the other role."""
    env = Single(Seat(registry.problem_of(id, settings), None, role, partner, render_mode))
    arguments = {"role": role, "partner": partner, "render_mode": render_mode, **settings}
    env.spec = replace(gymnasium.registry[registry.NAMESPACE + env.problem.id], kwargs=arguments)
    return env


def make_vector(
    id: str,
    num_envs: int,
    role: str | None = None,
    partner: Any = None,
    *,
    render_mode: str | None = None,
    threads: int = 1,
    **settings: Any,
) -> Vector:
    """`num_envs` of `make_single` in lock-step, as a Gymnasium `VectorEnv`."""
    rows = whole_number("num_envs", num_envs, 1, MAX_ROWS)
    return Vector(Seat(registry.problem_of(id, settings), rows, role, partner, render_mode, threads), rows)


def make_sb3(
    id: str,
    num_envs: int,
    role: str | None = None,
    partner: Any = None,
    *,
    render_mode: str | None = None,
    threads: int = 1,
    **settings: Any,
) -> "SB3":
    """`num_envs` of `make_single` in lock-step, as a Stable-Baselines3 `VecEnv`."""
    with naming_extras("make_sb3"):
        from .sb3 import SB3
    rows = whole_number("num_envs", num_envs, 1, MAX_ROWS)
    return SB3(Seat(registry.problem_of(id, settings), rows, role, partner, render_mode, threads), rows)
