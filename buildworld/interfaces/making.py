"""The functions that turn an id and its settings into an environment."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from ..core import registry
from ..core.checks import whole_number
from ..core.code import naming_extras
from ..core.errors import SettingError, UnknownSettingError
from .base import RENDER_MODES
from .batch import MAX_ROWS, Batch
from .gymnasium import Single, Vector
from .one_role import OneRole, Spec
from .pettingzoo import AEC, Parallel

if TYPE_CHECKING:
    from .sb3 import SB3


def make(id: str, *, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any) -> Any:
    """A PettingZoo `ParallelEnv`, whose `max_cycles` counts steps. With one agent, a `gymnasium.Env`."""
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


def _spec(inner: OneRole, **arguments: Any) -> EnvSpec:
    """What `gymnasium.make` or `make_vec` makes the same environment from."""
    spec = gymnasium.registry[registry.NAMESPACE + inner.problem.id]
    if inner.trial_episodes:
        arguments["trial_episodes"] = inner.trial_episodes
    return replace(spec, kwargs=spec.kwargs | arguments | {"render_mode": inner.render_mode})


def make_single(
    id: str,
    role: str | None = None,
    partner: Any = None,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    trial_episodes: int | None = None,
    **settings: Any,
) -> Single:
    """A `gymnasium.Env` for `role`. `partner` is a spec as for `load_agent`, and plays the other role."""
    problem = registry.problem_of(id, settings)
    inner = OneRole(problem, None, role, partner, render_mode, 1, max_episode_steps, trial_episodes)
    env = Single(inner)
    env.spec = _spec(inner, role=role, partner=partner, **settings)
    return env


def make_vector(
    id: str,
    num_envs: int,
    role: str | None = None,
    partner: Any = None,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    trial_episodes: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    threads: int = 1,
    **settings: Any,
) -> Vector:
    """`num_envs` of `make_single` in lock-step, as a Gymnasium `VectorEnv`."""
    problem, rows = registry.problem_of(id, settings), whole_number("num_envs", num_envs, 1, MAX_ROWS)
    inner = OneRole(problem, rows, role, partner, render_mode, threads, max_episode_steps, trial_episodes)
    env = Vector(inner, rows, autoreset_mode)
    own = {"num_envs": rows, "autoreset_mode": env.autoreset_mode.value, "threads": threads}
    env.spec = _spec(inner, role=role, partner=partner, **own, **settings)
    return env


def make_sb3(
    id: str,
    num_envs: int,
    role: str | None = None,
    partner: Any = None,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    trial_episodes: int | None = None,
    threads: int = 1,
    **settings: Any,
) -> "SB3":
    """`num_envs` of `make_single` in lock-step, as a Stable-Baselines3 `VecEnv`."""
    with naming_extras("make_sb3"):
        from .sb3 import SB3
    problem, rows = registry.problem_of(id, settings), whole_number("num_envs", num_envs, 1, MAX_ROWS)
    inner = OneRole(problem, rows, role, partner, render_mode, threads, max_episode_steps, trial_episodes)
    env = SB3(inner, rows)
    env.spec = _spec(inner, role=role, partner=partner, **settings)
    return env


def single_entry_point(world_id: str, **arguments: Any) -> Single:
    """What `gymnasium.make` calls."""
    # It keeps `max_episode_steps` to itself, for a TimeLimit, which cannot make an episode longer than our
    # horizon. Its frame is the only place to learn of a limit that would otherwise be dropped in silence.
    caller = sys._getframe(1)
    if caller.f_code is gymnasium.make.__code__:
        limit, spec = caller.f_locals["max_episode_steps"], caller.f_locals["env_spec"]
        if limit is None:
            limit = spec.limit if isinstance(spec, Spec) else spec.max_episode_steps
        arguments["max_episode_steps"] = limit
    try:
        return make_single(world_id, **arguments)
    except UnknownSettingError as error:
        # TorchRL offers keywords, and withdraws those that are refused in Python's own words.
        raise UnknownSettingError(f"unexpected keyword argument {error.name!r}: {error}") from None


# With this, `gymnasium.make` also offers each mode's list of frames, such as "rgb_array_list".
single_entry_point.metadata = {"render_modes": RENDER_MODES}  # type: ignore[attr-defined]


def vector_entry_point(world_id: str, **arguments: Any) -> Vector:
    """What `gymnasium.make_vec` calls."""
    return make_vector(world_id, **arguments)
