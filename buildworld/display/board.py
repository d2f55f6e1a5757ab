"""Blocks on a grid, seen from above: in detail, or as a map. Each piece is a sprite centred on its cell."""

from functools import lru_cache
from typing import NamedTuple

from pygame import Rect, Surface

from . import palette
from .drawing import Point, Size, Sketch, blank, plate, put
from .palette import FLOOR, INK, LINE, PAPER, Colour, mixed, tint

Cell = tuple[int, int]


class Layout(NamedTuple):
    """What stands where. Cells are `(x, y)`, with `y` growing upwards."""

    size: Size
    blocks: frozenset[Cell] = frozenset()
    """Those on the floor."""
    target: frozenset[Cell] = frozenset()
    gripper: Cell | None = None
    is_loaded: bool = False

    def cropped(self, view: Rect) -> "Layout":
        """The cells in `view`, which must include the gripper's, counted from its lowest corner."""

        def inside(cells: frozenset[Cell]) -> frozenset[Cell]:
            every = ((x, y) for x in range(view.width) for y in range(view.height))
            return frozenset((x, y) for x, y in every if (x + view.x, y + view.y) in cells)

        gripper = self.gripper and (self.gripper[0] - view.x, self.gripper[1] - view.y)
        return Layout(view.size, inside(self.blocks), inside(self.target), gripper, self.is_loaded)


@lru_cache(maxsize=8)
def _floor(size: Size, side: int) -> Surface:
    floor, gap = blank((size[0] * side, size[1] * side), PAPER), 1 + side // 60
    tile = plate((side - 2 * gap, side - 2 * gap), FLOOR, side * 0.1, LINE, 1)
    floor.fblits([(tile, (x * side + gap, y * side + gap)) for x in range(size[0]) for y in range(size[1])])
    return floor


def draw_board(canvas: Surface, area: Rect, layout: Layout) -> None:
    """Draw every cell in detail. They must be square, and a whole number of pixels wide."""
    side = area.width // layout.size[0]

    def corner(cell: Cell) -> tuple[int, int]:
        return area.left + cell[0] * side, area.bottom - (cell[1] + 1) * side

    canvas.blit(_floor(layout.size, side), area)
    if layout.gripper:
        shade = plate((side, side), tint(palette.BUILDER, 0.16), side * 0.12, tint(palette.BUILDER, 0.45), 1)
        canvas.blit(shade, corner(layout.gripper))
    canvas.fblits([(target_sprite(side, cell in layout.blocks), corner(cell)) for cell in layout.target])
    canvas.fblits([(block_sprite(side), corner(cell)) for cell in layout.blocks])
    if layout.gripper:
        left, top = corner(layout.gripper)
        # The gripper is drawn raised, which leaves a block on the floor below it in sight.
        canvas.blit(gripper_sprite(side, layout.is_loaded), (left, top - side // 4))


@lru_cache(maxsize=16)
def _marker(side: int, colour: Colour, is_hollow: bool) -> Surface:
    sketch = Sketch((side, side), side)
    sketch.box(colour, (0.5, 0.5), (1, 1), 0.2, min(2.5 / side, 0.3) if is_hollow else 0)
    return sketch.finished()


def draw_map(canvas: Surface, area: Rect, layout: Layout, view: Rect) -> None:
    """Mark each thing with a dot that stays visible however small a cell is, and shade `view`."""
    step_x, step_y = area.width / layout.size[0], area.height / layout.size[1]

    def mark(cells: frozenset[Cell], side: int, colour: Colour, is_hollow: bool) -> None:
        left, bottom = area.left + (step_x - side + 1) / 2, area.bottom - (step_y + side - 1) / 2
        marker = _marker(side, colour, is_hollow)
        canvas.fblits([(marker, (left + x * step_x, bottom - y * step_y)) for x, y in cells])

    canvas.fill(LINE, area.inflate(2, 2))
    canvas.fill(FLOOR, area)
    seen = Rect(0, 0, view.width * step_x, view.height * step_y)
    seen.bottomleft = round(area.left + view.x * step_x), round(area.bottom - view.y * step_y)
    canvas.fill(tint(palette.BUILDER, 0.16), seen)
    if layout.gripper:
        x, y = layout.gripper
        centre = area.left + (x + 0.5) * step_x, area.bottom - (y + 0.5) * step_y
        canvas.fill(tint(palette.BUILDER, 0.35), (area.left, centre[1] - 1, area.width, 2))
        canvas.fill(tint(palette.BUILDER, 0.35), (centre[0] - 1, area.top, 2, area.height))
    # Dots grow past their cells only while they are few enough not to merge.
    cell = int(min(step_x, step_y))
    side = max(round(0.62 * cell), 10 if len(layout.blocks) < 64 else 3)
    mark(layout.blocks, side, palette.mixed(palette.BLOCK, palette.HELD_BLOCK, 0.3), False)
    frame = max(cell - 1, 18 if len(layout.target) < 16 else 5)
    mark(layout.target - layout.blocks, frame, palette.ARCHITECT, True)
    mark(layout.target & layout.blocks, frame, palette.SUCCESS, True)
    if layout.gripper:
        put(canvas, gripper_sprite(36, layout.is_loaded), center=(centre[0], centre[1] - 4))


def draw_cube(sketch: Sketch, colour: Colour, centre: Point, side: float) -> None:
    x, y = centre
    sketch.box(mixed(colour, INK, 0.25), centre, (side, side), side * 0.16)
    sketch.box(colour, (x, y - side * 0.04), (side * 0.92, side * 0.84), side * 0.12)


@lru_cache(maxsize=32)
def block_sprite(side: int) -> Surface:
    sketch = Sketch((side, side), side)
    draw_cube(sketch, palette.BLOCK, (0.5, 0.5), 0.62)
    return sketch.finished()


@lru_cache(maxsize=32)
def target_sprite(side: int, is_covered: bool) -> Surface:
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
def gripper_sprite(side: int, is_loaded: bool) -> Surface:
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
            draw_cube(sketch, palette.HELD_BLOCK, (0.5, 0.6), 0.48)
        for sign in (-1, 1):
            sketch.stroke(ink, [(0.5 + sign * x, y) for x, y in finger], 0.09 + rim)
        sketch.stroke(ink, [(0.5, 0.08), (0.5, 0.2)], 0.09 + rim)
        sketch.box(ink, (0.5, 0.23), (0.3 + rim, 0.17 + rim), 0.05)
    return sketch.finished()
