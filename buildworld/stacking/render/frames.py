"""A frame of each stacking environment: its tables, the architect's signal, and the panel beside them."""

from functools import lru_cache

from pygame import Rect, Surface

from ...core.arrays import Array
from ...core.world import ARCHITECT, BUILDER, Moment
from ...display import icons, palette, panel
from ...display.drawing import label, paragraph, put
from ...display.panel import ACTION_SIDE, MARGIN, Caption, turn_of
from ..config import Config
from ..goals import goal_index, holds
from ..language.english import instruction_to_english
from ..language.instructions import CLAUSE_LENGTH, WORDS
from ..observations import read
from ..state import table_of
from .captions import action_caption, goal_caption, gripper_status
from .scene import draw_table

_STAGE_WIDTH, _TABLE_WIDTH, _GAP = 720, 500, 14  # pixels
_TELLING_WIDTH, _WORDS_HEIGHT = 660, 130
_TOKEN_STEP = 16  # between the digits of an instruction


def draw(config: Config, moment: Moment) -> Array:
    """A new uint8 [height, width, 3], of one size for each environment."""
    if moment.signal_steps:
        return (_telling if moment.own_state is None else _showing)(config, moment)
    return _finished(config, _one_table(moment.state), moment)


def _one_table(state: Array) -> Surface:
    frame, stage = panel.new_frame(_STAGE_WIDTH)
    draw_table(frame, stage.inflate(MARGIN, 2 * MARGIN), table_of(state))
    return frame


def draw_scene(blank: Array, scene: Array) -> Array:
    state = blank.copy()
    read(scene, table_of(blank).goal, state)
    return panel.stage_of(_one_table(state))


def _builders_table(frame: Surface, area: Rect, moment: Moment) -> None:
    room = panel.stage_card(frame, area, "Builder's table", palette.BUILDER, turn_of(moment) == BUILDER)
    draw_table(frame, room, table_of(moment.state))


def _finished(
    config: Config, frame: Surface, moment: Moment, signal: tuple[str, Caption | None] | None = None
) -> Array:
    table = table_of(moment.state)
    goal = goal_caption(goal_index(table.goal), moment.solo)
    action = action_caption(config, moment.builder_action)
    return panel.finish_frame(frame, moment, goal, action, gripper_status(table), signal)


def _showing(config: Config, moment: Moment) -> Array:
    assert moment.own_state is not None
    frame, stage = panel.new_frame(2 * _TABLE_WIDTH + _GAP)
    left, is_showing = stage.move_to(width=_TABLE_WIDTH), turn_of(moment) == ARCHITECT
    room = panel.stage_card(frame, left, "Architect's table", palette.ARCHITECT, is_showing)
    draw_table(frame, room, table_of(moment.own_state))
    if holds(moment.own_state):
        tick = put(frame, icons.tick(18, palette.SUCCESS), topleft=(room.left + 10, room.top + 10))
        put(frame, label("shows the goal", 17, palette.SUCCESS), midleft=(tick.right + 7, tick.centery + 1))
    _builders_table(frame, left.move_to(right=stage.right), moment)
    if moment.signalled == moment.signal_steps:
        sent: Caption | None = Caption("over", icons.tick(ACTION_SIDE // 2, palette.ARCHITECT))
    else:
        sent = action_caption(config, moment.signal, palette.ARCHITECT)
    return _finished(config, frame, moment, ("DEMONSTRATION", sent))


@lru_cache(maxsize=4)
def _token_caption(tokens: tuple[int, ...]) -> Caption:
    """A row of digits for each clause."""
    picture = panel.new_picture((ACTION_SIDE + 8,) * 2, palette.ARCHITECT)
    x, y = picture.get_rect().center
    for at, token in enumerate(tokens):
        row, column = divmod(at, CLAUSE_LENGTH)
        digit = label(str(token), 16, palette.ARCHITECT if token else palette.LINE)
        put(picture, digit, center=(x + (column - 1) * _TOKEN_STEP, y + 1 + (row - 1) * _TOKEN_STEP))
    return Caption(" ".join(WORDS[token] for token in tokens).strip() or "none", picture)


def _telling(config: Config, moment: Moment) -> Array:
    frame, stage = panel.new_frame(_TELLING_WIDTH)
    top, has_told = stage.move_to(height=_WORDS_HEIGHT), moment.signal is not None
    room = panel.stage_card(
        frame, top, "Architect's instruction", palette.ARCHITECT, turn_of(moment) == ARCHITECT
    )
    room = room.inflate(-_GAP, 0)
    said = instruction_to_english(moment.signal) if has_told else "none yet"
    ink = palette.INK if has_told else palette.MUTED
    put(frame, paragraph(said, 22, ink, room.size), midleft=room.midleft)
    below = top.bottom + _GAP
    _builders_table(frame, Rect(stage.left, below, stage.width, stage.bottom - below), moment)
    sent = _token_caption(tuple(moment.signal.tolist())) if has_told else None
    return _finished(config, frame, moment, ("TOKENS", sent))
