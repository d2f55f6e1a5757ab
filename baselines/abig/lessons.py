"""What cloning learns from, and what does the learning."""

from typing import NamedTuple, Protocol

from buildworld import Array

from ..nn.network import Network


class Lesson(NamedTuple):
    """N moves with F features each."""

    scenes: Array  # [N, F] float32
    messages: Array  # [N]
    actions: Array  # [N]
    emphasis: Array  # [N] float32, each move's weight in the loss


class Pupil(Protocol):
    """A network, and a table of logits for each message that is added to it and starts at 0, under Adam."""

    def study(self, moves: Array) -> None:
        """One update for each batch of these moves of the lesson, in their order."""

    def logits(self, moves: Array) -> Array: ...

    def learned(self) -> tuple[Network, Array]:
        """Copies of the network and the table."""
