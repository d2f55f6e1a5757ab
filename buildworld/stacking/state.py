"""Stacking's state and dimensions, in metres, with the table top at z = 0.

A state is float32 [9, 3]: a point for each cube, one for the gripper, two header slots, then the goal.
Under MuJoCo 13 more rows follow, with the rest of what continues an episode.
"""

from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule

CUBES = 3
SIDE = 0.05
HALF = SIDE / 2
EDGE = 0.25
"""The gripper and the cubes' centres stay within this of the table's centre, in x and in y."""
CEILING = 0.175
LOW, HIGH = (-EDGE, -EDGE, HALF), (EDGE, EDGE, CEILING)
START_RANGE = 0.15
"""Cubes start within this of the table's centre, in x and in y."""
HOME = (0.0, 0.0, 0.125)
"""Where the gripper starts."""

X, Y, Z, FINGERS = range(4)  # the axes of a point, and the entries of an action
NOTHING = -1

GRIPPER, FIRST_GOAL, SLOTS = 3, 6, 9  # cube i has slot i
OPENING, HELD = (4, 0), (4, 1)  # as in `Table`
EXACT, SPARSE = (5, 0), (5, 1)  # constants: 1 for match="exact", and for reward="sparse"

VELOCITY, ANGULAR_VELOCITY, HAND_VELOCITY = 9, 12, 15  # add a cube's index to the first two
FINGER_POSITIONS, FINGER_VELOCITIES = 16, 17  # each finger's distance from the gripper's point, and its rate
RESTING = (16, 2)  # 1 if the last move left every cube still
QUATERNIONS, SIMULATED_SLOTS = 18, 22  # column i is the quaternion of cube i, w first
MAX_POSITION, MAX_VELOCITY = 1.0, 1000.0
"""A position or a velocity past these, in metres, radians and seconds, means that the simulation blew up."""


def state_space(exact: bool, sparse: bool) -> Box:
    low, high = np.zeros((2, SLOTS, 3), np.float32)
    low[: GRIPPER + 1], high[: GRIPPER + 1] = LOW, HIGH
    low[HELD], high[HELD] = NOTHING, CUBES - 1
    high[OPENING] = high[FIRST_GOAL:] = 1
    low[EXACT] = high[EXACT] = exact
    low[SPARSE] = high[SPARSE] = sparse
    return Box(low, high)


def with_simulated_slots(space: Box) -> Box:
    most = np.full((SIMULATED_SLOTS, 3), MAX_VELOCITY, np.float32)
    most[FINGER_POSITIONS] = most[QUATERNIONS:] = MAX_POSITION
    return Box(np.vstack([space.low, -most[SLOTS:]]), np.vstack([space.high, most[SLOTS:]]))


class Table(NamedTuple):
    """What is on the table: a state by name."""

    gripper: Array
    """[3], the point between the fingers."""
    opening: float
    """From 0, closed, to 1, open. Fingers that hold a cube count as closed."""
    held: int
    """The index of the cube in the gripper, or -1."""
    cubes: Array
    """[3, 3], the centres."""
    goal: Array
    """[9], the predicates."""
    turns: Array | None = None
    """[3, 4], the cubes' quaternions, under MuJoCo."""
    spreads: Array | None = None
    """[2], from the gripper's point to each finger, under MuJoCo."""


def table_of(state: Array) -> Table:
    goal = state[FIRST_GOAL:SLOTS].ravel()
    table = Table(state[GRIPPER], float(state[OPENING]), int(state[HELD]), state[:CUBES], goal)
    if len(state) == SLOTS:
        return table
    return table._replace(turns=state[QUATERNIONS:].T, spreads=state[FINGER_POSITIONS, :2])


@unchecked_rule
def others(cube: int) -> tuple[int, int]:
    """The other two of three cubes, or of three axes."""
    return (1 if cube == 0 else 0), (1 if cube == 2 else 2)
