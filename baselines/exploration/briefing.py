"""What an explorer is told when a phase begins."""

from typing import NamedTuple


class Briefing(NamedTuple):
    """About as much as a participant is told. The walker is back at the start, facing as it first did."""

    name: str
    has_goal: bool
    new_maze: bool
    """True in the first phase, and wherever the layout is not that of the phase before."""
