"""abig-plus's two agents: ABIG's, given tables of logits and a balanced loss."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from buildworld import Array, Experience, Model

from ..abig import agents
from ..abig.cloning.clone import with_table
from ..abig.cloning.dataset import Weigh
from ..nn.network import Network
from .config import Config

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
"""Sample weights for self-imitation. They come from counts alone, so no message or action is special."""


def sharpened(network: Network, factor: float) -> Network:
    scale = np.float32(factor)
    return network._replace(output=network.output * scale, bias3=network.bias3 * scale)


def _with_empty_table(network: Network, config: Config) -> Network:
    table = np.zeros((len(network.symbols), len(network.bias3)), np.float32)
    return with_table(network, table) if config.table_rate else network


def _table_options(config: Config, experience: Experience) -> dict[str, Any]:
    """Adam moves the table by about its rate in an update, so a short frame needs as many as a long one."""
    batch = min(config.batch, max(1, math.ceil(len(experience.actions) / config.fewest_batches)))
    return {"config": replace(config, batch=batch), "table_rate": config.table_rate}


class Builder(agents.Builder):
    """Imitates itself with a table and a balanced loss, then leans further toward what it has learned."""

    _config: Config

    def __init__(self, observation_space: Any, action_space: Any, config: Config, seed: int) -> None:
        super().__init__(observation_space, action_space, config, seed)
        self.network = _with_empty_table(self.network, config)

    def _cloning_options(self, experience: Experience) -> dict[str, Any]:
        return _table_options(self._config, experience) | {"weigh": BALANCES[self._config.balance]}

    def imitate(self, experience: Experience) -> None:
        super().imitate(experience)
        self.network = sharpened(self.network, self._config.sharpening)


class Architect(agents.Architect):
    """Its model of the builder has a table too."""

    _config: Config

    def __init__(self, spaces: tuple[Any, Any], model: Model, config: Config, planner: Any) -> None:
        super().__init__(spaces, model, config, planner)
        self.network = _with_empty_table(self.network, config)

    def _cloning_options(self, experience: Experience) -> dict[str, Any]:
        return _table_options(self._config, experience)
