"""Gymnasium's vector interface, for one role."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core.arrays import Array, Observation
from ..core.errors import SettingError
from .seat import Seat, Seated


class Vector(Seated, VectorEnv[Observation, Any, Array]):
    """The step after an episode's last ignores its actions and starts the next, as Gymnasium's own do."""

    def __init__(self, seat: Seat, num_envs: int) -> None:
        self._seat, self.num_envs = seat, num_envs
        self.single_observation_space = seat.observation_spaces[seat.role]
        self.single_action_space = seat.action_spaces[seat.role]
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = seat.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.render_mode = seat.render_mode

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Row `i` plays as a single environment reset with `seed + i`, or with `seed[i]`."""
        rows = None
        if isinstance(options, dict) and "reset_mask" in options:
            if not self.problem.solo:
                raise SettingError("the rows end and are reset together, so there is no reset_mask")
            options = dict(options)
            rows = options.pop("reset_mask")
        self._seat.reset(seed, options, rows)
        super().reset(seed=None if seed is None else int(np.ravel(seed)[0]))
        return self._seat.observation(), self._infos()

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        seat = self._seat
        ended = seat.ended()
        if ended is not None and ended.all():
            rewards = np.zeros(self.num_envs, np.float32)
        else:
            rewards = seat.step(actions)
        if ended is not None:
            seat.restart(ended)
        return seat.observation(), rewards, *seat.ends(), self._infos()

    def _infos(self) -> dict[str, Any]:
        """Gymnasium gives each entry a mask of the rows that have it."""
        info = self._seat.info()
        return info | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in info}

    def render(self) -> tuple[Any, ...]:
        return tuple(self._seat.pictures())

    def close_extras(self, **kwargs: Any) -> None:
        self._seat.close()
