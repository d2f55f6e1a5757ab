"""Blocks, target cells and the gripper, each as a square sprite that is centred on its cell."""

from functools import lru_cache

from pygame import Surface

from . import palette
from .palette import INK, PAPER, Colour, mixed, tint
from .sketch import Point, Sketch


def cube(sketch: Sketch, colour: Colour, centre: Point, side: float) -> None:
    x, y = centre
    sketch.box(mixed(colour, INK, 0.25), centre, (side, side), side * 0.16)
    sketch.box(colour, (x, y - side * 0.04), (side * 0.92, side * 0.84), side * 0.12)


@lru_cache(maxsize=32)
def block(side: int) -> Surface:
    sketch = Sketch((side, side), side)
    cube(sketch, palette.BLOCK, (0.5, 0.5), 0.62)
    return sketch.finished()


@lru_cache(maxsize=32)
def target(side: int, is_covered: bool) -> Surface:
    """Dashed while it waits for a block, and solid once it has one."""
    sketch, width = Sketch((side, side), side), max(0.045, 1.5 / side)
    colour = palette.SUCCESS if is_covered else palette.ARCHITECT
    fill = tint(colour, 0.18)
    sketch.box(colour, (0.5, 0.5), (0.9, 0.9), 0.13)
    if not is_covered:
        for gap in (0.33, 0.67):
            sketch.box(fill, (gap, 0.5), (0.12, 0.9))
            sketch.box(fill, (0.5, gap), (0.9, 0.12))
    sketch.box(fill, (0.5, 0.5), (0.9 - 2 * width, 0.9 - 2 * width), 0.13 - width)
    if not is_covered:
        sketch.disc(colour, (0.5, 0.5), 0.17, width)
        sketch.disc(colour, (0.5, 0.5), 0.06)
    return sketch.finished()


@lru_cache(maxsize=32)
def gripper(side: int, is_loaded: bool) -> Surface:
    """A claw, wide open or shut on a block."""
    sketch = Sketch((side, side), side)
    if is_loaded:
        finger = [(0, 0.26), (0.2, 0.26), (0.32, 0.42), (0.32, 0.66), (0.26, 0.72)]
    else:
        finger = [(0, 0.26), (0.2, 0.26), (0.4, 0.42), (0.42, 0.64)]
    # A white rim sets the gripper off from whatever lies below it.
    for ink, rim in ((PAPER, 0.06), (palette.BUILDER, 0)):
        if is_loaded and rim:
            sketch.box(PAPER, (0.5, 0.55), (0.56, 0.64), 0.1)
        elif is_loaded:
            cube(sketch, palette.HELD_BLOCK, (0.5, 0.6), 0.48)
        for sign in (-1, 1):
            sketch.stroke(ink, [(0.5 + sign * x, y) for x, y in finger], 0.09 + rim)
        sketch.stroke(ink, [(0.5, 0.08), (0.5, 0.2)], 0.09 + rim)
        sketch.box(ink, (0.5, 0.23), (0.3 + rim, 0.17 + rim), 0.05)
    return sketch.finished()
