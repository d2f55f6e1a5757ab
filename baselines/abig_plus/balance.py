"""Sample weights for self-imitation. They come from counts alone, so no message or action is special."""

import numpy as np

from buildworld import Array

from ..abig.cloning.dataset import Weigh

SINKHORN_ITERATIONS = 5


def _evened(weights: Array, kinds: Array) -> Array:
    """Every kind that occurs gets the same total weight, and the mean weight is 1."""
    weights = weights / np.bincount(kinds, weights)[kinds]
    return np.asarray(weights / weights.mean())


def by_actions(messages: Array, actions: Array) -> Array:
    """A rare action counts as much as a common one, which keeps it from dying out."""
    return _evened(np.ones(len(actions)), actions)


def by_both(messages: Array, actions: Array) -> Array:
    """Sinkhorn's scaling. Messages that share an action split its weight, and so each leans to its others."""
    weights = np.ones(len(actions))
    for _ in range(SINKHORN_ITERATIONS):
        weights = _evened(_evened(weights, messages), actions)
    return weights


BALANCES: dict[str, Weigh | None] = {"both": by_both, "actions": by_actions, "none": None}
