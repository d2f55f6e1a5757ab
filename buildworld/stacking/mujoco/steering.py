"""Steering a solid hand: up over what is in the way, across, and straight down. It reads positions only.

Skills and the oracle steer all the way. A continuous action is assisted only to take a cube and to leave one,
and not at all with `gripper="plain"`.
"""

import numpy as np

from ...core.arrays import Array
from ...core.jit.compiler import borrowed, kernel, rule, unchecked_rule
from ..rules import OPEN, SHUT, STRIDE, Motion, Point, action_for, applies, covered, destination, in_reach
from ..state import CEILING, CUBES, FINGERS, GRIPPER, HALF, HELD, HIGH, LOW, NOTHING, OPENING, SIDE, X, Y, Z
from .bodies import FINGER, PALM, PALM_HEIGHT, SPREAD_OPEN, TIP

ALIGNED = 0.002
"""The hand goes down once it is this near to being over its place."""
HEADROOM = 0.008
"""Between the top of a cube and what passes over it."""
SIDE_CLEARANCE = 0.012
"""Between the side of a cube and what passes by it. It covers the corners of a cube that has turned."""
ROOM = (HALF + PALM[X] + 2 * ALIGNED, HALF + FINGER[Y] + 2 * ALIGNED)
"""What the open fingers need around a place."""


@unchecked_rule
def _clear_height(state: Array, load: int, x: float, y: float) -> float:
    """The least height of the gripper's point, or of its load, for going across by `x` and `y`."""
    depth, width = (HALF, HALF) if load != GRIPPER else (-TIP, FINGER[Y])
    height = 0.0
    for cube in range(CUBES):
        is_near = abs(state[cube, X] - state[load, X] - x / 2) < abs(x) / 2 + PALM[X] + HALF + SIDE_CLEARANCE
        is_near &= abs(state[cube, Y] - state[load, Y] - y / 2) < abs(y) / 2 + width + HALF + SIDE_CLEARANCE
        if cube != load and is_near:
            height = max(height, state[cube, Z] + HALF + depth + HEADROOM)
    return min(height, CEILING + state[load, Z] - state[GRIPPER, Z])


@rule
def steer_solid(state: Array, place: Point) -> Motion:
    """As `rules.steer`. The place is for the held cube if there is one, wherever in the fingers it sits."""
    held = int(state[HELD])
    load, fingers = (GRIPPER, OPEN) if held == NOTHING else (held, SHUT)
    if held != NOTHING and covered(state, held):
        return 0.0, 0.0, 0.0, OPEN
    x, y, height = place[X] - state[load, X], place[Y] - state[load, Y], state[load, Z]
    if max(abs(x), abs(y)) <= ALIGNED:
        floor = place[Z]
        for cube in range(CUBES):
            is_under = max(abs(state[cube, X] - place[X]), abs(state[cube, Y] - place[Y])) < SIDE - ALIGNED
            if held not in (NOTHING, cube) and is_under:
                floor = max(floor, state[cube, Z] + SIDE)
        is_last = abs(floor - height) <= STRIDE + ALIGNED
        return action_for(x), action_for(y), action_for(floor - height), -fingers if is_last else fingers
    ahead = max(_clear_height(state, load, x, y), place[Z] + ALIGNED)
    x, y = action_for(x), action_for(y)
    if height < _clear_height(state, load, STRIDE * x, STRIDE * y) - HEADROOM / 2:
        return 0.0, 0.0, action_for(ahead - height), 0.0  # fingers that opened here could hit a cube
    return x, y, action_for(ahead - height), fingers


@kernel("stacking")
def places_of(states: Array, skills: Array) -> tuple[Array, Array]:
    """The sub-environments whose skill applies, and [N, 3] the place of each such skill."""
    going, places = np.zeros(len(states), np.bool_), np.zeros((len(states), 3))
    states = borrowed(states)
    for row in range(len(states)):
        if applies(states[row], skills[row]):
            going[row] = True
            places[row, X], places[row, Y], places[row, Z] = destination(states[row], skills[row], ROOM)
    return np.flatnonzero(going), places


@kernel("stacking")
def motions_towards(states: Array, rows: Array, places: Array) -> Array:
    """The next action [M, 4] in each of M sub-environments."""
    motions = np.empty((len(rows), 4), np.float32)
    states = borrowed(states)
    for at, row in enumerate(rows):
        for part, value in enumerate(
            steer_solid(states[row], (places[row, X], places[row, Y], places[row, Z]))
        ):
            motions[at, part] = value
    return motions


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
def assisted(state: Array, motion: Motion) -> tuple[Motion, int]:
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
            return (0.0, 0.0, max(motion[Z], action_for(rise)), 0.0), NOTHING
    return motion, NOTHING
