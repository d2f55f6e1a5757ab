"""What the agents see of a state, and the way back from what the architect sees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numba.extending import overload

from ..core.arrays import Array
from ..core.errors import SettingError
from ..core.jit.compiler import unchecked_rule
from .oracle import plan
from .raycasting.raycaster import DEPTH, KIND, cast_ray, paint, sprite_buffer
from .raycasting.textures import COARSE, atlas
from .state import (
    APPLE,
    BUMPED,
    CELL,
    COLUMN,
    FREE,
    GOAL,
    GUMMY,
    HEADING,
    HEADINGS,
    HEIGHT,
    PHASE,
    QUARTER,
    ROW,
    START,
    TILES,
    TWO_BITS,
    WALL,
    WIDTH,
    content,
    offset,
    set_plain_tile,
)

SIDES = ("ahead", "behind", "left", "right")
WALLS_AT, APPLES_AT, GUMMY_AT, BUMPED_AT, CELLS_LENGTH = 0, 4, 8, 12, 13  # the cells view
RAY_PARTS = 4  # depth, wall, apple, gummy
FAR = 16  # cells: the depth that a ray gives as 1
MAP_ROW, MAP_COLUMN, MAP_HEADING, MAP_BUMPED, MAP_START, MAP_WALLS = 0, 1, 2, 3, 4, 6  # the architect's scene

_POSE = slice(ROW, HEADING + 1)
_POSE_UNITS = np.array([CELL, CELL, HEADINGS / 360])


def scene_space(view: str, width: int, height: int) -> Box:
    if view == "pixels":
        return Box(0, 255, (height, width, 3), np.uint8)
    return Box(0, 1, (RAY_PARTS * width if view == "rays" else CELLS_LENGTH,))


def _coarse_atlas() -> Array:
    return atlas(COARSE)


@overload(_coarse_atlas)
def _compiled_in() -> Any:
    """The textures become a constant of the machine code, so they are painted only when it is compiled."""
    texels = _coarse_atlas()
    return lambda: texels


@unchecked_rule
def write_pixels(state: Array, out: Array) -> None:
    paint(state, _coarse_atlas(), np.int64(COARSE), out, 0.0)  # type: ignore[arg-type]


@unchecked_rule
def write_rays(state: Array, out: Array) -> None:
    rays, sprites = len(out) // RAY_PARTS, sprite_buffer(state)
    for ray in range(rays):
        slant = (2 * ray + 1) / rays - 1
        hit = cast_ray(state, slant, sprites, 0.0)
        depth, there = (sprites[0, DEPTH], int(sprites[0, KIND])) if hit.sprites else (hit.depth, WALL)
        out[ray] = min(depth * np.sqrt(1 + slant * slant) / FAR, 1.0)
        for kind in range(WALL, GUMMY + 1):
            out[kind * rays + ray] = there == kind


@unchecked_rule
def write_cells(state: Array, out: Array) -> None:
    row, column, facing = state[ROW] // CELL, state[COLUMN] // CELL, state[HEADING] // QUARTER
    for side, quarters in enumerate((0, 2, 3, 1)):
        south, east = offset((facing + quarters) % 4)
        there = content(state, row + south, column + east)
        out[WALLS_AT + side] = there == WALL
        out[APPLES_AT + side] = there == APPLE
        out[GUMMY_AT + side] = there == GUMMY
    out[BUMPED_AT] = state[BUMPED]


VIEWS: dict[str, Callable[[Array, Array], None]] = {
    "pixels": write_pixels,
    "rays": write_rays,
    "cells": write_cells,
}


@unchecked_rule
def _write_cell(state: Array, cell: int, out: Array) -> None:
    out[0], out[1] = (cell // state[WIDTH] + 0.5) / state[HEIGHT], (cell % state[WIDTH] + 0.5) / state[WIDTH]


@unchecked_rule
def _read_cell(state: Array, shares: Array) -> int:
    if not (0 <= shares[0] < 1 and 0 <= shares[1] < 1):
        raise SettingError("a cell in the architect's observation lies outside the maze")
    return int(int(shares[0] * state[HEIGHT]) * state[WIDTH] + int(shares[1] * state[WIDTH]))


@unchecked_rule
def write_map(state: Array, out: Array) -> None:
    out[MAP_ROW], out[MAP_COLUMN] = state[ROW] / (CELL * state[HEIGHT]), state[COLUMN] / (CELL * state[WIDTH])
    out[MAP_HEADING], out[MAP_BUMPED] = state[HEADING] / HEADINGS, state[BUMPED]
    _write_cell(state, state[START], out[MAP_START:])
    for cell in range(len(state) - TILES):
        out[np.uint64(MAP_WALLS + cell)] = state[np.uint64(TILES + cell)] & TWO_BITS == WALL


@unchecked_rule
def write_goal(state: Array, out: Array) -> None:
    if state[PHASE] != FREE:
        _write_cell(state, state[GOAL], out)


@unchecked_rule
def read(scene: Array, goal: Array, state: Array) -> None:
    state[ROW] = round(float(scene[MAP_ROW]) * (CELL * state[HEIGHT]))
    state[COLUMN] = round(float(scene[MAP_COLUMN]) * (CELL * state[WIDTH]))
    state[HEADING], state[BUMPED] = round(scene[MAP_HEADING] * HEADINGS), scene[MAP_BUMPED]
    state[START], state[GOAL] = _read_cell(state, scene[MAP_START:]), _read_cell(state, goal)
    for cell in range(len(state) - TILES):
        set_plain_tile(state, cell, scene[MAP_WALLS + cell] != 0)
    plan(state)


def info(states: Array) -> dict[str, Array]:
    pose = states[..., _POSE] / _POSE_UNITS
    return {"cell": pose[..., :2].astype(np.int64), "pose": pose}
