"""The five published tasks, and the form that a task of the user's own takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.jit.compiler import unchecked_rule
from ..core.rng import Stream
from .state import NOTHING, Board, X, Y, block_at

TASKS = ("grasp", "place", "hline", "vline", "shape")
GRASP, PLACE, HLINE, VLINE, SHAPE = range(len(TASKS))

SHAPES = {
    "u": ((1, 3), (1, 2), (2, 2), (3, 2), (4, 2), (4, 3)),
    "c": ((3, 1), (2, 1), (2, 2), (2, 3), (2, 4), (3, 4)),
    "l": ((4, 1), (3, 1), (2, 1), (2, 2), (2, 3), (2, 4)),
    "t": ((2, 1), (2, 2), (2, 3), (1, 3), (3, 3), (2, 4)),
    "T": ((2, 1), (2, 2), (2, 3), (2, 4), (1, 4), (3, 4)),
    "y": ((0, 4), (1, 3), (2, 2), (2, 1), (3, 3), (4, 4)),
    "o": ((3, 1), (2, 2), (2, 3), (3, 4), (4, 3), (4, 2)),
    "diag": ((5, 0), (4, 1), (3, 2), (2, 3), (1, 4), (0, 5)),
}


@dataclass(frozen=True)
class Task:
    """A task of your own, for the `task` setting. Numba compiles its functions."""

    name: str
    holds: Callable[[Board], bool]
    """Whether the goal is met."""
    draw: Callable[[Board, Stream], Any] | None = None
    """`draw(board, rng)` returns the target's `(x, y)` cells. Without it the task has no target."""
    moves_to_go: Callable[[Board], float] | None = None
    """An estimate that some action always lowers. Without it, planners get no hint until the goal holds,
    and there is no oracle."""
    max_cells: int = 0
    """The size of the largest target, where that is more than the number of blocks."""


@unchecked_rule
def covered(board: Board) -> bool:
    """Whether a block lies on the floor of every target cell."""
    for cell in range(len(board.target)):
        if block_at(board, board.target[cell, X], board.target[cell, Y]) == NOTHING:
            return False
    return True


@unchecked_rule
def in_line(board: Board, along: int) -> bool:
    """Whether all blocks lie side by side on the floor along an axis."""
    blocks, across = board.blocks, 1 - along
    first = last = blocks[0, along]
    aligned = board.held == NOTHING
    for block in range(1, len(blocks)):
        aligned &= blocks[block, across] == blocks[0, across]
        first, last = min(first, blocks[block, along]), max(last, blocks[block, along])
    return bool(aligned & (last - first == len(blocks) - 1))


@unchecked_rule
def holds(task: int, board: Board) -> bool:
    if task == GRASP:
        return board.held != NOTHING
    if task in (HLINE, VLINE):
        return in_line(board, X if task == HLINE else Y)
    return covered(board)
