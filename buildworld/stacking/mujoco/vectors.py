"""Between a state and MuJoCo's vector: the time, then the positions, then the velocities."""

import numpy as np

from ...core.arrays import Array
from ...core.jit.compiler import borrowed, kernel, unchecked_rule
from ..state import (
    ANGULAR_VELOCITY,
    CUBES,
    FINGER_POSITIONS,
    FINGER_VELOCITIES,
    GRIPPER,
    HALF,
    HAND_VELOCITY,
    HELD,
    HIGH,
    LOW,
    MAX_POSITION,
    MAX_VELOCITY,
    NOTHING,
    OPENING,
    QUATERNIONS,
    RESTING,
    VELOCITY,
    Z,
)
from .bodies import FINGER_HEIGHT

DURATION = 0.04
"""Of a move, in seconds."""
STILL = 2e-4
"""In m/s."""
STALLED = 3e-4
"""A finger that stays this far from its target is pressing on something."""

SERVOS = 5
"""The hand's joints: x, y, z and the two fingers. The cubes' follow."""
_POSITIONS, _VELOCITIES = 1, 1 + SERVOS + 7 * CUBES
VECTOR_SIZE = _VELOCITIES + SERVOS + 6 * CUBES


@unchecked_rule
def pack(state: Array, vector: Array) -> None:
    vector[0] = 0
    for axis in range(3):
        vector[_POSITIONS + axis] = state[GRIPPER, axis]
        vector[_VELOCITIES + axis] = state[HAND_VELOCITY, axis]
    for finger in range(2):
        vector[_POSITIONS + 3 + finger] = state[FINGER_POSITIONS, finger]
        vector[_VELOCITIES + 3 + finger] = state[FINGER_VELOCITIES, finger]
    for cube in range(CUBES):
        place, speed = _POSITIONS + SERVOS + 7 * cube, _VELOCITIES + SERVOS + 6 * cube
        for axis in range(3):
            vector[place + axis] = state[cube, axis]
            vector[speed + axis] = state[VELOCITY + cube, axis]
            vector[speed + 3 + axis] = state[ANGULAR_VELOCITY + cube, axis]
        for part in range(4):
            vector[place + 3 + part] = state[QUATERNIONS + part, cube]


@unchecked_rule
def _unpack(vector: Array, state: Array) -> None:
    """Contacts and servos are soft, so a body can end a little out of bounds. It is put back on them."""
    fastest = 0.0
    for axis in range(3):
        state[GRIPPER, axis] = min(max(vector[_POSITIONS + axis], LOW[axis]), HIGH[axis])
        state[HAND_VELOCITY, axis] = vector[_VELOCITIES + axis]
    for finger in range(2):
        state[FINGER_POSITIONS, finger] = vector[_POSITIONS + 3 + finger]
        state[FINGER_VELOCITIES, finger] = vector[_VELOCITIES + 3 + finger]
    for cube in range(CUBES):
        place, speed = _POSITIONS + SERVOS + 7 * cube, _VELOCITIES + SERVOS + 6 * cube
        for axis in range(3):
            state[cube, axis] = min(max(vector[place + axis], LOW[axis]), HIGH[axis])
            state[VELOCITY + cube, axis] = vector[speed + axis]
            state[ANGULAR_VELOCITY + cube, axis] = vector[speed + 3 + axis]
            fastest = max(fastest, abs(vector[speed + axis]), HALF * abs(vector[speed + 3 + axis]))
        for part in range(4):
            state[QUATERNIONS + part, cube] = vector[place + 3 + part]
    state[RESTING] = fastest < STILL


@unchecked_rule
def _gripped(state: Array, target: float) -> int:
    """What stalls both closing fingers is the cube nearest to the middle of their pads."""
    nearest, shortest = NOTHING, np.inf
    if state[OPENING] == 0 and min(state[FINGER_POSITIONS, 0], state[FINGER_POSITIONS, 1]) > target + STALLED:
        for cube in range(CUBES):
            distance = 0.0
            for axis in range(3):
                distance += (state[cube, axis] - state[GRIPPER, axis] - FINGER_HEIGHT * (axis == Z)) ** 2
            if distance < shortest:
                nearest, shortest = cube, distance
    return nearest


@unchecked_rule
def _is_stable(vector: Array) -> bool:
    """MuJoCo's rollout stops at a warning, and its time then falls short. A NaN fails every comparison."""
    is_stable = abs(vector[0] - DURATION) < 1e-9
    for at in range(_POSITIONS, VECTOR_SIZE):
        is_stable &= abs(np.float32(vector[at])) <= (MAX_POSITION if at < _VELOCITIES else MAX_VELOCITY)
    return bool(is_stable)


@kernel("stacking")
def unpack_outcomes(states: Array, rows: Array, vectors: Array, targets: Array) -> bool:
    """Write the last of each row's vectors [M, substeps, VECTOR_SIZE] into its state, if all are sound."""
    states, vectors = borrowed(states), borrowed(vectors)
    for at in range(len(rows)):
        if not _is_stable(vectors[at, -1]):
            return False
        state = states[rows[at]]
        _unpack(vectors[at, -1], state)
        state[HELD] = _gripped(state, targets[at, -1, -1])
    return True
