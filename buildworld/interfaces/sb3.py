"""Stable-Baselines3's vector interface, for one role. Importing this loads torch."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ..core.arrays import Observation
from ..core.checks import whole_number
from ..core.errors import SettingError
from ..core.games.base import MAX_EPISODE_SEED
from .one_role import OneRole, OneRoleAdapter
from .partner import row_of


class SB3(OneRoleAdapter, VecEnv):
    """An episode's last step returns the next one's start, with its own end as `terminal_observation`."""

    def __init__(self, inner: OneRole, num_envs: int) -> None:
        self._inner = inner
        super().__init__(num_envs, inner.observation_spaces[inner.role], inner.action_spaces[inner.role])
        self.metadata = inner.metadata
        self._actions: list[Any] = [None]  # a cell, so that a step does not pay for `__setattr__`

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Sub-environment `i` gets `seed + i` at the next reset. SB3's own uses NumPy's global generator."""
        first = secrets.randbits(32) if seed is None else seed
        return super().seed(whole_number("seed", first, 0, MAX_EPISODE_SEED + 1 - self.num_envs))

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        if isinstance(options, list):
            if not all(data_equivalence(each, options[0], exact=True) for each in options):
                raise SettingError("all sub-environments take the same reset options: pass one dictionary")
            options = options[0] if options else None
        elif not isinstance(options, dict | None):
            raise SettingError(f"options must be a dictionary, not {options!r}")
        super().set_options(options)

    def reset(self) -> Observation:
        self._inner.reset(self._seeds[0], self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._infos({})
        return self._observation()

    def _observation(self) -> Observation:
        """SB3 gives it to torch, which warns of a read-only array such as a long demonstration."""
        seen = self._inner.observation()
        return {key: array if array.flags.writeable else array.copy() for key, array in seen.items()}

    def _infos(self, shared: dict[str, Any]) -> list[dict[str, Any]]:
        infos = [shared.copy() for _ in range(self.num_envs)]
        for name, values in self._inner.info().items():
            plain = values.tolist() if values.ndim == 1 else map(tuple, values.tolist())
            for info, value in zip(infos, plain, strict=True):
                info[name] = value
        return infos

    def step_async(self, actions: Any) -> None:
        self._actions[0] = actions

    def step_wait(self) -> VecEnvStepReturn:
        inner = self._inner
        rewards = inner.step(self._actions[0])
        infos, ended = self._infos({"TimeLimit.truncated": False}), inner.ended()
        if ended is None:
            return self._observation(), rewards, np.zeros(self.num_envs, np.bool_), infos
        last, truncated = self._observation(), inner.ends()[1].tolist()
        inner.restart(ended)
        fresh = self._infos({})
        for row in np.flatnonzero(ended).tolist():
            infos[row] |= {"TimeLimit.truncated": truncated[row], "terminal_observation": row_of(last, row)}
            self.reset_infos[row] = fresh[row]
        return self._observation(), rewards, ended, infos

    def get_images(self) -> list[Any]:
        return self._inner.pictures()

    def render(self, mode: str | None = None) -> Any:
        """With `rgb_array`, every sub-environment in one tiled picture. Otherwise the first."""
        return super().render(mode) if self.render_mode == "rgb_array" else self._inner.render()

    def close(self) -> None:
        self._inner.close()

    # There is no object for each sub-environment, so this one answers for them all.

    def _of_rows(self, values: Any, indices: VecEnvIndices) -> list[Any]:
        return [values[row] for row in self._get_indices(indices)]

    def _for_rows(self, value: Any, indices: VecEnvIndices) -> list[Any]:
        return self._of_rows([value] * self.num_envs, indices)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._for_rows(getattr(self, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._of_rows(range(self.num_envs), indices))) < self.num_envs:
            raise SettingError("set_attr acts on all sub-environments at once: leave out `indices`")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """Only methods that change nothing, each with the answer that its own sub-environment gives."""
        for_each: dict[str, Any] = {
            "render": self.get_images,
            "state": self.state,
            "world_state": self.world_state,
        }
        if method_name in for_each:
            return self._of_rows(for_each[method_name](*method_args, **method_kwargs), indices)
        if method_name == "get_wrapper_attr":
            return self.get_attr(*method_args, *method_kwargs.values(), indices=indices)  # type: ignore[misc]
        method = getattr(self, method_name)
        if method_name != "compute_reward":
            raise SettingError(f"the sub-environments have no {method_name} of their own: call the VecEnv's")
        return self._for_rows(method(*method_args, **method_kwargs), indices)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return self._for_rows(False, indices)
