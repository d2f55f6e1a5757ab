"""Gymnasium's two interfaces for one role: a single environment, and a vectorised one."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core.arrays import Array, Observation
from ..core.checks import one_of
from ..core.errors import EpisodeError
from .one_role import OneRole, OneRoleAdapter
from .partner import row_of


class Single(OneRoleAdapter, gymnasium.Env[Observation, Any]):
    """One episode at a time. A step is a move, with the partner's part of it played inside."""

    def __init__(self, inner: OneRole) -> None:
        self._inner = inner
        self.observation_space = inner.observation_spaces[inner.role]
        self.action_space = inner.action_spaces[inner.role]
        self.metadata = inner.metadata

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._inner.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))  # only wrappers draw from `np_random`
        return self._inner.observation(), self._inner.info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        inner = self._inner
        reward = inner.step(action)
        return inner.observation(), reward, *inner.ends(), inner.info()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        self._require_settable(name)  # or the outermost wrapper would take the value
        return super().set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        return self._inner.render()

    def close(self) -> None:
        self._inner.close()


class Vector(OneRoleAdapter, VectorEnv[Observation, Any, Array]):
    """Plays as Gymnasium's `SyncVectorEnv` of single environments does, in each autoreset mode."""

    def __init__(self, inner: OneRole, num_envs: int, autoreset_mode: AutoresetMode | str) -> None:
        self._inner, self.num_envs = inner, num_envs
        self.single_observation_space = inner.observation_spaces[inner.role]
        self.single_action_space = inner.action_spaces[inner.role]
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, names))
        self._same_step = autoreset_mode is AutoresetMode.SAME_STEP
        self.metadata = inner.metadata | {"autoreset_mode": autoreset_mode}

    @property
    def autoreset_mode(self) -> AutoresetMode:
        mode: AutoresetMode = self.metadata["autoreset_mode"]
        return mode

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Sub-environment `i` plays as a single environment reset with `seed + i`, or with `seed[i]`."""
        rows = None
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            rows = options.pop("reset_mask")
        self._inner.reset(seed, options, rows)
        first: Any = seed[0] if isinstance(seed, Sequence) else np.asarray(seed).flat[0]
        super().reset(seed=None if first is None else int(first))
        infos = self._infos() if rows is None else self._infos_of(np.array(rows))
        return self._inner.observation(), infos

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        inner = self._inner
        ended = inner.ended()
        if ended is None:
            rewards = inner.step(actions)
            if self._same_step and (ended := inner.ended()) is not None:
                return self._restart_in_same_step(rewards, ended)
        elif self.autoreset_mode is AutoresetMode.DISABLED:
            raise EpisodeError(
                f"the episode of sub-environment {ended.argmax()} is over, and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated}) before the next step()"
            )
        else:
            rewards = np.zeros(self.num_envs, np.float32) if ended.all() else inner.step(actions)
            inner.restart(ended)
        return inner.observation(), rewards, *inner.ends(), self._infos()

    def _restart_in_same_step(
        self, rewards: Array, ended: Array
    ) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        inner = self._inner
        last, ends, final_obs = inner.observation(), inner.ends(), np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended).tolist():
            final_obs[row] = row_of(last, row)
        final = {"final_obs": final_obs, "final_info": self._infos_of(ended)}
        inner.restart(ended)
        masks = {f"_{name}": ended.copy() for name in final}
        return inner.observation(), rewards, *ends, final | masks | self._infos()

    def _infos(self) -> dict[str, Any]:
        """Gymnasium gives each entry a mask of the sub-environments that have it."""
        info = self._inner.info()
        return info | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in info}

    def _infos_of(self, rows: Array) -> dict[str, Any]:
        """As `_infos`, with zeros and a false mask outside `rows`."""
        infos = {name: values.copy() for name, values in self._infos().items()}
        for values in infos.values():
            values[~rows] = 0
        return infos

    def render(self) -> tuple[Any, ...]:
        return tuple(self._inner.pictures())

    def close_extras(self, **kwargs: Any) -> None:
        self._inner.close()
