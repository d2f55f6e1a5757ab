"""The two cases in which the solid hand does not just go where it is told: taking a cube, and leaving one."""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import rule, unchecked_rule
from .bodies import FINGER, PALM, PALM_HEIGHT, SPREAD_OPEN, TIP
from .physics import STRIDE, in_reach
from .rules import CUBES, FINGERS, GRIPPER, HALF, HELD, HIGH, LOW, NOTHING, OPENING, X, Y, Z
from .skills import Motion, Point, share
from .steering import HEADROOM, steer_solid


@unchecked_rule
def _end(state: Array, motion: Motion, axis: int) -> float:
    return float(min(max(state[GRIPPER, axis] + STRIDE * motion[axis], LOW[axis]), HIGH[axis]))


@unchecked_rule
def target_of(state: Array, motion: Motion) -> Point:
    return _end(state, motion, X), _end(state, motion, Y), _end(state, motion, Z)


@unchecked_rule
def _is_between_fingers(state: Array, cube: int) -> bool:
    x, y = state[cube, X] - state[GRIPPER, X], state[cube, Y] - state[GRIPPER, Y]
    is_level = TIP - HALF < state[cube, Z] - state[GRIPPER, Z] < PALM_HEIGHT
    return bool(state[OPENING] == 1 and is_level and abs(x) < HALF / 2 and abs(y) < HALF + FINGER[Y])


@unchecked_rule
def _would_strike(state: Array, cube: int, target: Point) -> bool:
    """Whether a finger or the palm would run into a cube that is between the fingers."""
    room = max(SPREAD_OPEN - HALF, abs(state[cube, X] - state[GRIPPER, X]))
    is_low = target[Z] + PALM_HEIGHT - PALM[Z] < state[cube, Z] + HALF
    return bool(abs(state[cube, X] - target[X]) > room or (is_low and target[Z] < state[GRIPPER, Z]))


@rule
def guided(state: Array, motion: Motion) -> tuple[Motion, int]:
    """What the hand does when told to make a motion, and the cube that it is on its way to take."""
    if state[HELD] != NOTHING:
        return motion, NOTHING
    target = target_of(state, motion)
    taken = in_reach(state, target) if motion[FINGERS] < 0 else NOTHING
    if taken != NOTHING:  # it lines up over the cube, and closes once it is down
        centre = np.float64(state[taken, X]), np.float64(state[taken, Y]), np.float64(state[taken, Z])
        return steer_solid(state, centre), taken
    for cube in range(CUBES):
        if _is_between_fingers(state, cube) and (motion[FINGERS] < 0 or _would_strike(state, cube, target)):
            rise = state[cube, Z] + HALF + HEADROOM - TIP - state[GRIPPER, Z]
            return (0.0, 0.0, max(motion[Z], share(rise)), 0.0), NOTHING
    return motion, NOTHING
