"""ABIG's settings."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from buildworld import one_of

from ..limits import check_at_most, check_below, check_whole
from ..parts import Part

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

PRESETS: dict[str, dict[str, Any]] = {
    "none": {},
    "paper": {
        "iterations": 60,
        "modelling_episodes": 300,
        "guiding_episodes": 300,
        "units": 126,
        "architect_epochs": 1000,
        "builder_epochs": 1000,
        "batch": 256,
        "last_batch": "dropped",
        "architect_rate": 5e-4,
        "builder_rate": 1e-4,
        "held_out": 0.3,
        "stopping": "accuracy",
        "patience": 300,
        "planner": "uct",
        "simulations": 100,
        "exploration": 2 * math.sqrt(2),
        "discount": 0.95,
        "leaf_weight": 0.5,
    },
}


class _Presets(type):
    """A dataclass's own constructor cannot tell a value that was given from its default."""

    def __call__(cls, **given: Any) -> Any:
        return super().__call__(**PRESETS[one_of("preset", given.get("preset", "none"), PRESETS)] | given)


@dataclass(frozen=True, kw_only=True)
class Config(metaclass=_Presets):
    """ABIG's settings."""

    preset: Literal["none", "paper"] = "none"
    """paper makes the published settings the defaults. Any that you give still count."""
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
    last_batch: Literal["used", "dropped"] = "used"
    """What becomes of an epoch's last moves, if they do not fill a batch."""
    architect_rate: float = 3e-3
    """Adam's learning rate for the model of the builder."""
    builder_rate: float = 3e-3
    """Adam's learning rate for the builder."""
    held_out: float = 0.0
    """The share of a frame kept aside to stop cloning early. With 0, all epochs run."""
    stopping: Literal["loss", "accuracy"] = "loss"
    """The held-out score. With loss the best epoch's network is kept, and with accuracy the last one's."""
    patience: int = 300
    """Epochs without a better held-out score before cloning stops."""
    simulations: int = 100
    """Of the tree search, for each message."""
    exploration: float = 0.2
    """The weight of UCT's bonus."""
    discount: float = 0.95
    """Of rewards in the search."""
    leaf_weight: float = 1.0
    """The share of the heuristic value that a leaf of the search is worth."""
    builder: Part = "abig"
    """A learning builder of your own, in place of ours."""
    planner: Part = "abig"
    """abig is our tree search and uct is the paper's. Or name a planner of your own."""
    device: str = "cpu"
    """Where cloning runs: cpu, or a device of torch's such as cuda."""

    def __post_init__(self) -> None:
        one_of("control", self.control, ("none", "no-intent", "untrained"))
        one_of("last_batch", self.last_batch, ("used", "dropped"))
        one_of("stopping", self.stopping, ("loss", "accuracy"))
        check_at_most(self, {"leaf_weight": 1})
        check_whole(self, _WHOLE)
        check_below(self, _BELOW)
