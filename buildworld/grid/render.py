"""A picture of the grid. One that is too large to show in detail gets a map and a close-up."""

from functools import lru_cache

import numpy as np
from pygame import Rect, Surface

from ..core.arrays import Array
from ..core.world import Moment
from ..display import icons, palette, panel
from ..display.board import (
    Cell,
    Layout,
    block_sprite,
    draw_board,
    draw_cube,
    draw_map,
    gripper_sprite,
    target_sprite,
)
from ..display.drawing import Sketch, label, put
from ..display.panel import ACTION_SIDE, GOAL_SIDE, STAGE_HEIGHT, Caption
from .config import Config
from .observations import VIEWS
from .rules import ACTION_NAMES, DOWN, LEFT, RIGHT, STAY, UP
from .state import NOTHING, TASK, board_of
from .text import goal_in_words

_SMALLEST_CELL, _LARGEST_CELL = 33, 106  # pixels
_CLOSE_UP_CELL = 55
_CLOSE_UP_SHORT, _CLOSE_UP_LONG = 5, 9  # cells
_MAP_SIDE, _THINNEST_MAP = 496, 32
_HEADING, _HEADING_WIDTH, _GAP = 32, 160, 28
_DEGREES = {RIGHT: 0, UP: 90, LEFT: 180, DOWN: 270}


def draw(config: Config, moment: Moment) -> Array:
    """A new uint8 [height, width, 3], whose size depends on the grid's alone."""
    layout = _layout(moment.state)
    frame = _staged(layout)
    task = config.task_names[moment.state[TASK]]
    goal = Caption(goal_in_words(config, moment.state), _goal_picture(task, config.blocks, layout.target))
    action = None if moment.builder_action is None else _action(moment.builder_action, layout.is_loaded)
    status = "holds a block" if layout.is_loaded else "holds nothing"
    return panel.finish_frame(frame, moment, goal, action, status)


def draw_scene(config: Config, blank: Array, scene: Array) -> Array:
    state = blank.copy()
    VIEWS[config.view][1](scene, state)
    return panel.stage_of(_staged(_layout(state)))


def _staged(layout: Layout) -> Surface:
    is_small = max(layout.size) * _SMALLEST_CELL <= STAGE_HEIGHT
    return _whole_board(layout) if is_small else _map_and_close_up(layout)


def _cells(cells: Array) -> frozenset[Cell]:
    return frozenset(zip(*cells.T.tolist(), strict=True))


def _layout(state: Array) -> Layout:
    board = board_of(state)
    floor = board.blocks[np.arange(len(board.blocks)) != board.held]
    gripper = int(board.gripper[0]), int(board.gripper[1])
    size = int(board.width), int(board.height)
    return Layout(size, _cells(floor), _cells(board.target), gripper, bool(board.held != NOTHING))


def _whole_board(layout: Layout) -> Surface:
    side = min(STAGE_HEIGHT // max(layout.size), _LARGEST_CELL)
    area = Rect(0, 0, layout.size[0] * side, layout.size[1] * side)
    frame, stage = panel.new_frame(area.width)
    draw_board(frame, area.move_to(center=stage.center), layout)
    return frame


def _map_and_close_up(layout: Layout) -> Surface:
    width, height = layout.size
    whole = Rect((0, 0), [max(_MAP_SIDE * side // max(width, height), _THINNEST_MAP) for side in layout.size])
    rows_below = (STAGE_HEIGHT - 2 * _HEADING - _GAP - whole.height) // _CLOSE_UP_CELL
    is_wide = rows_below >= 3
    columns, rows = (_CLOSE_UP_LONG, rows_below) if is_wide else (_CLOSE_UP_SHORT, _CLOSE_UP_LONG)
    view = Rect(0, 0, min(width, columns), min(height, rows))
    view = view.move_to(center=layout.gripper or (0, 0)).clamp(0, 0, width, height)
    near = Rect(0, 0, view.width * _CLOSE_UP_CELL, view.height * _CLOSE_UP_CELL)
    if is_wide:
        frame, stage = panel.new_frame(whole.width)
        whole.topleft = stage.left, stage.centery - (whole.height + _GAP + near.height) // 2
        near.topleft = stage.left, whole.bottom + _GAP + _HEADING
    else:
        column = max(whole.width, 80) + _GAP
        frame, stage = panel.new_frame(column + max(near.width, _HEADING_WIDTH))
        whole.topleft = stage.left, stage.top + _HEADING
        near.topleft = stage.left + column, whole.top
    frame.blit(label(f"{width} × {height}", 16, palette.MUTED), whole.move(0, -_HEADING - 6))
    frame.blit(label(f"gripper at {layout.gripper}", 16, palette.BUILDER), near.move(0, -_HEADING - 6))
    draw_map(frame, whole, layout, view)
    draw_board(frame, near, layout.cropped(view))
    return frame


@lru_cache(maxsize=16)
def _action(action: int, is_loaded: bool) -> Caption:
    if action in _DEGREES:
        picture = icons.arrow(_DEGREES[action], ACTION_SIDE, palette.BUILDER)
    elif action == STAY:
        picture = icons.pause(ACTION_SIDE, palette.BUILDER)
    else:
        picture = gripper_sprite(ACTION_SIDE, is_loaded)
    return Caption(ACTION_NAMES[action], picture)


@lru_cache(maxsize=32)
def _goal_picture(task: str, blocks: int, target: frozenset[Cell]) -> Surface:
    """What the blocks should look like in the end."""
    picture = panel.new_picture((GOAL_SIDE, GOAL_SIDE), palette.ARCHITECT)
    centre = picture.get_rect().center
    if task == "grasp":
        put(picture, gripper_sprite(76, True), center=centre)
    elif task in ("hline", "vline"):
        line = [(at, 0) if task == "hline" else (0, at) for at in range(min(blocks, 8))]
        put(picture, _pattern(frozenset(line), palette.BLOCK), center=centre)
    elif task == "place":
        put(picture, target_sprite(68, False), center=centre)
        put(picture, block_sprite(68), center=centre)
    elif target:
        # A user's task may want anything of its cells, so they are not shown as blocks.
        put(picture, _pattern(target, palette.BLOCK if task == "shape" else palette.ARCHITECT), center=centre)
    else:
        put(picture, icons.flag(64, palette.ARCHITECT), center=centre)
    return picture


def _pattern(cells: frozenset[Cell], colour: palette.Colour) -> Surface:
    """The cells as squares, enlarged to fill the goal's picture."""
    low, high = np.min(list(cells), axis=0), np.max(list(cells), axis=0)
    middle_x, middle_y = ((low + high) / 2).tolist()
    step = (GOAL_SIDE - 16) / max(int((high - low).max()) + 1, 3)
    side = max(0.88 * step, 3)
    sketch = Sketch((GOAL_SIDE, GOAL_SIDE))
    for x, y in sorted(cells):
        centre = GOAL_SIDE / 2 + (x - middle_x) * step, GOAL_SIDE / 2 - (y - middle_y) * step
        draw_cube(sketch, colour, centre, side)
    return sketch.finished()
