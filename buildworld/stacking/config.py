"""Stacking's settings and pinned starts, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.checks import dictionary, one_of, sequence, whole_number
from ..core.errors import SettingError
from .goals import (
    GOAL_BITS,
    GOAL_CLASSES,
    GOALS,
    MATCHES,
    PREDICATE_COUNT,
    RECIPES,
    REWARDS,
    goal_index,
    goal_met,
)
from .mujoco.bodies import SPREAD_OPEN, hand_boxes
from .rules import SKILL_NAMES, TOLERANCE, landing, level_with
from .starts import Setup, ShowSetup
from .state import CUBES, GRIPPER, HALF, HELD, HIGH, LOW, NOTHING, OPENING, Z

HORIZONS = {"continuous": 50, "skills": 12}
"""For each control. The oracle needs at most 6 skills."""
PHYSICS = ("quasi-static", "mujoco")
GRIPPERS = ("assisted", "plain")


@dataclass(frozen=True)
class Config:
    control: str
    match: str
    reward: str
    goals: tuple[int, ...]
    """The rows of GOALS that episodes sample from."""
    physics: str
    gripper: str

    @property
    def action_names(self) -> tuple[str, ...]:
        return SKILL_NAMES if self.control == "skills" else ()

    @property
    def blind_goal(self) -> Array:
        """The goal that meets most of those sampled. A tie goes to the last, which fewest starts meet."""
        counts = goal_met(GOALS[:, None], GOALS[list(self.goals)], self.match).sum(axis=1)
        return np.array(GOALS[np.flatnonzero(counts == counts.max())[-1]])

    def setup(self, options: Mapping[str, Any]) -> Setup:
        start, goal = options.get("start"), options.get("goal")
        slots = np.empty((0, 3), np.float32) if start is None else _start_slots(start)
        if start is not None and self.physics == "mujoco":
            _refuse_hand_in_cube(slots)
        return Setup(GOAL_BITS[list(self.goals if goal is None else _goals(goal))], slots)

    def show_setup(self, options: Mapping[str, Any]) -> ShowSetup:
        try:
            architect = self.setup({"start": options.get("architect_start")})
        except SettingError as error:
            raise SettingError(f"in architect_start, {error}") from None
        return ShowSetup(*self.setup(options), architect.start)


def _goals(goal: Any) -> tuple[int, ...]:
    """The rows that are named by an index, a class, nine predicates, or a list of those."""
    if isinstance(goal, str):
        name = one_of("goal", goal, RECIPES)
        return tuple(index for index, each in enumerate(GOAL_CLASSES) if each == name)
    listed = goal.tolist() if isinstance(goal, np.ndarray) else goal
    if not isinstance(listed, list | tuple | range):
        return (goal_index(listed),)
    if len(listed) == PREDICATE_COUNT and all(isinstance(each, Real) and each in (0, 1) for each in listed):
        return (goal_index(listed),)
    if not listed:
        raise SettingError(f"goal is an empty list. Give indices, or choose from: {', '.join(RECIPES)}")
    return tuple(sorted({index for each in listed for index in _goals(each)}))


def _number(name: str, value: Any, low: float, high: float) -> float:
    """Allows for the rounding of float32, so that whatever a scene shows can be pinned."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low - TOLERANCE <= value <= high + TOLERANCE):
        raise SettingError(f"{name} must be a number from {low} to {high}, not {value!r}")
    return min(max(float(value), low), high)


def _point(name: str, value: Any) -> list[float]:
    parts = zip("xyz", sequence(name, value, "a point [x, y, z]", 3), LOW, HIGH, strict=True)
    return [_number(f"{axis} of {name}", each, low, high) for axis, each, low, high in parts]


def _start_slots(start: Any) -> Array:
    dictionary("start", start, "gripper, cubes and held", ("gripper", "cubes", "held", "opening"))
    slots = np.zeros((HELD[0] + 1, 3), np.float32)
    slots[GRIPPER] = _point("start's gripper", start.get("gripper"))
    for cube, point in enumerate(sequence("start's cubes", start.get("cubes"), f"{CUBES} points", CUBES)):
        slots[cube] = _point(f"start's cube {cube}", point)
    held = NOTHING if start.get("held") is None else whole_number("start's held", start["held"], 0, CUBES - 1)
    opening = _number("start's opening", start.get("opening", int(held == NOTHING)), 0, 1)
    if held != NOTHING and (opening or (slots[held] != slots[GRIPPER]).any()):
        raise SettingError(f"start's held cube {held} must be at the gripper, with an opening of 0")
    slots[OPENING], slots[HELD] = opening, held
    _refuse_impossible(slots)
    return slots


def _refuse_impossible(slots: Array) -> None:
    for one, other in combinations(range(CUBES), 2):
        if all(level_with(slots, one, other, axis) for axis in range(3)):
            raise SettingError(f"start's cubes {one} and {other} overlap")
    held, without_held = int(slots[HELD]), slots.copy()
    if held != NOTHING:
        without_held[held, Z] = np.inf  # it supports nothing
    for cube in (cube for cube in range(CUBES) if cube != held):
        height, stays = landing(without_held, cube)
        if abs(slots[cube, Z] - height) > TOLERANCE:
            raise SettingError(f"start's cube {cube} floats: it would rest at z = {height:.3f}")
        if not stays:
            raise SettingError(f"start's cube {cube} would slide off: its centre is not over its support")


def _refuse_hand_in_cube(slots: Array) -> None:
    spread = SPREAD_OPEN * slots[OPENING] if slots[HELD] == NOTHING else HALF
    for centre, halves in hand_boxes(slots[GRIPPER], np.full(2, spread)):
        for cube in np.flatnonzero((abs(slots[:CUBES] - centre) - halves < HALF - TOLERANCE).all(axis=1)):
            raise SettingError(f"start's gripper is partly inside cube {cube}: under MuJoCo it is solid")


def checked(
    control: Any, match: Any, reward: Any, goal: Any, physics: Any = PHYSICS[0], gripper: Any = GRIPPERS[0]
) -> Config:
    config = Config(
        one_of("control", control, HORIZONS),
        one_of("match", match, MATCHES),
        one_of("reward", reward, REWARDS),
        tuple(range(len(GOALS))) if goal is None else _goals(goal),
        one_of("physics", physics, PHYSICS),
        one_of("gripper", gripper, GRIPPERS),
    )
    if config.gripper == "plain" and config.physics != "mujoco":
        raise SettingError("gripper='plain' needs physics='mujoco': the quasi-static gripper has no fingers")
    if config.gripper == "plain" and config.control == "skills":
        raise SettingError("gripper='plain' needs control='continuous': a skill steers by the cubes' poses")
    return config
