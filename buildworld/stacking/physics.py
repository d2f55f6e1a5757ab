"""Quasi-static physics: cubes never turn or bounce, and all is at rest after each step.

`step` is the only thing that moves a cube.
"""

from typing import Any

from ..core.arrays import Array
from ..core.jit.compiler import rule, unchecked_rule
from .rules import CUBES, EDGE, FINGERS, GRIPPER, HALF, HELD, HIGH, LOW, NOTHING, OPENING, SIDE, X, Y, Z

STRIDE = 0.05
"""The gripper's motion along an axis for an action of 1."""
REACH = 0.03
"""The fingers take a cube whose centre is within this along each axis."""
TOLERANCE = 1e-5
"""Faces this near each other touch. It is far above the rounding of float32."""
SLIDE_GAP = 0.005


@unchecked_rule
def level_with(state: Array, one: int, other: int, axis: int) -> bool:
    """Whether two cubes overlap along an axis."""
    return bool(abs(state[one, axis] - state[other, axis]) < SIDE - TOLERANCE)


@unchecked_rule
def over(state: Array, upper: int, lower: int) -> bool:
    """Whether any part of one cube is over another."""
    higher = state[upper, Z] > state[lower, Z] + HALF
    return bool(higher and level_with(state, upper, lower, X) and level_with(state, upper, lower, Y))


@unchecked_rule
def others(cube: int) -> tuple[int, int]:
    return (1 if cube == 0 else 0), (1 if cube == 2 else 2)


@unchecked_rule
def covered(state: Array, cube: int) -> bool:
    first, second = others(cube)
    return over(state, first, cube) or over(state, second, cube)


@rule
def landing(state: Array, cube: int) -> tuple[float, bool]:
    """The height at which a falling cube stops, and whether its centre is then over its support."""
    first, second = others(cube)
    on_first, on_second = over(state, cube, first), over(state, cube, second)
    if not (on_first or on_second):
        return HALF, True
    if not on_first or (on_second and state[second, Z] > state[first, Z] + HALF):
        first = second
    elif not on_second or state[first, Z] > state[second, Z] + HALF:
        second = first
    # The support is the area that a cube's top sweeps on its way from the first to the second.
    span_x, span_y = state[second, X] - state[first, X], state[second, Y] - state[first, Y]
    x, y = state[cube, X] - state[first, X] - span_x / 2, state[cube, Y] - state[first, Y] - span_y / 2
    inside = abs(x) <= HALF + abs(span_x) / 2 and abs(y) <= HALF + abs(span_y) / 2
    inside = inside and abs(x * span_y - y * span_x) <= HALF * (abs(span_x) + abs(span_y))
    return state[first, Z] + SIDE, inside


@rule
def _slide_off(state: Array, cube: int) -> None:
    """To the nearest free place on the table along x or y. Towards the centre there always is one."""
    shortest, best_axis, best = 2 * EDGE, X, 0.0
    for way in range(4):
        axis, sign = way // 2, 1 - 2 * (way % 2)
        place = float(state[cube, axis])
        for turn in range(3):  # clearing the second cube may lead into the first
            other = others(cube)[turn % 2]
            if abs(place - state[other, axis]) < SIDE and level_with(state, cube, other, 1 - axis):
                place = state[other, axis] + sign * (SIDE + SLIDE_GAP)
        distance = abs(place - state[cube, axis])
        if abs(place) <= EDGE and distance < shortest:
            shortest, best_axis, best = distance, axis, place
    state[cube, best_axis], state[cube, Z] = best, HALF


@rule
def _carry(state: Array, cube: int, axis: int, distance: float) -> None:
    """Move a cube along an axis, until it touches another or the bounds."""
    across, beyond = others(axis)
    for other in others(cube):
        ahead = state[other, axis] - state[cube, axis]
        in_line = level_with(state, cube, other, across) and level_with(state, cube, other, beyond)
        if in_line and ahead * distance > 0:
            room = max(abs(ahead) - SIDE, 0.0)
            distance = min(max(distance, -room), room)
    state[cube, axis] = min(max(state[cube, axis] + distance, LOW[axis]), HIGH[axis])
    state[GRIPPER, axis] = state[cube, axis]


@unchecked_rule
def in_reach(state: Array, point: tuple[float, float, float]) -> int:
    """The nearest cube within REACH of a point that has nothing on it, or NOTHING."""
    nearest, shortest = NOTHING, REACH
    for cube in range(CUBES):
        distance = 0.0
        for axis in range(3):
            distance = max(distance, abs(state[cube, axis] - point[axis]))
        if distance <= shortest and not covered(state, cube):
            nearest, shortest = cube, distance
    return nearest


@unchecked_rule
def _grasp(state: Array) -> None:
    """Take the cube in reach. The gripper centres itself on it."""
    state[HELD] = nearest = in_reach(state, (state[GRIPPER, X], state[GRIPPER, Y], state[GRIPPER, Z]))
    if nearest != NOTHING:
        for axis in range(3):
            state[GRIPPER, axis] = state[nearest, axis]


@unchecked_rule
def step(state: Array, action: Any) -> None:
    """The gripper moves, and then the fingers open (above 0), close (below 0) or stay as they are."""
    held = int(state[HELD])
    if held == NOTHING:
        for axis in range(3):
            state[GRIPPER, axis] = min(
                max(state[GRIPPER, axis] + STRIDE * action[axis], LOW[axis]), HIGH[axis]
            )
    else:
        # Rising first and sinking last lets a cube clear the edge of another.
        for axis in (Z, X, Y) if action[Z] > 0 else (X, Y, Z):
            _carry(state, held, axis, STRIDE * action[axis])
    if action[FINGERS] < 0:
        state[OPENING] = 0
        if held == NOTHING:
            _grasp(state)
    elif action[FINGERS] > 0:
        state[OPENING], state[HELD] = 1, NOTHING
        if held != NOTHING:
            state[held, Z], stays = landing(state, held)
            if not stays:
                _slide_off(state, held)
