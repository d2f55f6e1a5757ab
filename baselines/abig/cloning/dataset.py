"""What cloning learns from, and what does the learning."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from buildworld import AgentError, Array, Experience

from ...nn.network import Network

Weigh = Callable[[Array, Array], Array]
"""`weigh(messages, actions)` gives the sample weights."""


class Dataset(NamedTuple):
    """N moves with F features each."""

    scenes: Array  # [N, F] float32
    messages: Array  # [N]
    actions: Array  # [N]
    sample_weights: Array  # [N] float32, in the loss


def checked_dataset(experience: Experience, network: Network, weigh: Weigh | None) -> Dataset:
    """Compiled code trusts these shapes and indices."""
    messages, actions = (np.array(column, np.int64).ravel() for column in experience[1:])
    scenes, moves = np.array(experience.scenes, np.float32, order="C"), len(messages)
    if not moves or len(actions) != moves or scenes.size != moves * len(network.features):
        raise AgentError("an experience needs at least one move, with a scene, message and action for each")
    limits = {"message": (messages, len(network.symbols)), "action": (actions, len(network.bias3))}
    for name, (column, limit) in limits.items():
        if not 0 <= column.min() <= column.max() < limit:
            raise AgentError(f"every {name} of an experience must be from 0 to {limit - 1}")
    sample_weights = np.ones(moves) if weigh is None else weigh(messages, actions)
    return Dataset(scenes.reshape(moves, -1), messages, actions, sample_weights.astype(np.float32))


class Trainer(Protocol):
    """Adam on a network, and on a table of logits for each message that is added to it and starts at 0."""

    def train_epoch(self, moves: Array) -> None:
        """One update for each batch of these moves of the dataset, in their order."""

    def logits(self, moves: Array) -> Array: ...

    def learned(self) -> tuple[Network, Array]:
        """Copies of the network and the table."""
