"""ABIG's settings."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import tyro

from buildworld import one_of

from ..limits import check_below, check_whole

# A spec on the command line, and in Python a live object too.
Part = Annotated[
    Any,
    tyro.constructors.PrimitiveConstructorSpec(
        1, "FILE.py:NAME", lambda words: words[0], lambda part: True, lambda part: [str(part)]
    ),
]

_WHOLE = {
    "iterations": (0, 100_000),
    "modelling_episodes": (1, 1_000_000),
    "guiding_episodes": (1, 1_000_000),
    "units": (1, 4096),
    "architect_epochs": (1, 100_000),
    "builder_epochs": (1, 100_000),
    "batch": (1, 1_000_000),
    "patience": (1, 100_000),
    "simulations": (0, 100_000),
}
_BELOW = {"architect_rate": 10, "builder_rate": 10, "held_out": 1, "exploration": 1000, "discount": 1}


@dataclass(frozen=True, kw_only=True)
class Config:
    """ABIG's settings."""

    control: Literal["none", "no-intent", "untrained"] = "none"
    """no-intent sends random messages in the guiding frames; untrained never trains the builder."""
    iterations: int = 25
    """Pairs of a modelling and a guiding frame."""
    modelling_episodes: int = 300
    """In each modelling frame."""
    guiding_episodes: int = 150
    """In each guiding frame. A builder that fits few episodes closely gives messages sharper meanings."""
    units: int = 64
    """In each of the two hidden layers of both networks."""
    architect_epochs: int = 40
    """Of cloning, after each modelling frame."""
    builder_epochs: int = 120
    """Of cloning, after each guiding frame."""
    batch: int = 512
    """Moves in each update."""
    architect_rate: float = 3e-3
    """Adam's learning rate for the model of the builder."""
    builder_rate: float = 3e-3
    """Adam's learning rate for the builder."""
    held_out: float = 0.0
    """The share of a frame kept aside to stop cloning early. With 0, all epochs run."""
    patience: int = 300
    """Epochs without a better held-out loss before cloning stops."""
    simulations: int = 100
    """Of the tree search, for each message."""
    exploration: float = 0.2
    """The weight of UCT's bonus."""
    discount: float = 0.95
    """Of rewards in the search."""
    builder: Part = "abig"
    """A learning builder of your own, in place of ours."""
    planner: Part = "abig"
    """A planner of your own, in place of the tree search."""
    device: str = "cpu"
    """Where torch clones."""

    def __post_init__(self) -> None:
        one_of("control", self.control, ("none", "no-intent", "untrained"))
        check_whole(self, _WHOLE)
        check_below(self, _BELOW)
