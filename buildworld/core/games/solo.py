"""A builder alone. Its episodes may end early, in each sub-environment at its own time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array, Observation, Take
from ..problem import Problem
from .base import Game
from .engine import Drawn


class SoloGame(Game):
    """A finished sub-environment ignores its action and earns 0, until it is reset."""

    state_fields = (*Game.state_fields, "_elapsed", "_terminated", "_going")

    def __init__(self, problem: Problem, rows: int | None = None, threads: int = 1) -> None:
        super().__init__(problem, rows, threads)
        assert problem.world.solo is not None
        self._solo = problem.world.solo

    def _begin(self, drawn: Drawn) -> None:
        self._elapsed: Any = self._no
        self._terminated: Any = self._at_start[1]
        self._going: Array | None = None
        """The rows that have not finished, or None for all."""

    def step(self, actions: Mapping[str, Any]) -> Any:
        action = self._action_in_turn(actions)
        if self._going is None:
            reward = self._build(action)
            self._elapsed = self._elapsed + 1
        else:
            reward = self._build_unfinished(action, self._going)
            self._elapsed = self._elapsed + self._going
        self.steps += 1
        if self._solo.ends_at_goal:
            self._terminated = self.holds & (self._elapsed > 0)
        if self.rows is None:
            self.running = not self._terminated and self._elapsed < self._horizon
        elif self._solo.ends_at_goal or self.moves >= self._horizon:
            self._note_ends()
        return reward

    def _build_unfinished(self, actions: Array, going: Array) -> Array:
        holds = self.holds.copy()
        rewards = self._engine.move_some(self.states, self.scene, going, actions, holds)
        self.holds, self.success = holds, self.success | holds if self._success_lasts else holds
        self.builder_action = np.where(
            going.reshape(-1, *[1] * (actions.ndim - 1)), actions, self.builder_action
        )
        self.moves += 1
        return rewards

    def _note_ends(self) -> None:
        going = ~self._terminated & (self._elapsed < self._horizon)
        count = np.count_nonzero(going)
        self._going, self.running = None if count == len(going) else going, bool(count)

    def reset_subset(self, chosen: Array, seed: Any, options: Mapping[str, Any] | None) -> None:
        if not chosen.any():
            return
        self.require_reset("a reset of some sub-environments")
        assert self.streams is not None
        setup = self._setup if options is None else self._pinned(options)
        streams = self._streams(seed)[chosen]
        drawn = self._engine.draw(streams, setup)
        self.streams[chosen] = streams
        self.success = self.success & ~chosen
        for name in ("states", "scene", "goal", "holds"):
            getattr(self, name)[chosen] = getattr(drawn, name)
        self._elapsed, self._terminated = self._elapsed * ~chosen, self._terminated & ~chosen
        self._note_ends()

    @property
    def elapsed(self) -> Any:
        return self._elapsed

    @property
    def terminated(self) -> Any:
        return self._terminated

    @property
    def truncated(self) -> Any:
        return (self._elapsed == self._horizon) > self._terminated  # and not terminated

    @property
    def some_ended(self) -> bool:
        return self._going is not None or not self.running

    def builder_observation(self, take: Take = np.ndarray.copy) -> Observation:
        return self._solo.observation(self.scene, self.goal, take)

    def info(self) -> dict[str, Any]:
        """For one episode, each entry is a tuple or a number."""
        if self._solo.info is None:
            return {}
        entries = self._solo.info(self.states)
        return entries if self.rows is not None else {name: plain(entries[name].tolist()) for name in entries}


def plain(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
