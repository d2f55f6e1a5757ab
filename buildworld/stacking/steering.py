"""Steering a solid hand: up over what is in the way, across, and straight down. It reads positions only."""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import borrowed, kernel, rule, unchecked_rule
from .bodies import FINGER, PALM, TIP
from .physics import STRIDE, covered
from .rules import CEILING, CUBES, GRIPPER, HALF, HELD, NOTHING, SIDE, X, Y, Z
from .skills import OPEN, SHUT, Motion, Point, applies, destination, share

ALIGNED = 0.002
"""The hand goes down once it is this near to being over its place."""
HEADROOM = 0.008
"""Between the top of a cube and what passes over it."""
BERTH = 0.012
"""Between the side of a cube and what passes by it. It covers the corners of a cube that has turned."""
ROOM = (HALF + PALM[X] + 2 * ALIGNED, HALF + FINGER[Y] + 2 * ALIGNED)
"""What the open fingers need around a place."""


@unchecked_rule
def _clear_height(state: Array, load: int, x: float, y: float) -> float:
    """The least height of the gripper's point, or of its load, for going across by `x` and `y`."""
    depth, width = (HALF, HALF) if load != GRIPPER else (-TIP, FINGER[Y])
    height = 0.0
    for cube in range(CUBES):
        is_near = abs(state[cube, X] - state[load, X] - x / 2) < abs(x) / 2 + PALM[X] + HALF + BERTH
        is_near &= abs(state[cube, Y] - state[load, Y] - y / 2) < abs(y) / 2 + width + HALF + BERTH
        if cube != load and is_near:
            height = max(height, state[cube, Z] + HALF + depth + HEADROOM)
    return min(height, CEILING + state[load, Z] - state[GRIPPER, Z])


@rule
def steer_solid(state: Array, place: Point) -> Motion:
    """As `skills.steer`. The place is for the held cube if there is one, wherever in the fingers it sits."""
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
        return share(x), share(y), share(floor - height), -fingers if is_last else fingers
    ahead = max(_clear_height(state, load, x, y), place[Z] + ALIGNED)
    x, y = share(x), share(y)
    if height < _clear_height(state, load, STRIDE * x, STRIDE * y) - HEADROOM / 2:
        return 0.0, 0.0, share(ahead - height), 0.0  # fingers that opened here could hit a cube
    return x, y, share(ahead - height), fingers


@kernel("stacking")
def places_of(states: Array, skills: Array) -> tuple[Array, Array]:
    """The rows whose skill applies, and [N, 3] the place of each such skill."""
    going, places = np.zeros(len(states), np.bool_), np.zeros((len(states), 3))
    states = borrowed(states)
    for row in range(len(states)):
        if applies(states[row], skills[row]):
            going[row] = True
            places[row, X], places[row, Y], places[row, Z] = destination(states[row], skills[row], ROOM)
    return np.flatnonzero(going), places


@kernel("stacking")
def motions_towards(states: Array, rows: Array, places: Array) -> Array:
    """The next action [M, 4] in each of M rows."""
    motions = np.empty((len(rows), 4), np.float32)
    states = borrowed(states)
    for at, row in enumerate(rows):
        for part, value in enumerate(
            steer_solid(states[row], (places[row, X], places[row, Y], places[row, Z]))
        ):
            motions[at, part] = value
    return motions
