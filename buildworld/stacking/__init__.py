"""Fetch-style stacking: a gripper and three cubes on a table."""

from .goals import (
    CUBE_NAMES,
    GOAL_CLASSES,
    GOALS,
    PREDICATES,
    arrangement,
    goal_in_words,
    goal_index,
    goal_met,
)
from .language.english import instruction_from_english, instruction_to_english
from .language.instructions import (
    CUBE_WORDS,
    INSTRUCTION_LENGTH,
    SUBGOALS,
    WORDS,
    clear_description,
    curriculum,
    descriptions,
    fitting_goals,
    subgoals_of,
)
from .mujoco.bodies import SPREAD_OPEN, hand_boxes
from .observations import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    FINGER_OPENING,
    GRIPPER_POSITION,
    HELD_FLAGS,
    SCENE_SIZE,
)
from .rules import SKILL_NAMES, STRIDE
from .state import SIDE, Table, table_of

__all__ = [
    "ACHIEVED",
    "CUBE_NAMES",
    "CUBE_OFFSETS",
    "CUBE_POSITIONS",
    "CUBE_WORDS",
    "FINGER_OPENING",
    "GOALS",
    "GOAL_CLASSES",
    "GRIPPER_POSITION",
    "HELD_FLAGS",
    "INSTRUCTION_LENGTH",
    "PREDICATES",
    "SCENE_SIZE",
    "SIDE",
    "SKILL_NAMES",
    "SPREAD_OPEN",
    "STRIDE",
    "SUBGOALS",
    "WORDS",
    "Table",
    "arrangement",
    "clear_description",
    "curriculum",
    "descriptions",
    "fitting_goals",
    "goal_in_words",
    "goal_index",
    "goal_met",
    "hand_boxes",
    "instruction_from_english",
    "instruction_to_english",
    "subgoals_of",
    "table_of",
]
