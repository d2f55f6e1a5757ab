"""The settings of abig-plus."""

from dataclasses import dataclass
from typing import Annotated, Literal

from .. import abig
from ..limits import AtMost, Below, Whole


@dataclass(frozen=True, kw_only=True)
class Config(abig.Config):
    """ABIG's settings with other defaults, and those of the new parts."""

    iterations: int = 20
    """Pairs of a modelling and a guiding frame."""
    modelling_episodes: int = 150
    """In each modelling frame."""
    units: int = 32
    """In each of the two hidden layers of both networks."""
    architect_epochs: int = 6
    """Of cloning, after each modelling frame."""
    builder_epochs: int = 6
    """Of cloning, after each guiding frame."""
    builder_rate: float = 1e-3
    """Adam's learning rate for the builder's network. A slow one leaves the meanings to the table."""
    simulations: int = 0
    """Of the tree search, for each message. With 0 the architect looks one move ahead."""
    fewest_batches: Annotated[int, Whole(1, 1_000_000)] = 24
    """In an epoch. A frame with few moves gets smaller batches."""
    table_rate: Annotated[float, Below(10)] = 0.05
    """Adam's learning rate for a table of action logits for each message. With 0 there is no table."""
    balance: Literal["both", "actions", "none"] = "both"
    """What weighs equally in self-imitation: all actions and all messages, all actions, or all moves."""
    sharpening: Annotated[float, AtMost(100)] = 1.5
    """Multiplies the builder's logits after it has learned."""
    babbling: Annotated[float, AtMost(1)] = 0.2
    """The share of a guiding frame's messages that the architect draws at random."""
