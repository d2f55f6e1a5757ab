"""The grid's settings, pinned starts and custom tasks, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.checks import dictionary, one_of, sequence, whole_number, width_and_height
from ..core.code import user_traceback
from ..core.errors import SettingError, UserCodeError
from .goals import SHAPES, TASKS, Task
from .observations import VIEWS
from .starts import Setup
from .state import NOTHING, Board

MAX_SIDE = 256
MAX_BLOCKS = 4096
_TEST_BOARDS = 8  # on which a custom task is tried

Cell = tuple[int, int]


@dataclass(frozen=True)
class Config:
    tasks: tuple[str, ...]
    """The names of the tasks that episodes sample from."""
    custom_tasks: tuple[Task, ...]
    size: Cell
    blocks: int
    shapes: tuple[tuple[Cell, ...], ...]
    view: str
    drawn_cells: int
    """With no `shapes`, the target of `shape` is any so many cells."""

    @property
    def shape_cells(self) -> int:
        return max(map(len, self.shapes), default=self.drawn_cells)

    @property
    def task_names(self) -> tuple[str, ...]:
        """The tasks in the order of the goal's one-hot."""
        return TASKS + tuple(task.name for task in self.custom_tasks)

    @property
    def max_cells(self) -> int:
        return max([self.blocks, *(task.max_cells for task in self.custom_tasks)])

    @property
    def horizon(self) -> int:
        """As published at the published size, and otherwise at least the oracle's longest possible plan."""
        has_shape = "shape" in self.tasks
        horizon, published_size = (100, ((6, 6), 6)) if has_shape else (40, ((5, 6), 3))
        published = not (self.custom_tasks or self.drawn_cells) and set(self.shapes) <= set(SHAPES.values())
        if published and (self.size, self.blocks) == published_size:
            return horizon
        carried = {"grasp": 1, "place": 1, "hline": self.blocks - 1, "vline": self.blocks - 1}
        carried["shape"] = self.shape_cells
        trips = 2 * max(carried.get(task, self.blocks) for task in self.tasks)
        # A trip ends in a toggle, and simultaneous timing loses the first move.
        return max(horizon, trips * (sum(self.size) - 1) + 1)

    def setup(self, options: Mapping[str, Any]) -> Setup:
        tasks, start, target = self.tasks, options.get("start"), options.get("target")
        cells = [] if target is None else _cells("target", target, self.size)
        if cells:
            tasks = self._tasks_for(cells)
        elif target is not None and {"place", "shape"} & set(tasks):
            raise SettingError("target is empty: give its cells, or leave it out to have one drawn")
        return Setup(
            np.array([self.task_names.index(task) for task in tasks], np.int32),
            np.array(self.shapes or np.empty((0, self.drawn_cells, 2)), np.int32),
            np.array([] if start is None else self._start_slots(start), np.int32).reshape(-1, 2),
            np.array(cells, np.int32).reshape(-1, 2),
        )

    def _tasks_for(self, target: list[Cell]) -> tuple[str, ...]:
        room = {"place": 1, "shape": self.blocks}
        room |= {task.name: self.max_cells for task in self.custom_tasks if task.draw}
        fitting = tuple(task for task in self.tasks if len(target) <= room.get(task, 0))
        if not fitting:
            limits = ", ".join(f"{task} takes {room.get(task) or 'none'}" for task in self.tasks)
            raise SettingError(f"target has too many cells for the task: {len(target)}, where {limits}")
        return fitting

    def _start_slots(self, start: Any) -> list[Cell]:
        dictionary("start", start, "gripper, blocks and held", ("gripper", "blocks", "held"))
        gripper = _cell("start's gripper", start.get("gripper"), self.size)
        listed = sequence("start's blocks", start.get("blocks"), f"{self.blocks} cells", self.blocks)
        blocks = [_cell("start's block", block, self.size) for block in listed]
        held = NOTHING
        if start.get("held") is not None:
            held = whole_number("start's held", start["held"], 0, self.blocks - 1)
            if blocks[held] != gripper:
                raise SettingError(f"start's held block is at {blocks[held]}, not at the gripper {gripper}")
        _refuse_repeats("start's blocks", [cell for block, cell in enumerate(blocks) if block != held])
        return [gripper, (self.blocks, 0), (held, 0), *blocks]


def _cell(name: str, value: Any, size: Cell) -> Cell:
    x, y = sequence(name, value, "a cell [x, y]", 2)
    where = f"of {name} on a {size[0]}×{size[1]} grid"
    return whole_number(f"x {where}", x, 0, size[0] - 1), whole_number(f"y {where}", y, 0, size[1] - 1)


def _cells(name: str, value: Any, size: Cell) -> list[Cell]:
    cells = [_cell(f"a {name} cell", cell, size) for cell in sequence(name, value, "a list of cells [x, y]")]
    _refuse_repeats(name, cells)
    return cells


def _refuse_repeats(name: str, cells: list[Cell]) -> None:
    seen = set()
    for cell in cells:
        if cell in seen:
            raise SettingError(f"the cell {list(cell)} comes twice in {name}")
        seen.add(cell)


