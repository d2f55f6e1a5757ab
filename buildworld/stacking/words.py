"""The table and its goals in English."""

from collections.abc import Sequence
from typing import Any

from ..core.arrays import Array
from ..core.world import Moment
from .config import Config
from .goals import GOAL_CLASSES, ORDERS, goal_index
from .observations import read
from .physics import REACH, STRIDE
from .predicates import ABOVE_PAIRS, CLOSE_PAIRS, above, close
from .rules import NOTHING, SIDE, table_of

CUBE_NAMES = ("striped blue", "plain red", "plain blue")

_GOALS = {
    "apart": "all three cubes apart",
    "close_1": "{1} close to {0}",
    "close_2": "{1} and {2} each close to {0}",
    "close_3": "all three cubes close together",
    "stack_2": "{1} on {0}",
    "stack_2_base_close": "{1} on {0}, with {2} close to the base",
    "stack_2_all_close": "{1} on {0}, with {2} close to both",
    "pyramid": "{2} across {0} and {1}",
    "stack_3": "{2} on {1} on {0}",
}
_ACTIONS = {
    "skills": "Take needs an empty gripper and a cube with nothing on it. Put needs a cube in the gripper.",
    "continuous": (
        f"An action is four numbers from -1 to 1. Three move the gripper by up to {STRIDE} along x, y and z. "
        f"The last opens the fingers if above 0, and if below 0 closes them on a cube within {REACH}."
    ),
}


def goal_in_words(goal: Any) -> str:
    """For a goal's index or its nine predicates."""
    index = goal_index(goal)
    return _GOALS[GOAL_CLASSES[index]].format(*(CUBE_NAMES[cube] for cube in ORDERS[index]))


def _point(point: Array) -> str:
    return "({:z.3f}, {:z.3f}, {:z.3f})".format(*point.tolist())


def sentences(state: Array) -> list[str]:
    table = table_of(state)
    fingers = "is open" if table.opening else "is closed and empty"
    return [
        f"The gripper is at {_point(table.gripper)} and "
        f"{fingers if table.held == NOTHING else f'holds cube {table.held}'}.",
        *(f"Cube {cube} ({name}) is at {_point(table.cubes[cube])}." for cube, name in enumerate(CUBE_NAMES)),
        *(f"Cubes {i} and {j} are close." for i, j in CLOSE_PAIRS if close(state, i, j)),
        *(f"Cube {i} is on cube {j}." for i, j in ABOVE_PAIRS if above(state, i, j)),
    ]


def action_in_words(config: Config, action: Any) -> str:
    if action is None:
        return "none"
    return config.action_names[action] if config.action_names else " ".join(f"{a:z.2f}" for a in action)


def text(config: Config, moment: Moment, signal: Sequence[str] = ()) -> str:
    """`signal` is the lines for a teaching id's signal, which takes the place of the message."""
    message = "" if signal else f"message {'none' if moment.message is None else moment.message}, "
    action = action_in_words(config, moment.builder_action)
    status = f"move {moment.move}/{moment.horizon}, {message}action {action}"
    return "\n".join(
        [
            f"goal: {goal_in_words(table_of(moment.state).goal)}",
            *signal,
            *sentences(moment.state),
            status + (", success" if moment.success else ""),
        ]
    )


def describe(config: Config, blank: Array, role: str, scene: Array, goal: Array | None) -> str:
    state = blank.copy()
    read(scene, table_of(blank).goal, state)
    said = [
        f"Three cubes of side {SIDE} are on a table.",
        "A point is (x, y, z) in metres, with (0, 0, 0) at the centre of the table top.",
        *sentences(state),
        _ACTIONS[config.control],
    ]
    if goal is not None:
        only = ", and no other cubes close or stacked" if config.match == "exact" and goal.any() else ""
        said.append(f"The goal is to end with an empty gripper and {goal_in_words(goal)}{only}.")
    return " ".join(said)
