"""An architect that counts the builder's answers to each symbol, and sends the most promising."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Discrete

from buildworld import Array, BatchAgent, Observation, Problem, Shipped, UnfitError
from buildworld.conventions import good_actions


def require_dialogue(name: str, problem: Problem) -> None:
    """Refuse settings in which a symbol is not answered at once by a discrete action that can be judged."""
    if not problem.has_channel or not isinstance(problem.world.action_space, Discrete):
        raise UnfitError(f"{name} needs a channel of symbols, and a builder with discrete actions")
    if problem.timing != "turns":
        raise UnfitError(f"{name} needs timing='turns', in which the builder answers within the move")
    if problem.world.no_oracle:
        raise UnfitError(f"{name} cannot tell which moves are good: {problem.world.no_oracle}")


class Prober(BatchAgent):
    """Sends the symbol with the highest share of good answers. Each row keeps its counts for good."""

    remembers = True

    def __init__(self, problem: Problem) -> None:
        require_dialogue("prober", problem)
        self._model, self._shape = problem.model, (problem.messages, problem.no_action())
        self._counts = np.empty((0, *self._shape))

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        if len(seeds) != len(self._counts):
            self._counts = np.zeros((len(seeds), *self._shape))
        self._sent = np.zeros(len(seeds), np.int64)
        self._arrived = np.zeros(len(seeds), np.bool_)

    def act_batch(self, observations: Observation) -> Array:
        states = self._model.from_observation(observations)
        if len(states) != len(self._counts):
            self.reset_batch(range(len(states)))
        rows = np.flatnonzero(self._arrived & (observations["builder_action"] < self._shape[1]))
        self._counts[rows, self._sent[rows], observations["builder_action"][rows]] += 1
        good = (self._counts * good_actions(self._model, states)[:, None]).sum(axis=2)
        # Each symbol starts with one good answer, so a new one is tried before one that has failed.
        shares = (good + 1) / (self._counts.sum(axis=2) + 1)
        self._sent = shares.argmax(axis=1)
        self._arrived = np.asarray(observations.get("countdown", np.zeros(len(states))) == 0)
        return np.array(self._sent)


PROBER = Shipped(
    lambda problem, role: Prober(problem),
    "counts the builder's answers to each symbol, and sends the most promising",
    roles=("architect",),
    on_request=True,
)
