"""Turn-taking and the message channel."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Observation, Take
from ..problem import Problem
from ..rng import garbled
from ..world import ARCHITECT, BUILDER, Moment
from .base import Game
from .engine import Drawn


class SymbolGame(Game):
    """In each move the architect sends a symbol and the builder acts."""

    state_fields = (*Game.state_fields, "sent", "message")
    sent: Any
    message: Any
    """What the builder heard. That is what was `sent`, unless the channel garbled or dropped it."""

    def __init__(self, problem: Problem, rows: int | None = None, threads: int = 1) -> None:
        super().__init__(problem, rows, threads)
        self._check_message, self._noise = self.check[ARCHITECT], problem.noise
        self._no_message = self._each(problem.messages)
        self._is_impaired, self._is_narrow = bool(problem.impairments), problem.message_every > 1

    def _begin(self, drawn: Drawn) -> None:
        self.sent = self.message = self._no_message

    def step(self, actions: Mapping[str, Any]) -> Any:
        turn = self.turn
        try:
            legal = self.running and actions.keys() <= self._roles
            if legal:
                message = None if turn == BUILDER else self._check_message(actions[ARCHITECT])
                action = None if turn == ARCHITECT else self._check_action(actions[BUILDER])
        except (AttributeError, KeyError):
            legal = False
        if not legal:
            raise self._refusal(actions)

        if action is None:
            reward = 0.0 if self.rows is None else self._no_reward.copy()
            self.turn = BUILDER
        else:
            reward = self._build(action)
            self.turn = self.first_turn
        self.steps += 1
        if message is not None:
            self.sent = self.message = message
            if self._is_impaired:
                self.send(message)
        self.running = self.moves < self._horizon and self.steps < self.max_steps
        return reward

    def send(self, message: Any) -> None:
        """Put a message through the channel, in place of the one that was sent in the last step."""
        self.sent = self.message = message
        move = (self.steps - 1) // len(self.problem.steps_of_move)
        if move % self.problem.message_every:
            self.message = self._no_message
        elif self._noise and self.streams is not None:
            heard = garbled(
                np.atleast_1d(message), self.streams, self.steps, self._noise, self.problem.messages
            )
            self.message = int(heard[0]) if self.rows is None else heard

    @property
    def mid_move(self) -> bool:
        return self.turn == BUILDER

    @property
    def countdown(self) -> Any:
        """The moves until one whose message arrives: 0 in such a move."""
        return self._each(-self.moves % self.problem.message_every)

    def architect_observation(self, take: Take = np.ndarray.copy) -> Observation:
        action, turn = self.builder_action, self._no if self.turn == BUILDER else self._yes
        observation = {
            "scene": take(self.view),
            "goal": take(self.goal),
            "builder_action": take(action) if self.rows else +action,
            "turn": take(turn) if self.rows else turn,
        }
        if self._is_narrow:
            observation["countdown"] = self.countdown
        return observation

    def builder_observation(self, take: Take = np.ndarray.copy) -> Observation:
        turn = self._no if self.turn == ARCHITECT else self._yes
        return {
            "scene": take(self.scene),
            "message": take(self.message) if self.rows else +self.message,
            "turn": take(turn) if self.rows else turn,
        }

    def moment(self, row: int = 0) -> Moment:
        moment, message = super().moment(row), int(self._of_row(self.message, row))
        return moment if message == self.problem.messages else replace(moment, message=message)
