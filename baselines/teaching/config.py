"""The settings of a course of lessons."""

from dataclasses import dataclass
from typing import Annotated, Literal

from buildworld import SettingError

from ..gcrl.config import SACConfig
from ..limits import Whole
from ..parts import Part
from .learners import LISTENERS
from .participants import SHOWING, TELLING

NOBODY = "none"
SCHEDULES = {
    "demonstrations": (SHOWING, SHOWING),
    "instructions": (TELLING, TELLING),
    "demonstrations-first": (SHOWING, TELLING),
    "instructions-first": (TELLING, SHOWING),
}
"""The modality of the first half of the budget, and of the rest."""


@dataclass(frozen=True, kw_only=True)
class Config(SACConfig):
    """The settings of a course of lessons."""

    folder_fields = ("teacher", "learner", "schedule")

    teacher: Part = "naive"
    """naive, pedagogical, prefers-colour, prefers-texture, none, a run folder of gcrl, or your own."""
    learner: Part = "literal"
    """literal, pragmatic, or your own."""
    schedule: Literal["demonstrations", "instructions", "demonstrations-first", "instructions-first"] = (
        "demonstrations"
    )
    """The last two change to the other modality at half the budget."""
    budget: Annotated[int, Whole(2, 10**9)] = 16_000
    """Each signal and each practice episode costs one. A run also goes on to half as many lessons."""
    tries: Annotated[int, Whole(1, 35)] = 5
    """The most signals in a lesson."""
    demonstrations: Annotated[int, Whole(1, 2**32)] = 1000
    """That one of our teachers has for each goal."""
    episodes: int = 50
    """Lessons in each round, held side by side."""
    buffer_episodes: int = 2048
    """Episodes in the learner's replay buffer, and as many demonstrations."""
    units: int = 64
    """In each of the two hidden layers of the actor and of both critics."""
    test_every: Annotated[int, Whole(1, 1_000_000)] = 5
    """Rounds for each test of the learner, and row of metrics."""
    checkpoint_every: int = 10
    """Tests for each checkpoint."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start_from is not None and not self.has_our_learner:
            raise SettingError(f"start_from is for the learners {' and '.join(LISTENERS)}, not for your own")

    @property
    def has_our_learner(self) -> bool:
        return isinstance(self.learner, str) and self.learner in LISTENERS

    @property
    def lessons(self) -> int:
        """The most that the budget pays for. Every run has at least these, so that runs compare over them."""
        return self.budget // 2

    def modality(self, spent: float) -> str:
        return SCHEDULES[self.schedule][2 * spent >= self.budget]
