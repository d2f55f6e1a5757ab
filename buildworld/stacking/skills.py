"""Skills: take a cube, or put the held one somewhere. Each steers the gripper through the same physics."""

import math

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import rule, unchecked_rule
from .goals import LOOSE, SNUG
from .physics import STRIDE, covered, others, step
from .predicates import CLOSE
from .rules import CUBES, EDGE, GRIPPER, HALF, HELD, NOTHING, SIDE, SPREAD, X, Y, Z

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
_LINES = np.linspace(-SPREAD, SPREAD, 7)
_GRID = np.array([(x, y) for x in _LINES for y in _LINES])


@unchecked_rule
def _flaws(state: Array, x: float, y: float, cube: int, wants_close: bool) -> int:
    """How badly a place on the table suits another cube. To collide is worse than any wrong predicate."""
    x, y, z = x - state[cube, X], y - state[cube, Y], HALF - state[cube, Z]
    squared = x * x + y * y + z * z
    suits = squared < (CLOSE - MARGIN) ** 2 if wants_close else squared > (CLOSE + MARGIN) ** 2
    return int(4 * (max(abs(x), abs(y)) < SIDE + MARGIN) + (not suits) * (1 + wants_close))


@unchecked_rule
def _cramps(state: Array, x: float, y: float, cube: int, room: Room) -> bool:
    return bool(abs(x - state[cube, X]) < room[X] and abs(y - state[cube, Y]) < room[Y])


@rule
def _on_table(state: Array, first: int, second: int, skill: int, room: Room) -> Point:
    """The nearest of the places that are close to the cubes that the skill names, and to no other."""
    is_away = skill == PUT_AWAY
    places = _GRID if is_away else _RING
    least, best_x, best_y = math.inf, 0.0, 0.0
    for at in range(len(places)):
        x, y = places[at, X], places[at, Y]
        if not is_away:
            x, y = x + state[first, X], y + state[first, Y]
        flaws = _flaws(state, x, y, first, not is_away) + _flaws(
            state, x, y, second, skill == PUT_BESIDE_BOTH
        )
        cramped = 0.5 * (_cramps(state, x, y, first, room) or _cramps(state, x, y, second, room))
        # No squared distance on the table passes 0.5, so it only decides among equal flaws.
        cost = flaws + cramped + (x - state[GRIPPER, X]) ** 2 + (y - state[GRIPPER, Y]) ** 2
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
    return _on_table(state, first, second, skill, room)


@unchecked_rule
def share(distance: float) -> float:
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
        return share(x), share(y), share(down), -fingers if abs(down) <= STRIDE + SLACK else fingers
    if held != NOTHING and up > STRIDE + SLACK:
        return 0.0, 0.0, 1.0, fingers
    return share(x), share(y), share(up), fingers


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
