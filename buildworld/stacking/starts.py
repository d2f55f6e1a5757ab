"""Drawing an episode: first the start, then a goal that the start does not meet."""

from typing import NamedTuple

from ..core.arrays import Array
from ..core.compiler import rule
from ..core.streams import Stream
from .physics import others
from .predicates import COUNT, achieved_in, wrong
from .rules import (
    CUBES,
    EXACT,
    FIRST_GOAL,
    GRIPPER,
    HALF,
    HELD,
    HOME,
    NOTHING,
    OPENING,
    SIDE,
    SPREAD,
    X,
    Y,
    Z,
)

SEPARATION = SIDE * 2**0.5
STACKED_SHARE = 0.2


class Setup(NamedTuple):
    goals: Array
    """The goals to draw from, with a bit for each predicate."""
    start: Array
    """The pinned slots from the first cube to the fingers, or none."""


@rule
def _draw_table(state: Array, rng: Stream) -> None:
    crowded = True
    while crowded:
        crowded = False
        for cube in range(CUBES):
            state[cube, X], state[cube, Y] = SPREAD * (2 * rng.random() - 1), SPREAD * (2 * rng.random() - 1)
            state[cube, Z] = HALF
            for other in range(cube):
                x, y = state[cube, X] - state[other, X], state[cube, Y] - state[other, Y]
                crowded |= x * x + y * y < SEPARATION * SEPARATION
    if rng.random() < STACKED_SHARE:
        top = rng.integers(CUBES)
        base = others(top)[rng.integers(2)]
        state[top, X], state[top, Y], state[top, Z] = state[base, X], state[base, Y], HALF + SIDE
    for axis in range(3):
        state[GRIPPER, axis] = HOME[axis]
    state[OPENING], state[HELD] = 1, NOTHING


@rule
def _draw_unmet_goal(state: Array, rng: Stream, goals: Array) -> bool:
    """If every goal is met, it draws any of them and returns False."""
    achieved, exact, unmet = achieved_in(state), state[EXACT] != 0, 0
    for at in range(len(goals)):
        unmet += wrong(achieved, goals[at], exact) != 0
    goal = goals[rng.integers(len(goals))]
    while unmet and not wrong(achieved, goal, exact):
        goal = goals[rng.integers(len(goals))]
    for at in range(COUNT):
        state[FIRST_GOAL + at // 3, at % 3] = goal >> at & 1
    return unmet > 0


@rule
def start(state: Array, rng: Stream, setup: Setup) -> None:
    for slot in range(len(setup.start)):
        for axis in range(3):
            state[slot, axis] = setup.start[slot, axis]
    while True:
        if not len(setup.start):
            _draw_table(state, rng)
        # A pinned start may be solved already.
        if _draw_unmet_goal(state, rng, setup.goals) or len(setup.start):
            return
