"""The settings of the explorers that PPO trains."""

from dataclasses import dataclass

from ...limits import check_at_most, check_whole

_WHOLE = {
    "rounds": (0, 1_000_000),
    "rows": (2, 1_000_000),
    "steps": (1, 1_000_000),
    "frames": (1, 256),
    "units": (1, 4096),
    "epochs": (1, 100_000),
    "batch": (2, 1_000_000),
}
_AT_MOST = {"curiosity": 1000, "rate": 10, "discount": 1, "trace": 1, "clip": 10, "entropy": 1000}


@dataclass(frozen=True, kw_only=True)
class Config:
    """The explorer's settings."""

    curiosity: float = 0.0
    """The mean bonus for a step, shared out by an ICM's prediction error. The shipped ppo-icm has 0.002."""
    rounds: int = 100
    """Each learns from mazes with a trail of apples, then from mazes without, and stores a checkpoint."""
    rows: int = 96
    """Mazes that are walked in lock-step."""
    steps: int = 256
    """Of each row, in each half of a round."""
    frames: int = 4
    """The latest observations that the policy sees, each with the action that led to it."""
    units: int = 64
    """In each of the two hidden layers of the policy and of the critic."""
    epochs: int = 2
    """Passes over the steps of each half."""
    batch: int = 1024
    """Steps in each update."""
    rate: float = 3e-3
    """Adam's learning rate in the first round. It falls in a straight line towards 0."""
    discount: float = 0.98
    """Of rewards."""
    trace: float = 0.9
    """The lambda of generalised advantage estimation."""
    clip: float = 0.2
    """How far an update may move the ratio of an action's probabilities."""
    entropy: float = 0.01
    """The weight of the entropy bonus."""

    def __post_init__(self) -> None:
        check_whole(self, _WHOLE)
        check_at_most(self, _AT_MOST)
