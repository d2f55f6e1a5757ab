"""Sampling an episode: first the start, then a goal that the start does not meet."""

from typing import NamedTuple

from ..core.arrays import Array
from ..core.jit.compiler import rule
from ..core.rng import Stream
from .goals import PREDICATE_COUNT, achieved_in, mismatches
from .state import (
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
    START_RANGE,
    X,
    Y,
    Z,
    others,
)

SEPARATION = SIDE * 2**0.5
STACKED_SHARE = 0.2


class Setup(NamedTuple):
    goals: Array
    """The goals to sample from, with a bit for each predicate."""
    start: Array
    """The pinned slots from the first cube to the fingers, or none."""


class ShowSetup(NamedTuple):
    """A `Setup`, and the pinned slots of the architect's own table."""

    goals: Array
    start: Array
    own_start: Array


@rule
def _sample_scene(state: Array, rng: Stream) -> None:
    crowded = True
    while crowded:
        crowded = False
        for cube in range(CUBES):
            state[cube, X], state[cube, Y] = (
                START_RANGE * (2 * rng.random() - 1),
                START_RANGE * (2 * rng.random() - 1),
            )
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
def _pin_scene(state: Array, slots: Array) -> None:
    for slot in range(len(slots)):
        for axis in range(3):
            state[slot, axis] = slots[slot, axis]


@rule
def _unmet(state: Array, goals: Array) -> int:
    """A bit for each of `goals`, which is set if the table does not meet it."""
    achieved, exact, unmet = achieved_in(state), state[EXACT] != 0, 0
    for at in range(len(goals)):
        unmet |= (mismatches(achieved, goals[at], exact) != 0) << at
    return unmet


@rule
def _sample_goal(rng: Stream, goals: Array, allowed: int) -> int:
    """One of those whose bit is set, or any if none is."""
    at = rng.integers(len(goals))
    while allowed and not allowed >> at & 1:
        at = rng.integers(len(goals))
    return int(goals[at])


@rule
def _set_goal(state: Array, goal: int) -> None:
    for at in range(PREDICATE_COUNT):
        state[FIRST_GOAL + at // 3, at % 3] = goal >> at & 1


@rule
def start(state: Array, rng: Stream, setup: Setup) -> None:
    _pin_scene(state, setup.start)
    while True:
        if not len(setup.start):
            _sample_scene(state, rng)
        unmet = _unmet(state, setup.goals)
        _set_goal(state, _sample_goal(rng, setup.goals, unmet))
        if unmet or len(setup.start):  # A pinned start may be solved already.
            return


@rule
def _left_open(state: Array, slots: Array, goals: Array, allowed: int) -> int:
    """Pins a table if there are `slots`, and rules out the goals that it meets, unless it meets all."""
    if not len(slots):
        return allowed
    _pin_scene(state, slots)
    unmet = allowed & _unmet(state, goals)
    return unmet if unmet else allowed


@rule
def start_both(state: Array, own_state: Array, rng: Stream, setup: ShowSetup) -> None:
    """The builder's table and the architect's, and then one goal that neither meets."""
    allowed = _left_open(state, setup.start, setup.goals, (1 << len(setup.goals)) - 1)
    allowed, unmet = _left_open(own_state, setup.own_start, setup.goals, allowed), 0
    while not unmet:
        unmet = allowed
        for scene, slots in ((state, setup.start), (own_state, setup.own_start)):
            if not len(slots):
                _sample_scene(scene, rng)
                unmet &= _unmet(scene, setup.goals)
    goal = _sample_goal(rng, setup.goals, unmet)
    _set_goal(state, goal)
    _set_goal(own_state, goal)
