"""Keeping messages from a builder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from buildworld import Array, Observation, Problem, RandomAgent
from buildworld.extend import plays_batches

_RESOLUTION = 2**30
_APART = 2**32  # agents' seeds lie below this, so these draws have streams of their own


class _Withdrawn:
    def __init__(self, builder: Any, problem: Problem, share: float) -> None:
        self._builder, self._none, self._share = builder, problem.messages, share
        self._uniform = RandomAgent(Discrete(_RESOLUTION))

    def __getattr__(self, name: str) -> Any:
        if name not in ("begin_trial", "remembers"):
            raise AttributeError(name)
        return getattr(self._builder, name)

    def _heard(self, messages: Array, draws: Array) -> Array:
        return np.where(draws < self._share * _RESOLUTION, self._none, messages)

    def reset(self, seed: int) -> None:
        self._uniform.reset(seed + _APART)
        self._builder.reset(seed)

    def act(self, observation: Observation) -> Any:
        heard = self._heard(observation["message"], self._uniform.act(observation))
        return self._builder.act({**observation, "message": heard[()]})


class _WithdrawnInBatches(_Withdrawn):
    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._uniform.reset_batch(np.asarray(seeds) + _APART)
        if hasattr(self._builder, "reset_batch"):
            self._builder.reset_batch(seeds)

    def act_batch(self, observations: Observation) -> Any:
        heard = self._heard(observations["message"], self._uniform.act_batch(observations))
        return self._builder.act_batch({**observations, "message": heard})


def withdrawn(builder: Any, problem: Problem, share: float) -> Any:
    """The builder, but that in each move it hears "no message" with probability `share`."""
    return (_WithdrawnInBatches if plays_batches(builder) else _Withdrawn)(builder, problem, share)
