"""Conventions in which a symbol judges a move that was made."""

from collections import deque

import numpy as np

from ..agents.rulebook import Rulebook
from ..core.arrays import Array, Observation
from ..core.problem import Problem
from .goal_filter import GoalFilter
from .halves import Half, Listener, Speaker, draw_among
from .progress import good_actions, is_good, require_progress

GOOD, BAD = 0, 1


class _Feedback(Half):
    """Judges the move that came `lag` before the last. With `commands`, BAD + a also commands action a."""

    def __init__(self, problem: Problem, seed: int, lag: int = 0, commands: bool = False) -> None:
        self._lag, self._commands = lag, commands
        super().__init__(problem, seed)
        require_progress(problem)
        self.rules = Rulebook(problem)

    def _meaning_count(self) -> int:
        return BAD + (self._actions if self._commands else 1)

    def _begin_episode(self) -> None:
        self._recent: deque[Array] = deque(maxlen=self._lag + 2)

    def _judged(self, now: Array) -> tuple[Array, Array] | None:
        """Of the values that were given at each move, those before and after the judged one, if any."""
        self._recent.append(now)
        return (self._recent[0], self._recent[1]) if len(self._recent) == self._recent.maxlen else None


class FeedbackArchitect(_Feedback, Speaker):
    """Says whether the move was good. Until there is a move to judge, none was."""

    def _mean(self, observations: Observation) -> Array:
        model = self._problem.model
        states = model.from_observation(observations)
        judged = self._judged(model.moves_to_go(states))
        was_good = is_good(*judged) if judged else np.zeros(len(states), np.bool_)
        commands = draw_among(good_actions(model, states), self._rng) if self._commands else 0
        return np.where(was_good, GOOD, BAD + commands)


class FeedbackBuilder(_Feedback, Listener):
    """Infers the goal, and works towards it unless it is commanded. It ignores meaningless symbols."""

    def __init__(self, problem: Problem, seed: int, lag: int = 0, commands: bool = False) -> None:
        super().__init__(problem, seed, lag, commands)
        self._filter = GoalFilter(self.rules)

    def _answer(self, scenes: Array, meanings: Array) -> Array:
        if self._move == 0:
            self._filter.begin(scenes)
        understood = meanings < self._meaning_count()
        if judged := self._judged(scenes.copy()):
            self._filter.hear(np.flatnonzero(understood), *judged, meanings == GOOD)
        actions = draw_among(self._filter.favoured_actions(scenes, self._rng), self._rng)
        return np.where(self._commands & understood & (meanings != GOOD), meanings - BAD, actions)
