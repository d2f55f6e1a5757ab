"""A user's task: trying it out in Python, and adding it to the compiled rules."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.code import user_traceback
from ..core.errors import SettingError, UserCodeError
from ..core.jit.compiler import rule, unchecked_rule
from ..core.rng import Stream
from .config import Config
from .goals import Task
from .rules import NOTHING, Board, board_of
from .starts import add_target_cell

TRIALS = 8


def _answer(task: Task, part: str, *arguments: Any) -> Any:
    try:
        return getattr(task, part)(*arguments)
    except Exception as error:
        raise UserCodeError(f"{part} of the task {task.name!r} failed:\n{user_traceback(error)}") from error


def _is_cell(cell: Any) -> bool:
    return np.shape(cell) == (2,) and all(isinstance(each, Real) and each % 1 == 0 for each in cell)


def _drawn(task: Task, board: Board, seed: int) -> Array:
    cells = _answer(task, "draw", board, np.random.default_rng(seed))
    if not np.iterable(cells) or not all(map(_is_cell, cells)):
        raise SettingError(
            f"draw of the task {task.name!r} must return a list of whole cells [(x, y), ...], not {cells!r}"
        )
    return np.array(cells, np.int32).reshape(-1, 2)


def try_out(task: Task, config: Config) -> None:
    """Compiled code would give these mistakes no traceback, or would not notice them at all."""
    width, height = config.size
    for seed in range(TRIALS):
        rng = np.random.default_rng(seed)
        rows, columns = np.divmod(rng.choice(width * height, config.blocks, replace=False), width)
        blocks, gripper = (
            np.stack([columns, rows], axis=1),
            (int(rng.integers(width)), int(rng.integers(height))),
        )
        board = Board(width, height, gripper, NOTHING, blocks, np.empty((0, 2), np.int32))
        if task.draw is not None:
            target = _drawn(task, board, seed)
            if not np.array_equal(target, _drawn(task, board, seed)):
                raise SettingError(
                    f"draw of the task {task.name!r} must take its randomness from `rng` alone"
                )
            board = board._replace(target=target)
        for part in ("holds", "moves_to_go") if task.moves_to_go else ("holds",):
            if not isinstance(answer := _answer(task, part, board), Real | np.bool_):
                kind = "True or False" if part == "holds" else "a number"
                raise SettingError(f"{part} of the task {task.name!r} must return {kind}, not {answer!r}")


class TaskRules(NamedTuple):
    """Rules for several tasks. Each takes a task's index first."""

    holds: Callable[[int, Board], bool]
    moves_to_go: Callable[[int, Board], float]
    draw: Callable[[int, Array, Stream, Array], None]


def with_task(others: TaskRules, index: int, task: Task) -> TaskRules:
    other_holds, other_moves, other_draw = others
    own_holds = rule(task.holds)
    own_moves = rule(task.moves_to_go or (lambda board: 1))
    own_draw = rule(task.draw or (lambda board, rng: np.empty((0, 2), np.int32)))

    @unchecked_rule
    def holds(which: int, board: Board) -> bool:
        return bool(own_holds(board)) if which == index else other_holds(which, board)

    @unchecked_rule
    def moves_to_go(which: int, board: Board) -> float:
        if which != index:
            return other_moves(which, board)
        return 0.0 if own_holds(board) else max(own_moves(board), 1e-3)

    @unchecked_rule
    def draw(which: int, state: Array, rng: Stream, shapes: Array) -> None:
        if which != index:
            other_draw(which, state, rng, shapes)
            return
        for x, y in own_draw(board_of(state), rng):
            add_target_cell(state, int(x), int(y))

    return TaskRules(holds, moves_to_go, draw)
