"""A maze in first person, where people and agents get the same view and the same four actions."""

from .choices import SEARCHES
from .config import PHASE_LIMIT, STEPS_A_SECOND
from .consistency import chance_consistency, choice_consistency, dfs_consistency
from .layout import Layout
from .measures import GROUPS, coverage, coverage_curve, explorer_groups, steps_to_goal
from .paths import PathError, checked_cells
from .protocol import PICTURES, PROTOCOLS, Phase, Protocol, maze_label
from .rules import ACTION_NAMES, PHASES
from .states import cell_of, first_person, layout_of, phase_of, pose_of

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
