"""The two views that are not pictures, drawn for a person from the scene alone."""

import numpy as np
import pygame

from ..core.arrays import Array
from ..display import icons, palette
from ..display.drawing import blank, plate, put, to_array
from .art import HAZE, WALL_COLOURS
from .observations import BUMPED_AT, FAR, RAY_PARTS, WALLS_AT

_CELL = 140  # pixels
_OFFSETS = ((0, -1), (0, 1), (-1, 0), (1, 0))  # ahead, behind, left, right
_RAYS_SIZE = (712, 428)


def _cells(scene: Array) -> Array:
    """From above, with ahead at the top."""
    picture, side = blank((3 * _CELL, 3 * _CELL), palette.PAPER), (_CELL - 6,) * 2
    floor, wall = plate(side, palette.FLOOR, 14, palette.LINE, 1), plate(side, palette.MUTED, 14)
    x, y = picture.get_rect().center
    for at, (right, down) in enumerate(_OFFSETS):
        put(picture, wall if scene[WALLS_AT + at] else floor, center=(x + right * _CELL, y + down * _CELL))
    put(picture, floor, center=(x, y))
    colour = palette.HELD_BLOCK if scene[BUMPED_AT] else palette.BUILDER
    put(picture, icons.arrow(90, 96, colour), center=(x, y))
    return to_array(picture)


def _rays(scene: Array) -> Array:
    """A strip of wall for each ray, as tall and as clear as its depth makes it."""
    depths = scene.reshape(RAY_PARTS, -1)[0] * FAR
    slants = (2 * np.arange(len(depths)) + 1) / len(depths) - 1
    width, height = _RAYS_SIZE
    strips = blank((len(depths), height), HAZE)
    strips.fill(palette.LINE, (0, height // 2, len(depths), height))
    for ray, away in enumerate((depths / np.hypot(1, slants)).tolist()):
        half = min(round(0.2 * width / max(away, 0.05)), height // 2)
        colour = palette.mixed(palette.BUILDER, WALL_COLOURS[2], away / (away + 1.5))
        strips.fill(colour, (ray, height // 2 - half, 1, 2 * half))
    return to_array(pygame.transform.scale(strips, _RAYS_SIZE))


PICTURES = {"cells": _cells, "rays": _rays}
