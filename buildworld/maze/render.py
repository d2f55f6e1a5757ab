"""Pictures for people: the walker's view beside a map that it never sees, and the cells and rays views."""

from functools import lru_cache

import numpy as np
import pygame
from pygame import Rect, Surface, Vector2

from ..core.arrays import Array
from ..core.world import Moment
from ..display import icons, palette, panel
from ..display.drawing import Sketch, blank, halved, label, plate, put, to_array
from ..display.panel import ACTION_SIDE, GOAL_SIDE, STAGE_HEIGHT, Caption
from .analysis.episodes import first_person, pose_of
from .observations import BUMPED_AT, FAR, RAY_PARTS, WALLS_AT
from .raycasting import textures
from .rules import ACTION_NAMES, BACKWARD, FORWARD, LEFT
from .state import (
    APPLE,
    BUMPED,
    CROSSED_EAST,
    CROSSED_SOUTH,
    FREE,
    GOAL,
    HEIGHT,
    MARK_SHIFT,
    PHASE,
    START,
    TILES,
    TWO_BITS,
    WALL,
    WIDTH,
)
from .text import goal_in_words

_HEADING, _GAP = 32, 24
_VIEW = (496, STAGE_HEIGHT - _HEADING)
_MAP_SIDE = 300
_CELL = 140  # pixels, in the cells view
_OFFSETS = ((0, -1), (0, 1), (-1, 0), (1, 0))  # ahead, behind, left, right
_RAYS_SIZE = (712, 428)
_TRACK = palette.tint(palette.BUILDER, 0.55)


def draw(moment: Moment) -> Array:
    """A new uint8 [height, width, 3], of one size for every maze."""
    state = moment.state
    frame, stage = panel.new_frame(_VIEW[0] + _GAP + _MAP_SIDE)
    view = halved(first_person(state, (2 * _VIEW[0], 2 * _VIEW[1])))
    put(frame, label("the builder's view", 16, palette.BUILDER), topleft=stage.topleft)
    put(frame, view, bottomleft=stage.bottomleft)
    area = Rect(stage.right - _MAP_SIDE, stage.top + _HEADING, _MAP_SIDE, _MAP_SIDE)
    words = "the map, which it never sees" if moment.solo else "the architect's map"
    colour = palette.MUTED if moment.solo else palette.ARCHITECT
    put(frame, label(words, 16, colour), topleft=(area.left, stage.top))
    _map(frame, area, state, moment.solo)
    picture = _goal_picture(moment.solo, bool(state[PHASE] == FREE))
    goal = Caption(goal_in_words(state, moment.solo), picture, "not told to the builder")
    action = None if moment.builder_action is None else _action(moment.builder_action)
    return panel.finish_frame(frame, moment, goal, action, "at a wall" if state[BUMPED] else "")


def _ground(tiles: Array) -> Surface:
    """A pixel a cell. Walls have the colours that the walker sees, but a closed cell is dark."""
    rows, columns = np.indices(tiles.shape)
    quarters = 2 * (2 * rows >= len(tiles)) + (2 * columns >= tiles.shape[1])
    colours = np.array(textures.WALL_COLOURS, np.uint8)[quarters]
    colours[tiles >> MARK_SHIFT & TWO_BITS != WALL] = palette.INK
    colours[tiles & TWO_BITS != WALL] = palette.PAPER
    return pygame.image.frombytes(colours.tobytes(), tiles.shape[::-1], "RGB")


def _map(frame: Surface, room: Rect, state: Array, solo: bool) -> None:
    tiles = state[TILES:].reshape(state[HEIGHT], state[WIDTH])
    side = _MAP_SIDE / max(tiles.shape)
    side = min(int(side), 60) if side >= 4 else side
    area = Rect(room.topleft, [max(1, round(side * cells)) for cells in tiles.shape[::-1]])
    frame.fill(palette.LINE, area.inflate(2, 2))
    scale = pygame.transform.scale if side >= 4 else pygame.transform.smoothscale
    frame.blit(scale(_ground(tiles), area.size), area)

    def middle(cell: int) -> tuple[float, float]:
        row, column = divmod(int(cell), tiles.shape[1])
        return area.left + (column + 0.5) * side, area.top + (row + 0.5) * side

    line, mark = max(1, round(side / 5)), max(round(1.2 * side), 16)
    for crossed, size in ((CROSSED_EAST, (side + line, line)), (CROSSED_SOUTH, (line, side + line))):
        for x, y in map(middle, np.flatnonzero(tiles & crossed).tolist()):
            frame.fill(_TRACK, (x - line / 2, y - line / 2, *size))
    for cell in np.flatnonzero(tiles & TWO_BITS == APPLE).tolist():
        put(frame, sprite(textures.APPLE_SPRITE, max(round(0.7 * side), 3)), center=middle(cell))
    put(frame, icons.ring(max(round(0.7 * side), 10), palette.BUILDER), center=middle(state[START]))
    if state[PHASE] != FREE:
        goal = sprite(textures.GUMMY_SPRITE, mark) if solo else icons.flag(mark, palette.ARCHITECT)
        put(frame, goal, center=middle(state[GOAL]))
    row, column, heading = pose_of(state)
    put(frame, _walker(heading, mark), center=(area.left + column * side, area.top + row * side))


@lru_cache(maxsize=8)
def sprite(texture: int, side: int) -> Surface:
    whole = pygame.image.frombytes(textures.sprite(texture).tobytes(), (textures.FINE, textures.FINE), "RGBA")
    return pygame.transform.smoothscale(whole, (side, side))


@lru_cache(maxsize=32)
def _walker(heading: float, side: int) -> Surface:
    sketch = Sketch((side, side), side)
    outline = [Vector2(point).rotate(heading) for point in ((0, -0.42), (0.3, 0.32), (0, 0.16), (-0.3, 0.32))]
    sketch.polygon(palette.BUILDER, [point + Vector2(0.5, 0.5) for point in outline])
    return sketch.finished()


@lru_cache(maxsize=4)
def _action(action: int) -> Caption:
    degrees = {FORWARD: 90, BACKWARD: 270, LEFT: 180}.get(action, 0)
    return Caption(ACTION_NAMES[action], icons.arrow(degrees, ACTION_SIDE, palette.BUILDER))


@lru_cache(maxsize=4)
def _goal_picture(solo: bool, is_free: bool) -> Surface:
    picture = panel.new_picture((GOAL_SIDE, GOAL_SIDE), palette.BUILDER if solo else palette.ARCHITECT)
    if not solo:
        sign = icons.flag(64, palette.ARCHITECT)
    else:
        sign = _walker(45, 64) if is_free else sprite(textures.GUMMY_SPRITE, 80)
    put(picture, sign, center=picture.get_rect().center)
    return picture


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
    strips = blank((len(depths), height), textures.FOG)
    strips.fill(palette.LINE, (0, height // 2, len(depths), height))
    for ray, away in enumerate((depths / np.hypot(1, slants)).tolist()):
        half = min(round(0.2 * width / max(away, 0.05)), height // 2)
        colour = palette.mixed(palette.BUILDER, textures.WALL_COLOURS[2], away / (away + 1.5))
        strips.fill(colour, (ray, height // 2 - half, 1, 2 * half))
    return to_array(pygame.transform.scale(strips, _RAYS_SIZE))


def draw_scene(view: str, scene: Array) -> Array:
    """For the two views that are not pictures already."""
    return _cells(scene) if view == "cells" else _rays(scene)