def _tasks(task: Any) -> tuple[tuple[str, ...], tuple[Task, ...]]:
    listed = [task] if isinstance(task, str | Task) else sequence("task", task, "a name, a Task or a list")
    if not listed:
        raise SettingError(f"task is an empty list. Choose from: {', '.join(TASKS)}")
    custom = tuple(dict.fromkeys(each for each in listed if isinstance(each, Task)))
    taken = set(TASKS)
    for each in custom:
        if not isinstance(each.name, str) or each.name in taken:
            raise SettingError(f"a task of your own needs a name of its own, not {each.name!r}")
        taken.add(each.name)
        whole_number(f"max_cells of task {each.name!r}", each.max_cells, 0, MAX_SIDE**2)
    names = tuple(each.name if isinstance(each, Task) else one_of("task", each, TASKS) for each in listed)
    return names, custom


def _shapes(shape: Any, size: Cell) -> tuple[tuple[Cell, ...], ...]:
    if shape is not None and not isinstance(shape, str):
        if cells := _cells("shape", shape, size):
            return (tuple(cells),)
        raise SettingError("shape has no cells")
    names = list(SHAPES) if shape is None else [one_of("shape", shape, SHAPES)]
    for name in names:
        if any(x >= size[0] or y >= size[1] for x, y in SHAPES[name]):
            raise SettingError(f"shape {name!r} does not fit size={size}: use (6, 6), or another shape")
    return tuple(SHAPES[name] for name in names)


def _refuse_trivial_or_impossible(config: Config) -> None:
    """Each task needs a start that is unsolved and can be solved."""
    (width, height), blocks = config.size, config.blocks
    grid = f"size=({width}, {height})"
    if blocks > width * height:
        raise SettingError(f"blocks={blocks} do not fit the {width * height} cells of {grid}")
    for task in config.tasks:
        if task in ("place", "shape") and blocks == width * height:
            raise SettingError(f"blocks={blocks} fill {grid}, so {task} is always solved: use fewer")
        if task in ("hline", "vline") and blocks == 1:
            raise SettingError(f"with blocks=1, {task} is always solved: use 2 or more")
        if blocks > {"hline": width, "vline": height}.get(task, blocks):
            raise SettingError(f"blocks={blocks} cannot form a {task} on {grid}: use fewer")
    if config.shape_cells > blocks:
        raise SettingError(f"blocks={blocks} cannot cover a shape of {config.shape_cells} cells: use more")


def _call(task: Task, part: str, *arguments: Any) -> Any:
    try:
        return getattr(task, part)(*arguments)
    except Exception as error:
        raise UserCodeError(f"{part} of the task {task.name!r} failed:\n{user_traceback(error)}") from error


def _is_cell(cell: Any) -> bool:
    return np.shape(cell) == (2,) and all(isinstance(each, Real) and each % 1 == 0 for each in cell)


def _sampled_target(task: Task, board: Board, seed: int) -> Array:
    cells = _call(task, "draw", board, np.random.default_rng(seed))
    if not np.iterable(cells) or not all(map(_is_cell, cells)):
        raise SettingError(
            f"draw of the task {task.name!r} must return a list of whole cells [(x, y), ...], not {cells!r}"
        )
    return np.array(cells, np.int32).reshape(-1, 2)


def _check_task(task: Task, config: Config) -> None:
    """Runs a custom task in Python. Compiled code would give its mistakes no traceback, or miss them."""
    width, height = config.size
    for seed in range(_TEST_BOARDS):
        rng = np.random.default_rng(seed)
        rows, columns = np.divmod(rng.choice(width * height, config.blocks, replace=False), width)
        blocks = np.stack([columns, rows], axis=1)
        gripper = int(rng.integers(width)), int(rng.integers(height))
        board = Board(width, height, gripper, NOTHING, blocks, np.empty((0, 2), np.int32))
        if task.draw is not None:
            target = _sampled_target(task, board, seed)
            if not np.array_equal(target, _sampled_target(task, board, seed)):
                raise SettingError(
                    f"draw of the task {task.name!r} must take its randomness from `rng` alone"
                )
            board = board._replace(target=target)
        for part in ("holds", "moves_to_go") if task.moves_to_go else ("holds",):
            if not isinstance(answer := _call(task, part, board), Real | np.bool_):
                kind = "True or False" if part == "holds" else "a number"
                raise SettingError(f"{part} of the task {task.name!r} must return {kind}, not {answer!r}")


def checked(task: Any, size: Any, blocks: Any, shape: Any, view: Any) -> Config:
    tasks, custom_tasks = _tasks(task)
    has_shape = "shape" in tasks
    if shape is not None and not has_shape:
        raise SettingError(f"shape={shape!r} has no effect without task='shape'")
    if size is None:
        size = (6, 6) if has_shape else (5, 6)
    size = width_and_height("size", size, 2, MAX_SIDE)
    drawn_cells = whole_number("shape", shape, 1, MAX_BLOCKS) if isinstance(shape, Integral) else 0
    shapes = _shapes(shape, size) if has_shape and not drawn_cells else ()
    if blocks is None:
        blocks = max(6, drawn_cells or len(shapes[0])) if has_shape else 3
    blocks = whole_number("blocks", blocks, 1, MAX_BLOCKS)
    config = Config(tasks, custom_tasks, size, blocks, shapes, one_of("view", view, VIEWS), drawn_cells)
    _refuse_trivial_or_impossible(config)
    for custom in custom_tasks:
        _check_task(custom, config)
    return config
