"""A builder with no convention, which takes one from its architect: `novice`, frozen in integers."""

import numpy as np

from ..core.arrays import Array
from .halves import Listener, draw_weighted

WHOLE, DOUBT, SHARPNESS = 1000, 10, 4
"""Shares are in thousandths. The doubt is added to each, so a new message gets a uniformly random answer."""


class FrozenNovice(Listener):
    """Between episodes it imitates itself: it leans to the action with the highest P(message | action)."""

    note = "learns between episodes"
    remembers = True

    def _meaning_count(self) -> int:
        return 1

    def _forget(self, streams: Array) -> None:
        self._counts = np.zeros((len(streams), self._problem.messages + 1, self._actions), np.int64)

    def _begin_episode(self) -> None:
        shares = WHOLE * self._counts // np.maximum(self._counts.sum(axis=1, keepdims=True), 1)
        self._weights = (shares + DOUBT) ** SHARPNESS

    def _answer(self, scenes: Array, meanings: Array) -> Array:
        actions = draw_weighted(self._weights[self._rows, meanings], self._rng)
        self._counts[self._rows, meanings, actions] += 1
        return actions
