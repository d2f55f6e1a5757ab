"""Teaching: a signalling phase that is the architect's, then a building phase that is the builder's."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..arrays import Array, Observation, Take
from ..kernels import looking
from ..problem import Problem
from ..world import ARCHITECT, BUILDER, Moment
from .base import Game
from .engine import Drawn

MAX_COPIED_MOVES = 64
"""A batch shares a longer demonstration, as a copy for each move would cost its length squared."""


class TeachingGame(Game):
    """A step is by whoever has the turn. Only the builder's count as moves."""

    signal_names: tuple[str, ...]
    """The attributes that hold the signal so far, which are the builder's keys for it too."""
    sent: Any
    """The architect's last action, or None."""
    own_states: Array
    """What the architect's actions change."""

    def __init__(self, problem: Problem, rows: int | None = None, threads: int = 1) -> None:
        super().__init__(problem, rows, threads)
        self._signal_steps = problem.signal_steps
        self._lead = () if rows is None else (rows,)

    @abstractmethod
    def _signal(self, action: Any) -> None: ...

    def step(self, actions: Mapping[str, Any]) -> Any:
        action = self._action_in_turn(actions)
        if self.turn == BUILDER:
            reward = self._build(action)
        else:
            self._signal(action)
            self.sent, reward = action, +self._no_reward
        self.steps += 1
        if self.steps == self._signal_steps:
            self.turn = BUILDER
        self.running = self.moves < self._horizon and self.steps < self.max_steps
        return reward

    def skip_signal(self, other: "TeachingGame | None" = None) -> None:
        """Go on to the building phase with no signal, or with the one that was given in another game."""
        for name in self.signal_names if other else ():
            setattr(self, name, getattr(other, name).copy())
        self.steps, self.turn = self._signal_steps, BUILDER

    def _take_signal(self, signal: Array, take: Take) -> Array:
        return take(signal)

    def builder_observation(self, take: Take = np.ndarray.copy) -> Observation:
        seen = {"scene": take(self.scene)}
        for name in self.signal_names:
            seen[name] = self._take_signal(getattr(self, name), take)
        seen["turn"] = +(self._no if self.turn == ARCHITECT else self._yes)
        return seen

    def moment(self, row: int = 0) -> Moment:
        moment, signal = super().moment(row), None if self.sent is None else self._of_row(self.sent, row)
        return replace(
            moment,
            signal_steps=self._signal_steps,
            signalled=min(self.steps, self._signal_steps),
            signal=None if signal is None else signal.copy() if np.ndim(signal) else int(signal),
        )


class TellingGame(TeachingGame):
    signal_names = ("instruction",)
    state_fields = (*Game.state_fields, "sent", *signal_names)

    def _begin(self, drawn: Drawn) -> None:
        self.sent = None
        self.instruction = np.zeros(self._lead + self.problem.world.signal.tokens.shape, np.int64)  # type: ignore[union-attr]

    def _signal(self, action: Any) -> None:
        self.instruction = action

    @property
    def own_states(self) -> Array:  # type: ignore[override]
        return self.instruction


class ShowingGame(TeachingGame):
    """The architect sees its own state while it demonstrates, and then the builder's."""

    signal_names = ("demo_scenes", "demo_actions")
    state_fields = (*Game.state_fields, "sent", "own_states", "own_scene", *signal_names)

    def _begin(self, drawn: Drawn) -> None:
        world, scene = self.problem.world, np.zeros_like(drawn.scene)
        looking(world.rules)(drawn.own_states, scene)
        self.own_states, self.own_scene = (
            each[0] if self.rows is None else each for each in (drawn.own_states, scene)
        )
        self.sent, space, moves = None, world.action_space, self._signal_steps
        self.demo_scenes = np.zeros((*self._lead, (moves + 1) * scene[0].size), scene.dtype)
        if isinstance(space, Discrete):
            self.demo_actions = np.full((*self._lead, moves), space.n, np.int64)
        else:
            self.demo_actions = np.zeros((*self._lead, moves * space.low.size), space.dtype)
        self._write(self.demo_scenes, 0, self.own_scene)

    def _write(self, flat: Array, at: int, value: Any) -> None:
        values = np.asarray(value).reshape(*self._lead, -1)
        flat[..., at * values.shape[-1] : (at + 1) * values.shape[-1]] = values

    def _signal(self, action: Any) -> None:
        move = self.own_states, self.own_scene, self.own_scene, action  # its outcome counts for nothing
        if self.rows is None:
            self._move(*move)
        else:
            self._engine.move_all(*move, self.holds)
        self._write(self.demo_actions, self.steps, action)
        self._write(self.demo_scenes, self.steps + 1, self.own_scene)

    def _take_signal(self, signal: Array, take: Take) -> Array:
        if self.rows is None or self.turn == ARCHITECT or self._signal_steps <= MAX_COPIED_MOVES:
            return take(signal)
        signal.flags.writeable = False  # it is finished, and the next episode has arrays of its own
        return signal.view()

    def architect_observation(self, take: Take = np.ndarray.copy) -> Observation:
        seen = super().architect_observation(take)
        if self.turn == ARCHITECT:
            seen["scene"] = take(self.own_scene)
        return seen

    def moment(self, row: int = 0) -> Moment:
        moment = super().moment(row)
        return replace(moment, own_state=self._of_row(self.own_states, row).copy())
