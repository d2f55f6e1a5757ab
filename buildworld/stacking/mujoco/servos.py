"""The compiled work round MuJoCo's rollout: a state as MuJoCo's vector, and the hand's low-level controller.

A vector is the time, then the positions, then the velocities. The controller turns an action into the targets
of the hand's five servos in each substep.
"""

import numpy as np

from ...core.arrays import Array
from ...core.jit.compiler import borrowed, kernel, rule, unchecked_rule
from ..rules import SLACK, Point
from ..state import (
    ANGULAR_VELOCITY,
    CUBES,
    FINGER_POSITIONS,
    FINGER_VELOCITIES,
    FINGERS,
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
    X,
    Y,
    Z,
)
from .bodies import FINGER, FINGER_HEIGHT, PALM, PALM_HEIGHT, SPREAD_OPEN, TIP, extent
from .steering import assisted, target_of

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


_EARLY, _LATE = np.cumsum([(1, 2, 2, 1, 0, 0, 0, 0), (0, 0, 1, 2, 2, 1, 0, 0)], axis=1) / 6
"""The share of a motion that is done after each substep. The last two are for gripping and letting go."""
_STRAIGHT = (_EARLY + _LATE) / 2
SUBSTEPS = len(_EARLY)
TIMESTEP = DURATION / SUBSTEPS

GRAVITY = 9.81
CUBE_MASS, PALM_MASS, FINGER_MASS = 0.1, 0.02, 0.005  # kg
STIFFNESS, DAMPING = 150.0, 2.0
"""Of the hand, in N/m and N s/m. It is soft, and arrives because its targets allow for its inertia."""
FINGER_STIFFNESS, SQUEEZE = 100_000.0, 0.003
"""A finger aims this far inside the cube that it holds. That gives 300 N, which a turned cube needs."""
CLEARANCE = 0.002
"""Between a pad and the cube that it has just let go, or is about to take."""


@rule
def _plan_fingers(state: Array, fingers: float, taken: int, spreads: Array) -> None:
    """Write the spread that both fingers aim for in each substep."""
    now = 0.5 * (state[FINGER_POSITIONS, 0] + state[FINGER_POSITIONS, 1])
    if state[HELD] != NOTHING:
        spreads[:] = now - SQUEEZE
        if fingers > 0:
            spreads[-1] = now + CLEARANCE
    elif taken != NOTHING and fingers != 0:
        spreads[:] = max(extent(state[QUATERNIONS:, taken], X) + 2 * CLEARANCE, SPREAD_OPEN)
        if fingers < 0:
            # The pads touch first. Pads that met the cube at speed would sink into it.
            spreads[-2], spreads[-1] = HALF - SQUEEZE / 20, HALF - SQUEEZE
    else:
        opening = state[OPENING] if fingers == 0 else 1.0 * (fingers > 0)
        # Fingers that have let go of a turned cube are wider than usual, and must not close on it again.
        end = max(now, SPREAD_OPEN) if opening == 1 else SPREAD_OPEN * opening
        for at in range(SUBSTEPS):
            spreads[at] = now + (end - now) * _LATE[at]


@rule
def _plan_hand(state: Array, target: Point, is_plain: bool, targets: Array) -> None:
    """MuJoCo's discrete integrator takes a servo's force at the end of a substep, so a free hand is exact."""
    load = CUBE_MASS * (state[HELD] != NOTHING)
    mass = PALM_MASS + 2 * FINGER_MASS + load
    for axis in range(3):
        start, speed = float(state[GRIPPER, axis]), np.float64(state[HAND_VELOCITY, axis])
        place, weight = np.float64(start), load * GRAVITY * (axis == Z)
        # As in quasi-static physics, an assisted hand rises before it goes across, and sinks after.
        is_early = (axis == Z) == (target[Z] > state[GRIPPER, Z])
        for at in range(SUBSTEPS):
            share = _STRAIGHT[at] if is_plain else _EARLY[at] if is_early else _LATE[at]
            next_place = start + (target[axis] - start) * share
            next_speed = (next_place - place) / TIMESTEP
            force = mass * (next_speed - speed) / TIMESTEP + DAMPING * next_speed + weight
            targets[at, axis] = next_place + force / STIFFNESS
            place, speed = next_place, next_speed


@rule
def _may_disturb(state: Array, target: Point, spread: float) -> bool:
    """Whether the hand moves, and a cube meets the box that it sweeps on its way to a target and a spread."""
    change = max(abs(spread - state[FINGER_POSITIONS, 0]), abs(spread - state[FINGER_POSITIONS, 1]))
    for axis in range(3):
        change = max(change, abs(target[axis] - state[GRIPPER, axis]), abs(state[HAND_VELOCITY, axis]))
    widest, top = max(spread, state[FINGER_POSITIONS, 0], state[FINGER_POSITIONS, 1]), PALM_HEIGHT + PALM[Z]
    halves = max(widest + 2 * FINGER[X], PALM[X]), PALM[Y], (top - TIP) / 2
    for cube in range(CUBES):
        meets = change > SLACK
        for axis in range(3):
            middle = (state[GRIPPER, axis] + target[axis] + (top + TIP) * (axis == Z)) / 2
            sweep = abs(target[axis] - state[GRIPPER, axis]) / 2 + halves[axis]
            meets &= (
                abs(state[cube, axis] - middle) < sweep + extent(state[QUATERNIONS:, cube], axis) + CLEARANCE
            )
        if meets:
            return True
    return False


@rule
def _command(state: Array, action: Array, is_plain: bool, vector: Array, targets: Array) -> bool:
    told = np.float64(action[X]), np.float64(action[Y]), np.float64(action[Z]), np.float64(action[FINGERS])
    motion, taken = (told, NOTHING) if is_plain else assisted(state, told)
    target = target_of(state, motion)
    _plan_fingers(state, motion[FINGERS], taken, targets[:, 3])
    if motion[FINGERS] != 0:
        state[OPENING] = motion[FINGERS] > 0
    if state[RESTING] and not _may_disturb(state, target, targets[-1, 3]):
        for axis in range(3):
            state[GRIPPER, axis], state[HAND_VELOCITY, axis] = target[axis], 0
        for finger in range(2):
            state[FINGER_POSITIONS, finger], state[FINGER_VELOCITIES, finger] = targets[-1, 3], 0
        return False
    for at in range(SUBSTEPS):
        targets[at, 4] = targets[at, 3]
    _plan_hand(state, target, is_plain, targets)
    pack(state, vector)
    return True


@kernel("stacking")
def command(states: Array, actions: Array, is_plain: bool) -> tuple[Array, Array, Array]:
    """The M sub-environments to simulate, their vectors, and their servos' targets [M, SUBSTEPS, SERVOS].

    In the others the cubes are at rest and the hand disturbs none, so it is put where it would arrive.
    """
    rows, count = np.empty(len(states), np.int64), 0
    vectors, targets = np.empty((len(states), VECTOR_SIZE)), np.empty((len(states), SUBSTEPS, SERVOS))
    states, actions = borrowed(states), borrowed(actions)
    for row in range(len(states)):
        rows[count] = row
        count += _command(states[row], actions[row], is_plain, vectors[count], targets[count])
    return rows[:count], vectors[:count], targets[:count]
