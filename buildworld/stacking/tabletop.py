"""A table with its cubes and gripper, drawn into any area of a canvas."""

from functools import lru_cache

import numpy as np
import pygame
from pygame import Rect, Surface

from ..display.drawing import Point, Size, Sketch, blank
from ..display.palette import FLOOR, LINE, MUTED, PAPER, Colour, mixed
from ..display.solids import Camera, Shape, Solid, corners, draw_shadows, draw_solids, pixel_of
from .pieces import cube_solids, gripper_solids, hand_solids, plumb_line, turned
from .rules import CEILING, CUBES, EDGE, NOTHING, SIDE, Table

_HALF = EDGE + 0.7 * SIDE  # room for a cube whose centre is on the bounds
_THICKNESS = 0.018


def draw_table(canvas: Surface, area: Rect, table: Table) -> None:
    """Cover `area` with the largest view that keeps all of the gripper's reach in sight."""
    camera, origin = view(area.size)
    picture, top = _bare_table(area.size)
    solids = [*_bodies(table), *plumb_line(table.gripper, table.cubes[np.arange(CUBES) != table.held])]
    stage = canvas.subsurface(area)
    stage.blit(picture, (0, 0))
    draw_shadows(stage, camera, origin, solids, top)
    draw_solids(stage, camera, origin, solids)


def _bodies(table: Table) -> list[Solid]:
    cubes = cube_solids(table.cubes)
    if table.turns is None or table.spreads is None:
        return [*cubes, *gripper_solids(table.gripper, table.opening, table.held != NOTHING)]
    return [*map(turned, cubes, table.turns), *hand_solids(table.gripper, table.spreads)]


@lru_cache(maxsize=4)
def view(size: Size) -> tuple[Camera, Point]:
    """The camera for an area, and where in it the middle of the table top appears."""
    slab = corners(Shape((2 * _HALF, 2 * _HALF, _THICKNESS), FLOOR)) - (0, 0, _THICKNESS / 2)
    farthest = gripper_solids(np.array([-EDGE, EDGE, CEILING]), 1, False)
    return Camera.framing(np.concatenate([slab, *(solid.corners() for solid in farthest)]), size, 6)


@lru_cache(maxsize=4)
def _bare_table(size: Size) -> tuple[Surface, Surface]:
    """Its picture, and its top alone in white on black."""
    camera, origin = view(size)

    def at(x: float, y: float, z: float = 0) -> Point:
        return pixel_of(camera, origin, (x * _HALF, y * _HALF, z))

    top = [at(-1, 1), at(-1, -1), at(1, -1), at(1, 1)]
    sketch = Sketch(size)
    sides: list[tuple[Colour, Point, Point]] = [
        (LINE, (-1, -1), (1, -1)),
        (mixed(LINE, MUTED, 0.22), (1, -1), (1, 1)),
    ]
    for colour, start, end in sides:
        sketch.polygon(colour, [at(*start), at(*end), at(*end, -_THICKNESS), at(*start, -_THICKNESS)])
    sketch.polygon(FLOOR, top)
    lines = int(_HALF / SIDE)
    for share in (np.arange(-lines, lines + 1) * SIDE / _HALF).tolist():
        for line in ([at(share, -1), at(share, 1)], [at(-1, share), at(1, share)]):
            sketch.stroke(mixed(FLOOR, LINE, 0.7), line, 0.8)
    sketch.stroke(mixed(LINE, MUTED, 0.15), [*top, top[0]], 1)
    picture, mask = blank(size, PAPER), blank(size, (0, 0, 0))
    picture.blit(sketch.finished(), (0, 0))
    pygame.draw.polygon(mask, PAPER, top)
    return picture, mask
