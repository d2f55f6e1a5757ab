"""The settings of abig-plus."""

from dataclasses import dataclass
from typing import Literal

from buildworld import one_of

from .. import abig
from ..limits import check_at_most, check_below, check_whole
from .balance import BALANCES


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
    fewest_batches: int = 24
    """In an epoch. A frame with few moves gets smaller batches."""
    table_rate: float = 0.05
    """Adam's learning rate for a table of action logits for each message. With 0 there is no table."""
    balance: Literal["both", "actions", "none"] = "both"
    """What weighs equally in self-imitation: all actions and all messages, all actions, or all moves."""
    sharpening: float = 1.5
    """Multiplies the builder's logits after it has learned."""
    babbling: float = 0.2
    """The share of a guiding frame's messages that the architect draws at random."""

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("balance", self.balance, BALANCES)
        check_whole(self, {"fewest_batches": (1, 1_000_000)})
        check_below(self, {"table_rate": 10})
        check_at_most(self, {"sharpening": 100, "babbling": 1})
