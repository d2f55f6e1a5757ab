"""A DDA raycaster: one ray for each column of the picture. Lengths are in cells.

The field of view is 90° across. Only the four basic operations touch a float, so every machine draws alike.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.jit.compiler import borrowed, kernel, unchecked_rule
from ..state import (
    CELL,
    COLUMN,
    EAST,
    FLOOR,
    GUMMY,
    HEADING,
    HEADINGS,
    HEIGHT,
    NORTH,
    QUARTER,
    ROW,
    SINES,
    SOUTH,
    WALL,
    WEST,
    WIDTH,
    content,
)
from .textures import APPLE_SPRITE, FOG, GUMMY_SPRITE, LANDMARKS, SKIES, WALLS

_EYE, _WALL_HEIGHT, _LANDMARK_SIDE = 0.42, 0.8, 0.46
_APPLE_SIDE, _GUMMY_SIDE = 0.26, 0.56  # under 1, so a sprite stays in its cell whichever way it faces
_NEAREST = 0.05
_LANDMARK_LOTS = 24  # eight of them win, so a third of the faces have a landmark
_FOG_DEPTH = 22.0  # the depth at which the fog takes half of a colour
_FOG = FOG[0] | FOG[1] << 8 | FOG[2] << 16
_LIGHT_TILE, _DARK_TILE = 0xC8E6F0, 0xACD2E2  # blue, green, red
DEPTH, KIND, ACROSS = range(3)  # of a sprite that a ray meets


class Hit(NamedTuple):
    depth: float
    """Along the line of sight, and not along the ray."""
    row: int
    column: int
    facing: int
    """The direction in which the ray entered the wall."""
    across: float
    """Where on the wall's face, from 0 at its left to 1."""
    sprites: int


@unchecked_rule
def sprite_buffer(state: Array) -> Array:
    return np.empty((state[HEIGHT] + state[WIDTH], 3))


@unchecked_rule
def _line_of_sight(state: Array, yaw: float) -> tuple[float, float]:
    """`yaw` is a small angle to the right of the heading, in radians."""
    south, east = -SINES[(state[HEADING] + QUARTER) % HEADINGS], SINES[state[HEADING]]
    cosine, sine = 1 - 0.5 * yaw * yaw, yaw
    return south * cosine + east * sine, east * cosine - south * sine


@unchecked_rule
def cast_ray(state: Array, slant: float, sprites: Array, yaw: float) -> Hit:
    """Follow a ray to its wall, from `slant` -1 at the left of the view to 1 at the right.

    The sprites that it meets on the way go into `sprites`, nearest first, so a wall hides all others.
    """
    ahead_y, ahead_x = _line_of_sight(state, yaw)
    y, x = state[ROW] / CELL, state[COLUMN] / CELL
    ray_y, ray_x = ahead_y + slant * ahead_x, ahead_x - slant * ahead_y
    row, column, met = int(y), int(x), 0
    per_row, per_column = 1 / max(abs(ray_y), 1e-12), 1 / max(abs(ray_x), 1e-12)
    to_row = (row + 1 - y if ray_y >= 0 else y - row) * per_row
    to_column = (column + 1 - x if ray_x >= 0 else x - column) * per_column
    while True:
        if to_row < to_column:
            depth, facing = to_row, SOUTH if ray_y >= 0 else NORTH
            row, to_row = row + (1 if ray_y >= 0 else -1), to_row + per_row
        else:
            depth, facing = to_column, EAST if ray_x >= 0 else WEST
            column, to_column = column + (1 if ray_x >= 0 else -1), to_column + per_column
        there = content(state, row, column)
        if there == WALL:
            break
        if there != FLOOR:
            south, east = row + 0.5 - y, column + 0.5 - x
            away, right = south * ahead_y + east * ahead_x, south * ahead_x - east * ahead_y
            across = 0.5 + (slant * away - right) / (_GUMMY_SIDE if there == GUMMY else _APPLE_SIDE)
            if 0 <= across < 1 and away > _NEAREST:
                sprites[met, DEPTH], sprites[met, KIND], sprites[met, ACROSS] = away, there, across
                met += 1
    along = x + depth * ray_x - column if facing % 2 == 0 else y + depth * ray_y - row
    return Hit(max(depth, _NEAREST), row, column, facing, along if facing <= EAST else 1 - along, met)


@unchecked_rule
def _scaled(colour: int, share: int) -> int:
    """`share` is of 256. Red and blue are multiplied together."""
    return ((colour & 0xFF00FF) * share >> 8 & 0xFF00FF) | ((colour & 0xFF00) * share >> 8 & 0xFF00)


@unchecked_rule
def _visibility(depth: float) -> int:
    return int(256 * _FOG_DEPTH / (_FOG_DEPTH + depth))


class _Column(NamedTuple):
    pixels: Array
    """The whole picture, flat, with a word for each pixel: one store is cheaper than three."""
    first: int
    pitch: int
    rows: int
    atlas: Array
    side: int
    shaded: Array
    """Room for one column of a texture."""


@unchecked_rule
def _row_at(column: _Column, y: float) -> int:
    return int(min(max(y + 0.5, 0.0), column.rows))


@unchecked_rule
def _texels(column: _Column, texture: int, across: float, size: float) -> tuple[Array, int]:
    """A column of the texture's level that suits `size` pixels, and its length."""
    side, level = column.side, 0
    while side > 1 and side > 1.5 * size:
        side, level = side // 2, level + side * side
    return column.atlas[texture, level + min(max(int(across * side), 0), side - 1) * side :], side


