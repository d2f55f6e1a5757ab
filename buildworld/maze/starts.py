"""Sampling an episode: the maze first, whatever the phase, and then what the phase puts in it."""

from typing import NamedTuple

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from ..core.rng import Stream
from .layouts.generation import generate_maze
from .layouts.routes import beside, bfs
from .oracle import plan, planned_direction
from .state import (
    APPLE,
    BLOCKED,
    CELL,
    CLOSING,
    COLUMN,
    FLOOR,
    FREE,
    GOAL,
    GUMMY,
    HEADING,
    MARK_SHIFT,
    NOWHERE,
    PHASE,
    QUARTER,
    ROW,
    START,
    TILES,
    WALL,
    WIDTH,
    set_plain_tile,
    walls_of,
)


class Setup(NamedTuple):
    marks: Array
    """Those of the fixed layout, flat. With none, each episode generates a maze."""
    start: int
    goal: int
    """NOWHERE if the layout has none, or if it is to be sampled."""
    closed: Array
    """The cells that the blocked phase walls, beside those marked CLOSING."""
    width: int
    height: int
    loops: float
    phase: int
    apples: bool


@unchecked_rule
def _enter(state: Array, marks: Array, start: int, goal: int) -> None:
    """Put the walker at the start, facing its first open side."""
    width = state[WIDTH]
    state[START], state[GOAL] = start, goal
    state[ROW], state[COLUMN] = start // width * CELL + CELL // 2, start % width * CELL + CELL // 2
    for direction in range(3, -1, -1):
        other = beside(start, direction, width, len(marks))
        if other != NOWHERE and marks[other] != WALL:
            state[HEADING] = direction * QUARTER


@unchecked_rule
def start_exploring(state: Array, rng: Stream, setup: Setup) -> None:
    # Each start calls the generator itself: a rule in between would be compiled with all of it once more.
    marks, start, goal = (
        (setup.marks, setup.start, setup.goal)
        if len(setup.marks)
        else generate_maze(setup.height, setup.width, setup.loops, rng)
    )
    _enter(state, marks, start, goal)
    state[PHASE], has_apples = setup.phase, False
    for cell in range(len(marks)):
        mark = marks[cell]
        is_wall = mark == WALL or (mark == CLOSING and setup.phase == BLOCKED)
        has_apples |= mark == APPLE
        there = WALL if is_wall else APPLE if mark == APPLE and setup.apples else FLOOR
        state[TILES + cell] = there | mark << MARK_SHIFT
    for cell in setup.closed:
        state[TILES + cell] = WALL | marks[cell] << MARK_SHIFT
    if state[GOAL] == NOWHERE:
        return
    plan(state)
    cell = state[START] if setup.apples and not has_apples else state[GOAL]
    while cell != state[GOAL]:
        cell = beside(cell, planned_direction(state, cell), state[WIDTH], len(marks))
        state[TILES + cell] |= APPLE * (cell != state[GOAL])
    state[TILES + cell] |= GUMMY * (setup.phase != FREE)


@unchecked_rule
def reach(height: int, width: int) -> int:
    """The furthest that a sampled goal lies from the start, in cells. It keeps guided episodes short."""
    return height + width


@unchecked_rule
def start_guided(state: Array, rng: Stream, setup: Setup) -> None:
    """Only the walls are laid: a gummy, a trail or a closed cell would tell the builder about the goal."""
    marks, start, goal = (
        (setup.marks, setup.start, setup.goal)
        if len(setup.marks)
        else generate_maze(setup.height, setup.width, setup.loops, rng)
    )
    _enter(state, marks, start, goal)
    for cell in range(len(marks)):
        set_plain_tile(state, cell, marks[cell] == WALL)
    if setup.goal == NOWHERE:
        # The generator's own goal will not do, as the walls were made to give it a second route.
        distances, order = bfs(walls_of(state), setup.width, start)
        near = len(order)
        while distances[order[near - 1]] > reach(setup.height, setup.width):
            near -= 1
        state[GOAL] = order[1 + int(rng.random() * (near - 1))]
    plan(state)
