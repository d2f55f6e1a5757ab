"""The scripted oracle. It has no memory: each state alone says which step of the goal's recipe is next.

The recipe's first cube stays on the table, the second is put by it, and then the third. Whatever is in the
way is put away first. That meets the goal exactly, and the oracle stops as soon as the goal holds.
Where it is taught, it also sends and reads demonstrations and instructions.
"""

from functools import cache

import numpy as np

from ..core.arrays import Array, Observation
from ..core.errors import SettingError
from ..core.jit.compiler import borrowed, kernel, rule, unchecked_rule
from .goals import (
    ACROSS,
    AWAY,
    BESIDE,
    BESIDE_BOTH,
    GOAL_BITS,
    GOAL_CLASSES,
    GOALS,
    LOOSE,
    ON,
    ORDERS,
    PREDICATE_COUNT,
    RECIPES,
    bits_of,
    close,
    desired_in,
    holds,
)
from .language.instructions import clear_description, fitting_goals
from .mujoco.steering import ALIGNED, motions_towards, places_of
from .rules import (
    MARGIN,
    NO_ROOM,
    OPEN,
    PUT_ACROSS,
    PUT_AWAY,
    PUT_BESIDE,
    PUT_BESIDE_BOTH,
    PUT_ON,
    STRIDE,
    TAKE,
    WAIT,
    Motion,
    covered,
    destination,
    over,
    steer,
    step,
)
from .state import CUBES, EDGE, FINGERS, HELD, NOTHING, SIDE, SLOTS, X, Y, Z

MAX_MOVES = 200
FIRST, SECOND, THIRD, PUT_SECOND, PUT_THIRD = range(5)  # the entries of a plan


def _plans() -> Array:
    """A plan for each set of predicates. One that is no goal gets the plan of `apart`."""
    plans = []
    for name, (first, second, third) in zip(GOAL_CLASSES, ORDERS, strict=True):
        skills = {
            BESIDE: PUT_BESIDE + first,
            ACROSS: PUT_ACROSS,
            BESIDE_BOTH: PUT_BESIDE_BOTH,
            AWAY: PUT_AWAY,
        }
        put_second = (skills | {ON: PUT_ON + first})[RECIPES[name].second]
        put_third = (skills | {ON: PUT_ON + second})[RECIPES[name].third]
        plans.append((first, second, third, put_second, put_third))
    lookup = np.tile(plans[0], (2**PREDICATE_COUNT, 1))
    lookup[GOAL_BITS] = plans
    return lookup


_PLANS = _plans()


@unchecked_rule
def _on_table(state: Array, cube: int) -> bool:
    return bool(state[HELD] != cube and state[cube, Z] < SIDE)


@unchecked_rule
def _is_paired(state: Array, first: int, second: int, third: int, skill: int) -> bool:
    """Whether the second cube is where `skill` would put it, as far as the third is concerned."""
    if skill != PUT_ON + first:
        return _on_table(state, second) and close(state, first, second) == (skill != PUT_AWAY)
    offset = max(abs(state[second, X] - state[first, X]), abs(state[second, Y] - state[first, Y]))
    return bool(state[HELD] != second and offset < MARGIN and not over(state, second, third))


@rule
def _plan(state: Array) -> tuple[int, int]:
    """The next skill, and how many skills the rest of the recipe takes at most."""
    if holds(state):
        return WAIT, 0
    goal, held = desired_in(state), int(state[HELD])
    first, second, third = _PLANS[goal, FIRST], _PLANS[goal, SECOND], _PLANS[goal, THIRD]
    has_room = max(abs(state[first, X]), abs(state[first, Y])) <= EDGE - LOOSE
    clear_first = not (_on_table(state, first) and has_room)
    if not clear_first and _is_paired(state, first, second, third, _PLANS[goal, PUT_SECOND]):
        return (_PLANS[goal, PUT_THIRD], 1) if held == third else (TAKE + third, 2)

    clear_third = held == third or over(state, third, first) or over(state, third, second)
    clear_second = clear_first and (held == second or over(state, second, first))
    clear_second |= clear_third and (held == second or over(state, second, third))
    skills = 2 * (2 + clear_first + clear_second + clear_third)
    if held != NOTHING:
        return (_PLANS[goal, PUT_SECOND] if held == second and not clear_second else PUT_AWAY), skills - 1
    if clear_third and not covered(state, third):
        return TAKE + third, skills
    return TAKE + (first if clear_first and not covered(state, first) else second), skills


