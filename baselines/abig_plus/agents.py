"""ABIG's two agents with the parts of abig-plus."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from buildworld import Array, BatchAgent, Experience, Model, Observation

from ..abig import agents
from ..abig.cloning.clone import clone, with_table
from ..nn.network import Network
from .balance import BALANCES
from .config import Config


def sharpened(network: Network, factor: float) -> Network:
    return network._replace(
        output=network.output * np.float32(factor), bias3=network.bias3 * np.float32(factor)
    )


def _with_empty_table(network: Network, config: Config) -> Network:
    table = np.zeros((len(network.symbols), len(network.bias3)), np.float32)
    return with_table(network, table) if config.table_rate else network


def _with_enough_batches(config: Config, experience: Experience) -> Config:
    """Adam moves the table by about its rate in an update, so a short frame needs as many as a long one."""
    return replace(
        config, batch=min(config.batch, max(1, math.ceil(len(experience.actions) / config.fewest_batches)))
    )


class Builder(agents.Builder):
    """Imitates itself with a table and a balanced loss, then leans further toward what it has learned."""

    _config: Config

    def __init__(self, observation_space: Any, action_space: Any, config: Config, seed: int) -> None:
        super().__init__(observation_space, action_space, config, seed)
        self.network = _with_empty_table(self.network, config)

    def _fit(
        self, fresh: Network, experience: Experience, learning_rate: float, epochs: int, rng: Generator
    ) -> Network:
        config, weigh = _with_enough_batches(self._config, experience), BALANCES[self._config.balance]
        learned = clone(
            fresh, experience, config, learning_rate, epochs, rng, table_rate=config.table_rate, weigh=weigh
        )
        return sharpened(learned, config.sharpening)


class Architect(agents.Architect):
    """Its model of the builder has a table too."""

    _config: Config

    def __init__(self, spaces: tuple[Any, Any], model: Model, config: Config, planner: Any) -> None:
        super().__init__(spaces, model, config, planner)
        self.network = _with_empty_table(self.network, config)

    def _fit(
        self, fresh: Network, experience: Experience, learning_rate: float, epochs: int, rng: Generator
    ) -> Network:
        config = _with_enough_batches(self._config, experience)
        return clone(fresh, experience, config, learning_rate, epochs, rng, table_rate=config.table_rate)


class Babbling(BatchAgent):
    """An architect that sends some messages at random, so that the builder goes on hearing all of them."""

    def __init__(self, architect: BatchAgent, messages: int, share: float) -> None:
        self._architect, self._messages, self._share = architect, messages, share
        self._rng = np.random.default_rng(0)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._architect.reset_batch(seeds)
        self._rng = np.random.default_rng(seeds)

    def act_batch(self, observations: Observation) -> Array:
        planned = self._architect.act_batch(observations)
        babbles = self._rng.random(len(planned)) < self._share
        return np.where(babbles, self._rng.integers(self._messages, size=len(planned)), planned)


def guide(architect: BatchAgent, messages: int, config: Any) -> BatchAgent:
    return Babbling(architect, messages, config.babbling) if config.babbling else architect
