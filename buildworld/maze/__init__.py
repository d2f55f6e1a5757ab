"""A maze in first person, where people and agents get the same view and the same four actions."""

from .analysis.consistency import SEARCHES, chance_consistency, choice_consistency, dfs_consistency
from .analysis.episodes import cell_of, first_person, layout_of, phase_of, pose_of
from .analysis.measures import (
    GROUPS,
    PathError,
    checked_cells,
    coverage,
    coverage_curve,
    explorer_groups,
    steps_to_goal,
)
from .config import PHASE_LIMIT, STEPS_A_SECOND
from .layouts.layout import Layout
from .protocol import PICTURES, PROTOCOLS, Phase, Protocol, maze_label
from .rules import ACTION_NAMES
from .state import PHASES

__all__ = [
    "ACTION_NAMES",
    "GROUPS",
    "PHASES",
    "PHASE_LIMIT",
    "PICTURES",
    "PROTOCOLS",
    "SEARCHES",
    "STEPS_A_SECOND",
    "Layout",
    "PathError",
    "Phase",
    "Protocol",
    "cell_of",
    "chance_consistency",
    "checked_cells",
    "choice_consistency",
    "coverage",
    "coverage_curve",
    "dfs_consistency",
    "explorer_groups",
    "first_person",
    "layout_of",
    "maze_label",
    "phase_of",
    "pose_of",
    "steps_to_goal",
]
