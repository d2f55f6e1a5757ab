"""Builders that learn between their episodes, by imitating what they have done."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..core.actions import action_gate
from ..core.arrays import Array, Observation
from ..core.errors import ActionError
from ..core.problem import Problem
from ..core.world import BUILDER
from .adapters import Wrapper, is_stateless
from .protocol import Agent

MAX_MOVES = 10_000
"""A builder imitates its latest moves, so that a long trial does not cost its length squared."""


class Experience(NamedTuple):
    """All that a builder lives through, move by move: no goal, and no reward."""

    scenes: Array
    messages: Array
    actions: Array


class SelfImitating(Wrapper):
    """Keeps a builder's moves, and hands them to its `imitate` before each new episode."""

    def __init__(self, builder: Any, problem: Problem) -> None:
        super().__init__(builder)
        self._check = action_gate(BUILDER, problem.action_space(BUILDER), None)
        self._new_moves: list[tuple[Array, Any, Any]] = []
        self._kept: list[Array] = []

    def act(self, observation: Observation) -> Any:
        scene, message = np.array(observation["scene"]), observation["message"]
        action = self._agent.act(observation)
        with suppress(ActionError):  # the game refuses it, and says why
            self._new_moves.append((scene, message, self._check(action)))
        return action

    def learn(self) -> int:
        """From all the moves that are kept, as ABIG's builders start afresh each time. Says how many."""
        if self._new_moves:
            columns, self._new_moves = list(map(np.array, zip(*self._new_moves, strict=True))), []
            if self._kept:
                columns = [np.concatenate(parts) for parts in zip(self._kept, columns, strict=True)]
            self._kept = [column[-MAX_MOVES:] for column in columns]
            self._agent.imitate(Experience(*map(np.copy, self._kept)))
        return len(self._kept[0]) if self._kept else 0

    def reset(self, seed: int) -> None:
        self.learn()
        self._agent.reset(seed)


def learning(agent: Agent, problem: Problem, role: str) -> Agent:
    """The agent, made to learn between its episodes if it is a builder that hears symbols and has `imitate`.

    A builder from a run stays as it was trained: imitating a few episodes would undo that.
    """
    is_untrained = getattr(agent, "origin", None) is None and not is_stateless(agent)
    can_learn = role == BUILDER and problem.has_channel and callable(getattr(agent, "imitate", None))
    return SelfImitating(agent, problem) if is_untrained and can_learn else agent
