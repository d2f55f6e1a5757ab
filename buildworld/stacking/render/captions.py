"""The goal and an action, each in words and in a small picture."""

from functools import lru_cache
from typing import Any

import numpy as np
from pygame import Rect

from ...display import icons, palette
from ...display.drawing import label, put
from ...display.palette import Colour
from ...display.panel import ACTION_SIDE, GOAL_SIDE, SOLO_GOAL_SIZE, Caption, new_picture
from ...display.solids import Solid, draw_still_life
from ..config import Config
from ..goals import CUBE_NAMES, FAR, GOALS, SNUG, arrangement, goal_in_words
from ..rules import PUT_ACROSS, PUT_AWAY, PUT_BESIDE, PUT_BESIDE_BOTH, PUT_ON, TAKE, WAIT
from ..state import CUBES, HALF, NOTHING, SIDE, Table
from .scene import ANY_CUBE, CUBE_SHAPES, cube_solids, gripper_solids

_LARGEST_CUBE, _GOAL_MARGIN = 44, 11  # pixels
_BAR = Rect(0, 21, 8, 17)  # the zero line of a bar is its top
_BAR_STEP = 12
_SKETCHES = {  # where each kind of skill leaves the cubes, starting with the one that it may name
    PUT_ON: ((0, 0, HALF), (0, 0, HALF + SIDE)),
    PUT_BESIDE: ((0, 0, HALF), (SNUG, 0, HALF)),
    PUT_ACROSS: ((0, 0, HALF), (SNUG, 0, HALF), (SNUG / 2, 0, HALF + SIDE)),
    PUT_BESIDE_BOTH: ((0, 0, HALF), (SNUG, 0, HALF), (SNUG / 2, SNUG, HALF)),
    PUT_AWAY: ((0, 0, HALF), (FAR, 0, HALF)),
}


@lru_cache(maxsize=2 * len(GOALS))
def goal_caption(goal: int, is_solo: bool) -> Caption:
    size, colour = (SOLO_GOAL_SIZE, palette.BUILDER) if is_solo else ((GOAL_SIDE,) * 2, palette.ARCHITECT)
    picture = new_picture(size, colour)
    draw_still_life(picture, cube_solids(arrangement(goal)), _GOAL_MARGIN, _LARGEST_CUBE / SIDE)
    return Caption(goal_in_words(goal), picture)


@lru_cache(maxsize=16)
def skill_caption(skill: int, name: str, colour: Colour = palette.BUILDER) -> Caption:
    """A cube that the skill names by number is named by its looks, since no cube shows its number."""
    if skill == WAIT:
        return Caption(name, icons.pause(ACTION_SIDE, colour))
    kind = max(first for first in (TAKE, *_SKETCHES) if first <= skill)
    shapes = [ANY_CUBE] * CUBES
    if kind < PUT_ACROSS:
        cube = skill - kind
        shapes[0], name = CUBE_SHAPES[cube], name.replace(str(cube), CUBE_NAMES[cube])
    if kind == TAKE:
        solids = [Solid(shapes[0], (0, 0, HALF)), *gripper_solids(np.array([0, 0, HALF]), 0, True)]
    else:
        solids = list(map(Solid, shapes, _SKETCHES[kind]))
    picture = new_picture((ACTION_SIDE,) * 2, colour)
    draw_still_life(picture, solids, 6, _LARGEST_CUBE / SIDE)
    return Caption(name, picture)


@lru_cache(maxsize=32)
def motion_caption(motion: tuple[float, ...], colour: Colour = palette.BUILDER) -> Caption:
    """A bar for each of the four numbers: along x, y and z, and the fingers."""
    picture = new_picture((ACTION_SIDE,) * 2, colour)
    picture.fill(palette.LINE, (4, _BAR.top, ACTION_SIDE - 8, 1))
    for index, (letter, value) in enumerate(zip("xyzf", motion, strict=True)):
        bar = _BAR.move_to(
            centerx=ACTION_SIDE / 2 + (index - 1.5) * _BAR_STEP, height=round(abs(value) * _BAR.height) + 1
        )
        picture.fill(colour, bar.move_to(bottom=bar.top + 1) if value > 0 else bar)
        put(picture, label(letter, 12, palette.MUTED), center=(bar.centerx, ACTION_SIDE - 9))
    return Caption(", ".join(f"{value:z.2f}" for value in motion).replace("-", "−"), picture)


def action_caption(config: Config, action: Any, colour: Colour = palette.BUILDER) -> Caption | None:
    if action is None:
        return None
    if config.control == "skills":
        return skill_caption(int(action), config.action_names[action], colour)
    return motion_caption(tuple(np.round(action, 2).tolist()), colour)


def gripper_status(table: Table) -> str:
    if table.held != NOTHING:
        return "holds a cube"
    return "fingers open" if table.opening > 0.5 else "fingers closed"
