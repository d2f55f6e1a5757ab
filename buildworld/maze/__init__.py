"""A maze in first person, where people and agents get the same view and the same four actions."""

from .config import PHASE_LIMIT, STEPS_A_SECOND
from .layout import Layout
from .protocol import PICTURES, PROTOCOLS, Phase, Protocol
from .rules import ACTION_NAMES, PHASES
from .states import cell_of, first_person, layout_of, phase_of, pose_of

__all__ = [
    "ACTION_NAMES",
    "PHASES",
    "PHASE_LIMIT",
    "PICTURES",
    "PROTOCOLS",
    "STEPS_A_SECOND",
    "Layout",
    "Phase",
    "Protocol",
    "cell_of",
    "first_person",
    "layout_of",
    "phase_of",
    "pose_of",
]
