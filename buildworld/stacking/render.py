"""A picture of the table, with the panel beside it."""

import numpy as np

from ..core.arrays import Array
from ..core.world import Moment
from ..display.panel import MARGIN, Caption, finish_frame, new_frame
from .captions import goal_caption, motion_caption, skill_caption
from .config import Config
from .goals import goal_index
from .rules import NOTHING, Table, table_of
from .tabletop import draw_table

_STAGE_WIDTH = 720


def draw(config: Config, moment: Moment) -> Array:
    """A new uint8 [height, width, 3], always of one size."""
    table = table_of(moment.state)
    frame, stage = new_frame(_STAGE_WIDTH)
    draw_table(frame, stage.inflate(MARGIN, 2 * MARGIN), table)
    goal = goal_caption(goal_index(table.goal), moment.solo)
    return finish_frame(frame, moment, goal, _action(config, moment), _status(table))


def _action(config: Config, moment: Moment) -> Caption | None:
    action = moment.builder_action
    if action is None:
        return None
    if config.control == "skills":
        return skill_caption(int(action), config.action_names[action])
    return motion_caption(tuple(np.round(action, 2).tolist()))


def _status(table: Table) -> str:
    if table.held != NOTHING:
        return "holds a cube"
    return "fingers open" if table.opening > 0.5 else "fingers closed"
