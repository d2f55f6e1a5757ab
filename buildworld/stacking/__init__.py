"""Fetch-style stacking: a gripper and three cubes on a table."""

from .goals import GOAL_CLASSES, GOALS, arrangement, goal_index
from .observations import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    FINGER_OPENING,
    GRIPPER_POSITION,
    HELD_FLAGS,
    SCENE_SIZE,
)
from .predicates import PREDICATES, goal_met
from .rules import Table, table_of
from .skills import SKILL_NAMES
from .words import CUBE_NAMES, goal_in_words

__all__ = [
    "ACHIEVED",
    "CUBE_NAMES",
    "CUBE_OFFSETS",
    "CUBE_POSITIONS",
    "FINGER_OPENING",
    "GOALS",
    "GOAL_CLASSES",
    "GRIPPER_POSITION",
    "HELD_FLAGS",
    "PREDICATES",
    "SCENE_SIZE",
    "SKILL_NAMES",
    "Table",
    "arrangement",
    "goal_in_words",
    "goal_index",
    "goal_met",
    "table_of",
]
