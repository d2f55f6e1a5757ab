"""A builder that a person can teach in a few episodes."""

from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, Space

from buildworld import Array, Experience, Observation, UnfitError

SHARPNESS = 4
DOUBT = 0.01
"""Added to every share, so that a message that was never heard gets a uniformly random answer."""


class Novice:
    """A builder that learns between episodes, quickly enough for a person to teach it.

    It imitates itself, as ABIG's builder does, but its policy is tabular and ignores the scene. It answers
    a message with the action that has the highest P(message | action). A rare action thus counts as much as
    a common one, and takes over a message that the teacher seldom needs.
    """

    def __init__(self, observation_space: Dict, action_space: Space[Any]) -> None:
        heard = observation_space.get("message")
        if not isinstance(heard, Discrete) or not isinstance(action_space, Discrete):
            raise UnfitError("novice plays only a builder that hears symbols and has discrete actions")
        self._probs = np.full((heard.n, action_space.n), 1 / action_space.n)  # the last row: no message
        self.reset(0)

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observation: Observation) -> int:
        probs = self._probs[observation["message"]]
        return int(self._rng.choice(len(probs), p=probs))

    def action_probabilities(self, scenes: Array) -> Array:
        return np.broadcast_to(self._probs[:-1], (len(scenes), *self._probs[:-1].shape))

    def imitate(self, experience: Experience) -> None:
        counts = np.zeros_like(self._probs)
        np.add.at(counts, (experience.messages, experience.actions), 1)
        weights = (counts / np.maximum(counts.sum(axis=0), 1) + DOUBT) ** SHARPNESS
        self._probs = weights / weights.sum(axis=1, keepdims=True)
