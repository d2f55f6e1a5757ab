"""The maze's two environments, put together from their parts."""

import os
from functools import cache, partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.arrays import Array
from ..core.world import Moment, Rules, Solo, World
from .config import DEFAULT_RESOLUTION, Config, checked, checked_phase
from .goals import holds, reward
from .layouts.layout import Layout
from .observations import CELLS_LENGTH, MAP_WALLS, RAY_PARTS, VIEWS, info, read, write_goal, write_map
from .oracle import moves_to_go
from .rules import ACTION_NAMES, explore, walk
from .starts import start_exploring, start_guided
from .state import (
    ATE,
    BUMPED,
    CELL,
    COLUMN,
    GOAL,
    HEADING,
    HEADINGS,
    HEIGHT,
    NOWHERE,
    PHASE,
    PHASES,
    RADIUS,
    ROW,
    SEEKING,
    START,
    STRIDE,
    TILES,
    WIDTH,
)
from .text import describe, render_text

_OWN_RULES: dict[str, dict[str, Any]] = {
    "exploring": {"start": start_exploring, "move": explore, "reward": reward},
    "guided": {"start": start_guided, "move": walk, "architect_scene": write_map},
}


@cache
def _rules(kind: str, view: str) -> Rules:
    return Rules(
        holds=holds,
        scene=VIEWS[view],
        goal=write_goal,
        read=read,
        moves_to_go=moves_to_go,
        **_OWN_RULES[kind],
    )


def _state_space(config: Config, guided: bool) -> Box:
    width, height = config.size
    low = np.zeros(TILES + width * height, np.int32)
    high = np.full_like(low, np.iinfo(np.int32).max)
    bounds = {
        HEIGHT: (height, height),
        WIDTH: (width, width),
        STRIDE: (config.stride, config.stride),
        ROW: (RADIUS, height * CELL - RADIUS),
        COLUMN: (RADIUS, width * CELL - RADIUS),
        HEADING: (0, HEADINGS - 1),
        BUMPED: (0, 1),
        ATE: (0, not guided),
        PHASE: (SEEKING, SEEKING) if guided else (0, len(PHASES) - 1),
        START: (0, width * height - 1),
        GOAL: (NOWHERE, width * height - 1),
    }
    for entry, (least, most) in bounds.items():
        low[entry], high[entry] = least, most
    return Box(low, high, dtype=np.int32)


def _scene_space(config: Config) -> Box:
    width, height = config.resolution
    if config.view == "pixels":
        return Box(0, 255, (height, width, 3), np.uint8)
    return Box(0, 1, (RAY_PARTS * width if config.view == "rays" else CELLS_LENGTH,))


def _draw(moment: Moment) -> Array:
    from .render import draw  # pygame loads only when something is drawn

    return draw(moment)


def _draw_scene(view: str, scene: Array) -> Array:
    from .render import draw_scene

    return draw_scene(view, scene)


def _world(config: Config, kind: str, **own: Any) -> World:
    return World(
        rules=_rules(kind, config.view),
        state_space=_state_space(config, kind == "guided"),
        scene_space=_scene_space(config),
        goal_space=Box(0, 1, (2,)),
        action_space=Discrete(len(ACTION_NAMES)),
        action_names=ACTION_NAMES,
        file_settings=("layout",),
        draw=_draw,
        draw_scene=None if config.view == "pixels" else partial(_draw_scene, config.view),
        person_settings={"resolution": (712, 428)} if config.view == "pixels" else {},
        text=render_text,
        describe=partial(describe, config),
        **own,
    )


def exploration_maze(
    layout: str | os.PathLike[str] | Layout | None = None,
    layout_seed: int | None = None,
    size: int | tuple[int, int] | None = None,
    loops: float | None = None,
    phase: str = "goal",
    apples: bool = False,
    view: str = "pixels",
    resolution: tuple[int, int] = DEFAULT_RESOLUTION,
) -> World:
    """One explorer walks a maze in first person, freely or in search of a gummy."""
    config = checked(layout, layout_seed, size, loops, view, resolution)
    phase, apples = checked_phase(config.layout, phase, apples)
    defaults = {"phase": phase, "apples": apples}
    return _world(
        config,
        "exploring",
        horizon=config.exploring_horizon,
        settings=config.settings | defaults,
        goal_settings=tuple(defaults),
        neutral_settings=("layout", "layout_seed", "size", "loops"),
        options=tuple(defaults),
        setup=partial(config.exploring_setup, defaults),
        no_oracle="the free phase has no goal" if phase == "free" else None,
        solo=Solo(scene_keys={"scene": slice(None)}, goal_key=None, ends_at_goal=True, info=info),
    )


def guided_maze(
    layout: str | os.PathLike[str] | Layout | None = None,
    layout_seed: int | None = None,
    size: int | tuple[int, int] | None = None,
    loops: float | None = None,
    view: str = "pixels",
    resolution: tuple[int, int] = DEFAULT_RESOLUTION,
) -> World:
    """The builder walks a maze in first person, to a goal that only the architect's map shows."""
    config = checked(layout, layout_seed, size, loops, view, resolution)
    return _world(
        config,
        "guided",
        architect_scene_space=Box(0, 1, (MAP_WALLS + config.size[0] * config.size[1],)),
        horizon=config.guided_horizon,
        settings=config.settings,
        goal_settings=("layout",),
        neutral_settings=("layout_seed", "loops"),
        setup=config.guided_setup,
    )
