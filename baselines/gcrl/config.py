"""The goal-conditioned learner's settings."""

import os
from dataclasses import dataclass

from buildworld import SettingError

from ..limits import check_at_most, check_below, check_whole

_WHOLE = {
    "episodes": (1, 1_000_000),
    "updates": (1, 100_000),
    "batch": (1, 1_000_000),
    "memory": (1, 100_000_000),
    "lookahead": (1, 1000),
    "units": (1, 4096),
    "delay": (1, 1000),
    "warm_up": (1, 100_000_000),
    "checkpoint_every": (1, 1_000_000),
}
_AT_MOST = {"relabelled": 1, "rate": 1, "temperature": 1000, "tracking": 1, "persistence": 1}


@dataclass(frozen=True, kw_only=True)
class Learning:
    """The settings of SAC with hindsight replay, whoever chooses its goals."""

    episodes: int = 96
    """In each round, played in lock-step."""
    updates: int = 50
    """Of the critics, in each round."""
    batch: int = 256
    """Moves in each update."""
    memory: int = 8192
    """Episodes in the replay buffer."""
    relabelled: float = 0.8
    """The share of replayed moves whose goal becomes what their episode achieved later."""
    lookahead: int = 4
    """The n of n-step returns."""
    discount: float = 0.93
    """Of rewards."""
    units: int = 128
    """In each of the two hidden layers of the actor and of both critics."""
    rate: float = 2e-3
    """Adam's learning rate."""
    temperature: float = 0.02
    """The weight of entropy, against rewards that span 1."""
    delay: int = 2
    """Updates of the critics for each of the actor and the target critics."""
    tracking: float = 0.04
    """The share of the way to the critics that the target critics move."""
    persistence: float = 0.7
    """The correlation of the exploration noise from one move to the next."""
    start_from: str | None = None
    """A run folder or a shipped name, whose actor, and critics if it stores them, are the starting point."""
    warm_up: int = 2000
    """With start_from: new critics get this many updates alone, and the actor speeds up over as many."""
    store_critics: bool = False
    """Keep the critics in the finished run, for a later start_from. It triples the size."""
    checkpoint_every: int = 50
    """Rounds for each checkpoint and row of metrics."""
    device: str = "cpu"
    """Where torch updates the networks."""

    def __post_init__(self) -> None:
        check_whole(self, _WHOLE)
        check_at_most(self, _AT_MOST)
        check_below(self, {"discount": 1})
        if self.memory < self.episodes:
            raise SettingError(f"memory={self.memory} must hold a round of episodes={self.episodes}")
        if not isinstance(self.start_from, str | os.PathLike | None):
            raise SettingError(f"start_from must be a run folder or a shipped name, not {self.start_from!r}")
        if not isinstance(self.store_critics, bool):
            raise SettingError(f"store_critics must be true or false, not {self.store_critics!r}")


@dataclass(frozen=True, kw_only=True)
class Config(Learning):
    """The goal-conditioned learner's settings."""

    rounds: int = 1200
    """Each plays its episodes, and then makes its updates. Over the second half, the rate falls towards 0."""
    bonus: float = 0.0
    """Added to the rewards, of 0 to 3, of a success whose goal it can infer. 2 makes it pedagogical."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole(self, {"rounds": (0, 1_000_000)})
        check_at_most(self, {"bonus": 1000})
