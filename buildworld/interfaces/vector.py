"""Gymnasium's vector interface, for one role."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core.arrays import Array, Observation
from ..core.checks import one_of
from ..core.errors import EpisodeError
from .partner import row_of
from .seat import Seat, Seated


class Vector(Seated, VectorEnv[Observation, Any, Array]):
    """Plays as Gymnasium's `SyncVectorEnv` of single environments does, in each autoreset mode."""

    def __init__(self, seat: Seat, num_envs: int, autoreset_mode: AutoresetMode | str) -> None:
        self._seat, self.num_envs = seat, num_envs
        self.single_observation_space = seat.observation_spaces[seat.role]
        self.single_action_space = seat.action_spaces[seat.role]
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, names))
        self._same_step = autoreset_mode is AutoresetMode.SAME_STEP
        self.metadata = seat.metadata | {"autoreset_mode": autoreset_mode}

    @property
    def autoreset_mode(self) -> AutoresetMode:
        mode: AutoresetMode = self.metadata["autoreset_mode"]
        return mode

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Row `i` plays as a single environment reset with `seed + i`, or with `seed[i]`."""
        rows = None
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            rows = options.pop("reset_mask")
        self._seat.reset(seed, options, rows)
        first: Any = seed[0] if isinstance(seed, Sequence) else np.asarray(seed).flat[0]
        super().reset(seed=None if first is None else int(first))
        infos = self._infos() if rows is None else self._infos_of(np.array(rows))
        return self._seat.observation(), infos

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        seat = self._seat
        ended = seat.ended()
        if ended is None:
            rewards = seat.step(actions)
            if self._same_step and (ended := seat.ended()) is not None:
                return self._restart_in_same_step(rewards, ended)
        elif self.autoreset_mode is AutoresetMode.DISABLED:
            raise EpisodeError(
                f"the episode of row {ended.argmax()} is over, and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated}) before the next step()"
            )
        else:
            rewards = np.zeros(self.num_envs, np.float32) if ended.all() else seat.step(actions)
            seat.restart(ended)
        return seat.observation(), rewards, *seat.ends(), self._infos()

    def _restart_in_same_step(
        self, rewards: Array, ended: Array
    ) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        seat = self._seat
        last, ends, final_obs = seat.observation(), seat.ends(), np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended).tolist():
            final_obs[row] = row_of(last, row)
        final = {"final_obs": final_obs, "final_info": self._infos_of(ended)}
        seat.restart(ended)
        masks = {f"_{name}": ended.copy() for name in final}
        return seat.observation(), rewards, *ends, final | masks | self._infos()

    def _infos(self) -> dict[str, Any]:
        """Gymnasium gives each entry a mask of the rows that have it."""
        info = self._seat.info()
        return info | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in info}

    def _infos_of(self, rows: Array) -> dict[str, Any]:
        """As `_infos`, with zeros and a false mask outside `rows`."""
        infos = {name: values.copy() for name, values in self._infos().items()}
        for values in infos.values():
            values[~rows] = 0
        return infos

    def render(self) -> tuple[Any, ...]:
        return tuple(self._seat.pictures())

    def close_extras(self, **kwargs: Any) -> None:
        self._seat.close()
