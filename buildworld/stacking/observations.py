"""What the agents see of a state, and the way back from what the architect sees."""

import numpy as np
from gymnasium.spaces import Box

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from .goals import PREDICATE_COUNT, achieved_in
from .state import CUBES, FIRST_GOAL, GRIPPER, HELD, HIGH, LOW, NOTHING, OPENING

# Where each part of a scene starts. Positions and offsets are x, y, z in metres, cube after cube.
GRIPPER_POSITION, FINGER_OPENING, CUBE_POSITIONS, CUBE_OFFSETS, HELD_FLAGS, ACHIEVED = 0, 3, 4, 13, 22, 25
SCENE_SIZE = ACHIEVED + PREDICATE_COUNT


def scene_space() -> Box:
    low, high = np.zeros(SCENE_SIZE, np.float32), np.ones(SCENE_SIZE, np.float32)
    low[:FINGER_OPENING], high[:FINGER_OPENING] = LOW, HIGH
    low[CUBE_POSITIONS:CUBE_OFFSETS], high[CUBE_POSITIONS:CUBE_OFFSETS] = LOW * CUBES, HIGH * CUBES
    span = (high - low)[CUBE_POSITIONS:CUBE_OFFSETS]
    low[CUBE_OFFSETS:HELD_FLAGS], high[CUBE_OFFSETS:HELD_FLAGS] = -span, span
    return Box(low, high)


def holding(scenes: Array) -> Array:
    return np.asarray(scenes[:, HELD_FLAGS:ACHIEVED].any(axis=1))


@unchecked_rule
def write_scene(state: Array, out: Array) -> None:
    achieved = achieved_in(state)
    for axis in range(3):
        out[GRIPPER_POSITION + axis] = state[GRIPPER, axis]
    out[FINGER_OPENING] = state[OPENING]
    for cube in range(CUBES):
        for axis in range(3):
            out[CUBE_POSITIONS + 3 * cube + axis] = state[cube, axis]
            out[CUBE_OFFSETS + 3 * cube + axis] = state[cube, axis] - state[GRIPPER, axis]
        out[HELD_FLAGS + cube] = state[HELD] == cube
    for at in range(PREDICATE_COUNT):
        out[ACHIEVED + at] = achieved >> at & 1


@unchecked_rule
def write_goal(state: Array, out: Array) -> None:
    for at in range(PREDICATE_COUNT):
        out[at] = state[FIRST_GOAL + at // 3, at % 3]


@unchecked_rule
def read(scene: Array, goal: Array, state: Array) -> None:
    state[OPENING], state[HELD] = scene[FINGER_OPENING], NOTHING
    for axis in range(3):
        state[GRIPPER, axis] = scene[GRIPPER_POSITION + axis]
    for cube in range(CUBES):
        for axis in range(3):
            state[cube, axis] = scene[CUBE_POSITIONS + 3 * cube + axis]
        if scene[HELD_FLAGS + cube]:
            state[HELD] = cube
    for at in range(PREDICATE_COUNT):
        state[FIRST_GOAL + at // 3, at % 3] = goal[at]
