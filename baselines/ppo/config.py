"""PPO's settings."""

from dataclasses import dataclass
from typing import Literal

from buildworld import one_of

from ..limits import check_at_most, check_whole

_WHOLE = {
    "rounds": (0, 1_000_000),
    "episodes": (2, 1_000_000),
    "units": (1, 4096),
    "epochs": (1, 100_000),
    "batch": (2, 1_000_000),
}
_AT_MOST = {"rate": 10, "discount": 1, "trace": 1, "clip": 10, "entropy": 1000, "shaping": 1000}


@dataclass(frozen=True, kw_only=True)
class Config:
    """PPO's settings."""

    role: Literal["architect", "builder"] = "architect"
    """Who learns. A builder is given the task's reward, which ABIG's builder never is."""
    partner: str = "oracle"
    """The fixed agent in the other role: a shipped name, a run folder or file.py:name."""
    rounds: int = 500
    """Each plays its episodes, learns from them, and stores a checkpoint."""
    episodes: int = 128
    """In each round, played in lock-step."""
    units: int = 128
    """In each of the two hidden layers of the policy and of the critic."""
    epochs: int = 3
    """Passes over a round's moves."""
    batch: int = 512
    """Moves in each update."""
    rate: float = 5e-3
    """Adam's learning rate in the first round. It falls in a straight line towards 0."""
    discount: float = 0.8
    """Of rewards."""
    trace: float = 0.3
    """The lambda of generalised advantage estimation."""
    clip: float = 0.3
    """How far an update may move the ratio of an action's probabilities."""
    entropy: float = 0.02
    """The weight of the entropy bonus."""
    shaping: float = 1.0
    """What an architect earns, on top of the reward, for each move-to-go fewer. A builder gets none."""

    def __post_init__(self) -> None:
        one_of("role", self.role, ("architect", "builder"))
        check_whole(self, _WHOLE)
        check_at_most(self, _AT_MOST)
