"""What the builder's actions do to a state: `step` for a continuous action, and `perform` for a skill.

The physics is quasi-static: cubes never rotate or bounce, and all is at rest after each step. Only `step`
moves a cube. A skill takes a cube or puts the held one somewhere, by steering the gripper through steps.
"""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import rule, unchecked_rule
from .goals import CLOSE, LOOSE, SNUG
from .state import (
    CUBES,
    EDGE,
    FINGERS,
    GRIPPER,
    HALF,
    HELD,
    HIGH,
    LOW,
    NOTHING,
    OPENING,
    SIDE,
    START_RANGE,
    X,
    Y,
    Z,
    others,
)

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
        for attempt in range(3):  # clearing the second cube may lead into the first
            other = others(cube)[attempt % 2]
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


WAIT, TAKE, PUT_ON, PUT_BESIDE, PUT_ACROSS, PUT_BESIDE_BOTH, PUT_AWAY = 0, 1, 4, 7, 10, 11, 12
"""TAKE, PUT_ON and PUT_BESIDE name a cube: add its index."""
SKILL_NAMES = (
    "wait",
    *(f"{verb} {cube}" for verb in ("take", "put on", "put beside") for cube in range(CUBES)),
    *("put across", "put beside both", "put away"),
)

OPEN, SHUT = 1.0, -1.0
MARGIN = 0.002
"""How far a chosen place stays from touching a cube, and from the threshold of `close`."""
SLACK = 1e-6
"""The gripper is at a place when it is within this. It allows for the rounding of float32."""
MAX_STEPS = 20
"""More than a skill takes: 2 up, 10 across the table and 3 down."""

Point = tuple[float, float, float]
Motion = tuple[float, float, float, float]
Room = tuple[float, float]
"""A cube whose centre is within this of a place, along x and y, is in the way of the fingers there."""
NO_ROOM = (0.0, 0.0)

_ANGLES = np.arange(16) * np.pi / 8
_RING = np.array([(r * np.cos(a), r * np.sin(a)) for r in (SNUG, LOOSE) for a in _ANGLES]).round(6)
"""Rounded, so that ties between places do not hang on a platform's last bit of a sine."""
_LINES = np.linspace(-START_RANGE, START_RANGE, 7)
_GRID = np.array([(x, y) for x in _LINES for y in _LINES])


@unchecked_rule
def _penalty(state: Array, x: float, y: float, cube: int, wants_close: bool) -> int:
    """How badly a place on the table suits another cube. To collide is worse than any wrong predicate."""
    x, y, z = x - state[cube, X], y - state[cube, Y], HALF - state[cube, Z]
    squared = x * x + y * y + z * z
    suits = squared < (CLOSE - MARGIN) ** 2 if wants_close else squared > (CLOSE + MARGIN) ** 2
    return int(4 * (max(abs(x), abs(y)) < SIDE + MARGIN) + (not suits) * (1 + wants_close))


@unchecked_rule
def _cramps(state: Array, x: float, y: float, cube: int, room: Room) -> bool:
    return bool(abs(x - state[cube, X]) < room[X] and abs(y - state[cube, Y]) < room[Y])


@rule
def _place_on_table(state: Array, first: int, second: int, skill: int, room: Room) -> Point:
    """The nearest of the places that are close to the cubes that the skill names, and to no other."""
    is_away = skill == PUT_AWAY
    places = _GRID if is_away else _RING
    least, best_x, best_y = math.inf, 0.0, 0.0
    for at in range(len(places)):
        x, y = places[at, X], places[at, Y]
        if not is_away:
            x, y = x + state[first, X], y + state[first, Y]
        penalty = _penalty(state, x, y, first, not is_away) + _penalty(
            state, x, y, second, skill == PUT_BESIDE_BOTH
        )
        cramped = 0.5 * (_cramps(state, x, y, first, room) or _cramps(state, x, y, second, room))
        # No squared distance on the table passes 0.5, so it only decides among equal penalties.
        cost = penalty + cramped + (x - state[GRIPPER, X]) ** 2 + (y - state[GRIPPER, Y]) ** 2
        if cost < least and max(abs(x), abs(y)) <= EDGE:
            least, best_x, best_y = cost, x, y
    return best_x, best_y, HALF


@rule
def destination(state: Array, skill: int, room: Room) -> Point:
    """Where the fingers are to close or open, for a skill that applies."""
    cube = (skill - TAKE) % CUBES
    if skill < PUT_BESIDE:
        rise = 0.0 if skill < PUT_ON else SIDE
        return np.float64(state[cube, X]), np.float64(state[cube, Y]), state[cube, Z] + rise
    first, second = others(int(state[HELD]))
    if skill == PUT_ACROSS:
        x, y = 0.5 * (state[first, X] + state[second, X]), 0.5 * (state[first, Y] + state[second, Y])
        return x, y, max(state[first, Z], state[second, Z]) + SIDE
    if skill < PUT_ACROSS and cube == second:
        first, second = second, first
    return _place_on_table(state, first, second, skill, room)


@unchecked_rule
def action_for(distance: float) -> float:
    """The entry of an action that goes as far towards `distance` as one step can."""
    return min(max(distance / STRIDE, -1.0), 1.0)


@rule
def steer(state: Array, place: Point) -> Motion:
    """The next action on the way up over the cubes, across, and down to take or to put at a place."""
    held = int(state[HELD])
    if held != NOTHING and covered(state, held):
        return 0.0, 0.0, 0.0, OPEN  # it was pushed under an overhang, and cannot rise
    x, y, down = place[X] - state[GRIPPER, X], place[Y] - state[GRIPPER, Y], place[Z] - state[GRIPPER, Z]
    up = -math.inf
    for cube in range(CUBES):
        if cube != held:
            up = max(up, state[cube, Z] + SIDE - state[GRIPPER, Z])
    across, fingers = max(abs(x), abs(y)), OPEN if held == NOTHING else SHUT
    is_clear = held == NOTHING or up <= SLACK
    if across <= SLACK + STRIDE * is_clear:
        return (
            action_for(x),
            action_for(y),
            action_for(down),
            -fingers if abs(down) <= STRIDE + SLACK else fingers,
        )
    if held != NOTHING and up > STRIDE + SLACK:
        return 0.0, 0.0, 1.0, fingers
    return action_for(x), action_for(y), action_for(up), fingers


@unchecked_rule
def applies(state: Array, skill: int) -> bool:
    held, cube = int(state[HELD]), (skill - TAKE) % CUBES
    if skill < PUT_ON:
        return skill != WAIT and held == NOTHING and not covered(state, cube)
    return held != NOTHING and (skill >= PUT_ACROSS or cube != held)


@rule
def perform(state: Array, skill: int) -> None:
    """Carry out a skill to its end. One that does not apply is a wait."""
    if applies(state, skill):
        held, place = state[HELD], destination(state, skill, NO_ROOM)
        for _ in range(MAX_STEPS):
            step(state, steer(state, place))
            if state[HELD] != held:
                return