@unchecked_rule
def _strip(
    column: _Column, texture: int, across: float, span: tuple[float, float, int, int], light: int, fog: int
) -> None:
    """Draw an opaque texture. `span` is its top and size in pixels, then the first row and the one after."""
    top, size, first, end = span
    texels, side = _texels(column, texture, across, size)
    # Unsigned indices spare the test for a negative one.
    for texel in range(side):
        column.shaded[np.uint64(texel)] = _scaled(texels[np.uint64(texel)], light) + fog
    step = int(65536 * side / size)
    down, at = int((first + 0.5 - top) * step), column.first + first * column.pitch
    for _ in range(first, end):
        column.pixels[np.uint64(at)] = column.shaded[np.uint64(min(max(down >> 16, 0), side - 1))]
        down, at = down + step, at + column.pitch


@unchecked_rule
def _overlay(column: _Column, texture: int, across: float, top: float, size: float) -> None:
    """Draw a texture that has clear parts. The fog spares it, so that it stands out from afar."""
    texels, side = _texels(column, texture, across, size)
    pixels, step = column.pixels, side / size
    for row in range(_row_at(column, top), _row_at(column, top + size)):
        texel = int(np.int64(texels[np.uint64(min(int((row + 0.5 - top) * step), side - 1))]))
        if texel >> 24:
            at = np.uint64(column.first + row * column.pitch)
            pixels[at] = (texel & 0xFFFFFF) + _scaled(pixels[at], 255 - (texel >> 24))


@unchecked_rule
def _unpack(pixels: Array, out: Array) -> None:
    for at in range(len(pixels)):
        for channel in range(3):
            out[np.uint64(3 * at + channel)] = pixels[at] >> 8 * channel & 255


@unchecked_rule
def _landmark(hit: Hit) -> int:
    """Which of the eight hangs on a face, or more for none. Nothing but the face's place decides."""
    bits = ((hit.row + 1) * 2053 + (hit.column + 1) * 4 + hit.facing) * 0x2C1B3C6D & 0x7FFFFFFF
    return (((bits ^ bits >> 15) * 0x297A2D39 & 0x7FFFFFFF) * _LANDMARK_LOTS) >> 31


@kernel("maze")
def paint(state: Array, atlas: Array, side: int, out: Array, yaw: float) -> None:
    """Fill `out`, uint8 [height, width, 3], with the walker's view. `side` is that of the textures."""
    state, atlas, out = borrowed((state, atlas, out))
    height, width = out.shape[:2]
    pixels, shaded = np.empty(height * width, np.uint32), np.empty(side, np.uint32)
    horizon, focus = height / 2, width / 2
    sprites, floor = sprite_buffer(state), np.empty((height, 3), np.int64)
    for row in range(height // 2, height):
        depth = _EYE * focus / max(row + 0.5 - horizon, 0.25)
        clear = _visibility(depth)
        floor[row, 0] = _scaled(_LIGHT_TILE, clear) + _scaled(_FOG, 256 - clear)
        floor[row, 1] = _scaled(_DARK_TILE, clear) + _scaled(_FOG, 256 - clear)
        floor[row, 2] = int(65536 * depth)
    ahead_y, ahead_x = _line_of_sight(state, yaw)
    ahead = 4 + state[HEADING] / QUARTER + yaw / 1.571  # in quarters of the compass
    # On the floor, lengths count in 2**-32 cells, and a tile is half a cell.
    y, x = (np.int64(state[ROW]) << 32) // CELL, (np.int64(state[COLUMN]) << 32) // CELL
    for index in range(width):
        column = _Column(pixels, index, width, height, atlas, side, shaded)
        slant = (index + 0.5) / focus - 1
        hit = cast_ray(state, slant, sprites, yaw)
        scale, clear = focus / hit.depth, _visibility(hit.depth)
        top = horizon - (_WALL_HEIGHT - _EYE) * scale
        first, end = _row_at(column, top), _row_at(column, horizon + _EYE * scale)

        quarters = ahead + slant / (1.571 + 0.429 * slant * slant)  # an arctangent
        sky = horizon - focus, focus, 0, first
        _strip(column, SKIES + int(quarters) % 4, quarters - int(quarters), sky, 256, 0)

        wall = WALLS + 2 * (2 * hit.row >= state[HEIGHT]) + (2 * hit.column >= state[WIDTH])
        light, fog = clear * (256 if hit.facing % 2 else 220) >> 8, _scaled(_FOG, 256 - clear)
        _strip(column, wall, hit.across, (top, _WALL_HEIGHT * scale, first, end), light, fog)

        ray_y, ray_x = int(65536 * (ahead_y + slant * ahead_x)), int(65536 * (ahead_x - slant * ahead_y))
        for row in range(end, height):
            away = floor[np.uint64(row), 2]
            tile = ((y + away * ray_y) ^ (x + away * ray_x)) >> 31 & 1
            pixels[np.uint64(index + row * width)] = floor[np.uint64(row), np.uint64(tile)]

        # The landmark is the furthest overlay, and then come the sprites, from the back.
        for at in range(hit.sprites, -1, -1):
            if at == hit.sprites:
                texture, across = LANDMARKS + _landmark(hit), 0.5 + (hit.across - 0.5) / _LANDMARK_SIDE
                if texture >= APPLE_SPRITE or not 0 <= across < 1:
                    continue
                size = _LANDMARK_SIDE * scale
                top = horizon - size / 2
            else:
                is_gummy, across, scale = (
                    sprites[at, KIND] == GUMMY,
                    sprites[at, ACROSS],
                    focus / sprites[at, DEPTH],
                )
                texture = GUMMY_SPRITE if is_gummy else APPLE_SPRITE
                size = (_GUMMY_SIDE if is_gummy else _APPLE_SIDE) * scale
                top = horizon + _EYE * scale - size
            _overlay(column, texture, across, top, size)
    _unpack(pixels, out.ravel())