@rule
def _next_motion(state: Array) -> Motion:
    skill = _plan(state)[0]
    return (0.0, 0.0, 0.0, 0.0) if skill == WAIT else steer(state, destination(state, skill, NO_ROOM))


@rule
def skills_to_go(state: Array) -> float:
    return _plan(state)[1]


@rule
def motions_to_go(state: Array) -> float:
    """The moves that the oracle takes from here, found by playing them."""
    future, moves = state.copy(), 0
    while moves < MAX_MOVES and not holds(future):
        step(future, _next_motion(future))
        moves += 1
    return moves


@kernel("stacking")
def _next_skills(states: Array) -> Array:
    skills = np.empty(len(states), np.int64)
    states = borrowed(states)
    for row in range(len(states)):
        skills[row] = _plan(states[row])[0]
    return skills


@kernel("stacking")
def _next_motions(states: Array) -> Array:
    motions = np.empty((len(states), 4), np.float32)
    states = borrowed(states)
    for row in range(len(states)):
        motion = _next_motion(states[row])
        for at in range(len(motion)):
            motions[row, at] = motion[at]
    return motions


def _next_solid_motions(states: Array) -> Array:
    rows, places = places_of(states, _next_skills(states))
    motions = np.zeros((len(states), 4), np.float32)
    motions[rows] = motions_towards(states, rows, places)
    return motions


def _next_plain_motions(states: Array) -> Array:
    """A plain gripper closes as it moves, so it must be down before it is told to."""
    motions = _next_solid_motions(states)
    is_sinking = (states[:, *HELD] == NOTHING) & (STRIDE * motions[:, Z] < -ALIGNED)
    motions[is_sinking, FINGERS] = OPEN
    return motions


MOTIONS = {
    ("quasi-static", "assisted"): _next_motions,
    ("mujoco", "assisted"): _next_solid_motions,
    ("mujoco", "plain"): _next_plain_motions,
}


def controller(control: str, physics: str, gripper: str, states: Array) -> Array:
    """The oracle's action in each of a batch of states."""
    states = np.ascontiguousarray(states, np.float32)
    # Every entry of a state lies in the range of `held`, an index that compiled code takes on trust.
    if states.shape[1:] != (SLOTS, 3) or not ((states >= NOTHING) & (states < CUBES)).all():
        raise SettingError("the controller needs states as model.from_observation gives them")
    return _next_skills(states) if control == "skills" else MOTIONS[physics, gripper](states)


@cache
def _fullest_goals() -> Array:
    """For each set of predicates, the index of the goal that asks for most of them and for no other."""
    is_within = GOAL_BITS & ~np.arange(2**PREDICATE_COUNT)[:, None] == 0
    return np.asarray((is_within * GOALS.sum(axis=1)).argmax(axis=1))


def shown_goals(observations: Observation) -> Array:
    """What the demonstration ends with. That may be more than the architect's goal, which it then meets."""
    achieved = observations["demo_scenes"][..., -PREDICATE_COUNT:]  # a scene ends with its predicates
    return np.asarray(GOALS[_fullest_goals()[bits_of("the demonstration", achieved)]])


@cache
def _clear_instructions() -> Array:
    return np.array([clear_description(goal) for goal in range(len(GOALS))])[_fullest_goals()]


def tell(goals: Array) -> Array:
    return np.asarray(_clear_instructions()[bits_of("the goal", goals)])


def told_goals(observations: Observation) -> Array:
    """The first goal that fits the words, or `apart` if none does."""
    return np.asarray(GOALS[fitting_goals(observations["instruction"]).argmax(axis=-1)])
