"""abig-plus: ABIG's loop, given agents of its own and a guide that babbles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from buildworld import Array, BatchAgent, Observation, Run

from .. import shipping
from ..abig.train import train_function_of
from ..abig.variants import Variant
from . import narrow
from .agents import Architect, Builder
from .config import Config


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


PLUS = Variant("abig-plus", Config, Architect, Builder, guide)
"""With agents that have no memory, on which other algorithms build."""
_ON_ANY_CHANNEL = PLUS._replace(narrow=(narrow.Architect, narrow.Builder))
train, load = train_function_of(_ON_ANY_CHANNEL), _ON_ANY_CHANNEL.load


def shipped_as(run: Run) -> str | None:
    """The controls are left out: the pretrained `no-intent` and `untrained` are ABIG's."""
    if run.config["control"] != "none":
        return None
    return f"{shipping.shipped_as(run)}-{run.settings['messages']}-messages"
