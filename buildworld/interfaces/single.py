"""Gymnasium's interface, for one role."""

from typing import Any

import gymnasium

from ..core.arrays import Observation
from .seat import Seat, Seated


class Single(Seated, gymnasium.Env[Observation, Any]):
    """One episode at a time. A step is a move, with the partner's part of it played inside."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self.observation_space = seat.observation_spaces[seat.role]
        self.action_space = seat.action_spaces[seat.role]
        self.metadata = seat.metadata

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._seat.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))  # only wrappers draw from `np_random`
        return self._seat.observation(), self._seat.info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        seat = self._seat
        reward = seat.step(action)
        return seat.observation(), reward, *seat.ends(), seat.info()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        self._require_settable(name)  # or the outermost wrapper would take the value
        return super().set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        return self._seat.render()

    def close(self) -> None:
        self._seat.close()
