"""A trained policy at play time, which needs no torch."""

from collections.abc import Mapping

import numpy as np
from gymnasium.spaces import Box, Discrete

from buildworld import Array, BatchAgent, Observation, Problem, Run, StoredDataError, UnfitError

from ..mappo.features import centre_and_scale
from ..nn.network import Network, sample
from ..runs.recorder import read_weights
from .config import Config


class Inputs:
    """How a role's observations enter its network: F features, and one of S symbols."""

    def __init__(self, problem: Problem, role: str) -> None:
        space = problem.observation_space(role)
        self._role = role
        self._shapes = {key: part.shape for key, part in space.items() if key != "turn"}
        boxes = {key: part for key, part in space.items() if isinstance(part, Box)}
        self._boxes = list(boxes)
        self._symbol = next((key for key in self._shapes if key not in boxes), None)
        symbols = space[self._symbol] if self._symbol else None
        self.features = sum(box.low.size for box in boxes.values())
        self.symbols = int(symbols.n) if isinstance(symbols, Discrete) else 1
        self._centre, self._scale = centre_and_scale(boxes["scene"])

    def __call__(self, observations: Observation) -> tuple[Array, Array]:
        """The features [N, F] and the symbols [N]."""
        for key, shape in self._shapes.items():
            if key not in observations or np.shape(observations[key])[1:] != shape:
                raise UnfitError(f"this PPO {self._role} needs a {key!r} of shape {shape} in its observation")
        parts = {key: observations[key] for key in self._boxes}
        parts["scene"] = (parts["scene"] - self._centre) * self._scale
        rows = len(parts["scene"])
        features = np.concatenate([np.reshape(part, (rows, -1)) for part in parts.values()], 1, dtype="f4")
        symbols = np.asarray(observations[self._symbol]) if self._symbol else np.zeros(rows, np.int64)
        if symbols.min() < 0 or symbols.max() >= self.symbols:
            raise UnfitError(f"this PPO {self._role} knows a {self._symbol!r} from 0 to {self.symbols - 1}")
        return features, symbols


def action_count(problem: Problem, role: str) -> int:
    space = problem.action_space(role)
    if not isinstance(space, Discrete):
        raise UnfitError(f"this PPO needs discrete actions, and the {role} of {problem.id} has none")
    return int(space.n)


class Policy(BatchAgent):
    """Samples its actions, as it did in training."""

    def __init__(self, problem: Problem, role: str, units: int, weights: Mapping[str, Array]) -> None:
        self._inputs = inputs = Inputs(problem, role)
        self.trained_with_reward = problem.is_guided(role)
        sizes = {"features": inputs.features, "symbols": inputs.symbols, "units": units}
        self._network = Network.load(weights, **sizes, logits=action_count(problem, role))

    def act_batch(self, observations: Observation) -> Array:
        features, symbols = self._inputs(observations)
        return sample(self._network, features, symbols, self.streams(len(symbols)))


def load(run: Run, problem: Problem, role: str) -> Policy:
    """The trained agent, for the role that it was trained in."""
    config = Config(role=run.config.get("role", ""), units=run.config.get("units", 0))
    if role != config.role:
        raise UnfitError(f"{run.path} holds a PPO {config.role}, which cannot be the {role}")
    weights = read_weights(run)
    try:
        return Policy(problem, role, config.units, weights)
    except StoredDataError as error:
        # The weights passed their checksum, so it is the observation that differs: own tasks widen `goal`.
        raise UnfitError(f"{run.path} was trained on observations of another size: {error}") from None
