"""A picture of the table, with the panel beside it."""

from ..core.arrays import Array
from ..core.world import Moment
from ..display.panel import MARGIN, finish_frame, new_frame, stage_of
from .captions import action_caption, goal_caption, gripper_status
from .config import Config
from .goals import goal_index
from .observations import read
from .rules import table_of
from .tabletop import draw_table

_STAGE_WIDTH = 720


def draw(config: Config, moment: Moment) -> Array:
    """A new uint8 [height, width, 3], always of one size."""
    table = table_of(moment.state)
    frame, stage = new_frame(_STAGE_WIDTH)
    draw_table(frame, stage.inflate(MARGIN, 2 * MARGIN), table)
    goal = goal_caption(goal_index(table.goal), moment.solo)
    return finish_frame(
        frame, moment, goal, action_caption(config, moment.builder_action), gripper_status(table)
    )


def draw_scene(blank: Array, scene: Array) -> Array:
    state = blank.copy()
    read(scene, table_of(blank).goal, state)
    frame, stage = new_frame(_STAGE_WIDTH)
    draw_table(frame, stage.inflate(MARGIN, 2 * MARGIN), table_of(state))
    return stage_of(frame)
