"""Conventions in which a symbol names the next action."""

import numpy as np

from ..core.arrays import Array, Observation
from ..core.problem import Problem
from .halves import Code, Half, Listener, Speaker, draw_among, draw_below
from .progress import good_actions, require_progress

STAY = 0
"""As for the oracle's builder, the action on no message."""


class _Commands(Half):
    """Meaning m is the command m modulo the number of actions. A `relative` one adds to the last action."""

    def __init__(
        self, problem: Problem, seed: int, code: type[Code] = Code, synonyms: int = 1, relative: bool = False
    ) -> None:
        self._synonyms, self._relative = synonyms, relative
        super().__init__(problem, seed, code)

    def _meaning_count(self) -> int:
        return self._synonyms * self._actions


class CommandArchitect(_Commands, Speaker):
    """Commands a good action. It draws among those, and among their synonyms."""

    def _forget(self, streams: Array) -> None:
        require_progress(self._problem)

    def _mean(self, observations: Observation) -> Array:
        model = self._problem.model
        commands = draw_among(good_actions(model, model.from_observation(observations)), self._rng)
        if self._relative:  # `builder_action` starts as the number of actions, which counts as 0
            commands = (commands - observations["builder_action"]) % self._actions
        return np.asarray(commands + self._actions * draw_below(self._synonyms, self._rng))


class CommandBuilder(_Commands, Listener):
    """Obeys. It acts at random on a symbol that means nothing, and stays when it hears none."""

    def _begin_episode(self) -> None:
        self._last = np.zeros_like(self._rows)

    def _answer(self, scenes: Array, meanings: Array) -> Array:
        commanded = (meanings + self._relative * self._last) % self._actions
        otherwise = np.where(meanings == self._problem.messages, STAY, draw_below(self._actions, self._rng))
        self._last = np.where(meanings < self._meaning_count(), commanded, otherwise)
        return self._last.copy()
