"""The table, the cubes and the gripper as solids, drawn into any area of a canvas."""

from functools import lru_cache

import numpy as np
import pygame
from pygame import Rect, Surface

from ...core.arrays import Array
from ...display.drawing import Point, Size, Sketch, blank
from ...display.palette import BUILDER, FLOOR, LINE, MUTED, PAPER, Colour, mixed
from ...display.solids import Camera, Shape, Solid, corners, draw_shadows, draw_solids, pixel_of
from ..mujoco.bodies import hand_boxes, rotation_row
from ..state import CEILING, CUBES, EDGE, HALF, NOTHING, SIDE, Table

BLUE: Colour = (44, 134, 232)
RED: Colour = (236, 84, 56)
STRIPE: Colour = (244, 250, 255)
FINGER: Colour = (104, 114, 132)
PALM: Colour = (206, 213, 224)

CUBE_SHAPES = (Shape((SIDE,) * 3, BLUE, STRIPE), Shape((SIDE,) * 3, RED), Shape((SIDE,) * 3, BLUE))
ANY_CUBE = Shape((SIDE,) * 3, (232, 236, 242))
_FINGER = Shape((0.009, 0.022, 0.056), FINGER)
_FINGER_TOP = 0.04  # above the point between the fingers
_BODY = (  # from the fingers upwards
    Shape((0.102, 0.03, 0.013), PALM),
    Shape((0.044, 0.03, 0.014), FINGER),
    Shape((0.024, 0.024, 0.018), PALM),
)
_WIDEST = 0.078  # between the fingers
_DASH = Shape((0.0016, 0.0016, 0.006), BUILDER, is_marker=True)
_FOOT = Shape((0.008, 0.008, 0.001), BUILDER, is_marker=True)
_DASH_STEP = 0.013
_QUATERNION_STEPS = 200
_HALF = EDGE + 0.7 * SIDE  # of the table top: room for a cube whose centre is on the bounds
_THICKNESS = 0.018


def cube_solids(cubes: Array) -> list[Solid]:
    return [Solid(shape, (x, y, z)) for shape, (x, y, z) in zip(CUBE_SHAPES, cubes.tolist(), strict=True)]


def rotated(solid: Solid, quaternion: Array) -> Solid:
    """The rotation is rounded to half a degree, since each new look of a shape has to be traced."""
    rounded = np.round(quaternion * _QUATERNION_STEPS).astype(float)
    rows = [rotation_row(rounded / np.linalg.norm(rounded), axis) for axis in range(3)]
    first, second, third = zip(*rows, strict=True)
    return solid._replace(shape=solid.shape._replace(axes=(first, second, third)))


def hand_solids(point: Array, spreads: Array) -> list[Solid]:
    """The gripper under MuJoCo: just the boxes that touch the cubes."""
    boxes = zip(hand_boxes(point, spreads), (FINGER, FINGER, PALM), strict=True)
    return [
        Solid(Shape((2 * x, 2 * y, 2 * z), colour), tuple(centre.tolist()))
        for (centre, (x, y, z)), colour in boxes
    ]


def gripper_solids(point: Array, opening: float, is_holding: bool) -> list[Solid]:
    """The fingers close along `x`, about `point`."""
    x, y, z = point.tolist()
    thickness, _, length = _FINGER.size
    reach = ((SIDE if is_holding else opening * _WIDEST) + thickness) / 2
    top = z + _FINGER_TOP
    solids = [Solid(_FINGER, (x + side, y, top - length / 2)) for side in (-reach, reach)]
    for shape in _BODY:
        solids.append(Solid(shape, (x, y, top + shape.size[2] / 2)))
        top += shape.size[2]
    return solids


def plumb_line(point: Array, resting: Array) -> list[Solid]:
    """Dashes from `point` down to the table or a resting cube: they tell what the gripper is over."""
    x, y, z = point.tolist()
    is_below = (np.abs(resting[:, :2] - (x, y)) < HALF).all(1) & (resting[:, 2] - HALF < z)
    floor = float((resting[is_below, 2] + HALF).max(initial=0))
    heights = np.arange(floor + _DASH_STEP / 2, z - _DASH_STEP, _DASH_STEP).tolist()
    dashes = [Solid(_DASH, (x, y, height)) for height in heights]
    return [Solid(_FOOT, (x, y, floor + _FOOT.size[2] / 2)), *dashes] if dashes else []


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
    return [*map(rotated, cubes, table.turns), *hand_solids(table.gripper, table.spreads)]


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
