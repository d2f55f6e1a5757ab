"""The textures of the first-person view. Shapes are masks over a unit square, with `y` growing downwards."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from ...core.arrays import Array

Colour = tuple[int, int, int]
Layer = tuple[Array, Colour]

# The textures, in order.
WALLS, SKIES, LANDMARKS, APPLE_SPRITE, GUMMY_SPRITE, TEXTURES = 0, 4, 8, 16, 17, 18
FINE, COARSE = 256, 64  # texels along a side, for people and for agents
WALL_COLOURS: tuple[Colour, ...] = ((244, 150, 122), (250, 208, 108), (116, 178, 232), (186, 160, 226))
"""Of the north-west, north-east, south-west and south-east quarters."""
FOG: Colour = (222, 238, 250)

_SIDE = 2 * FINE
_X = ((np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE)[:, None]
_Y = _X.T
_WHITE, _INK, _LEAF, _BARK = (255, 255, 255), (50, 40, 60), (52, 160, 84), (124, 82, 50)
_RED, _GOLD, _ORANGE, _BLUE = (226, 52, 60), (250, 190, 30), (244, 128, 32), (40, 116, 206)


def _oval(x: float, y: float, across: float, down: float | None = None) -> Array:
    return np.asarray(((_X - x) / across) ** 2 + ((_Y - y) / (down or across)) ** 2 < 1)


def _box(left: float, top: float, right: float, bottom: float) -> Array:
    return np.asarray(((left < _X) & (right > _X)) & ((top < _Y) & (bottom > _Y)))


def _polygon(*corners: tuple[float, float]) -> Array:
    inside = np.zeros((_SIDE, _SIDE), np.bool_)
    for (x, y), (next_x, next_y) in pairwise([*corners, corners[0]]):
        if y != next_y:
            inside ^= ((y > _Y) != (next_y > _Y)) & (x + (_Y - y) * (next_x - x) / (next_y - y) > _X)
    return inside


def _ring(count: int, *radii: float) -> list[tuple[float, float]]:
    """Points round the middle, from the top, at each of the radii in turn."""
    angles, lengths = 2 * np.pi * np.arange(count) / count, np.resize(radii, count)
    points = np.round([0.5 + lengths * np.sin(angles), 0.5 - lengths * np.cos(angles)], 4)
    return [(x, y) for x, y in points.T.tolist()]


def _union(masks: Sequence[Array]) -> Array:
    return np.asarray(np.any(masks, axis=0))


def _painted(layers: Sequence[Layer], ground: Array | None = None) -> Array:
    """float32 [x, y, 4], clear where nothing is painted."""
    picture = np.zeros((_SIDE, _SIDE, 4), np.float32)
    if ground is not None:
        picture[..., :3], picture[..., 3] = ground, 255
    for mask, colour in layers:
        picture[mask] = (*colour, 255)
    return picture


def _bricks(colour: Colour) -> Array:
    course, height = np.divmod(_Y * 5, 1)
    brick, length = np.divmod(_X * 3 + course % 2 / 2, 1)
    tone = 0.94 + 0.02 * ((brick % 3 * 2 + course * 3) % 4) + 0.05 * (0.5 - height)
    picture = np.minimum(tone[..., None] * np.array(colour, np.float32), 255)
    is_mortar = (abs(height - 0.5) > 0.455) | (abs(length - 0.5) > 0.478)
    picture[is_mortar] = 0.45 * np.array(colour) + 0.55 * np.array((255, 248, 236))
    picture[:, _Y[0] < 0.045] = (255, 250, 240)
    return _painted([], picture * np.minimum(1, 0.8 + 1.5 * (1 - _Y))[..., None])


def _sky(quarter: int) -> Array:
    """A quarter of the compass, from north. Each has its own clouds, and the sun is in the south-east."""
    height = np.minimum(1.5 * (1 - _Y), 1)[..., None]
    puffs = ((-0.09, 0.012, 0.05), (-0.03, -0.02, 0.062), (0.04, -0.004, 0.055), (0.1, 0.018, 0.04))
    places = [
        [(0.2, 0.62), (0.7, 0.4)],
        [(0.78, 0.66)],
        [(0.17, 0.42), (0.5, 0.68), (0.83, 0.5)],
        [(0.5, 0.5)],
    ]
    clouds = [
        _oval(x + 0.8 * dx, y + dy, 0.7 * size, 1.1 * size)
        for x, y in places[quarter]
        for dx, dy, size in puffs
    ]
    sun = [(_oval(0.35, 0.5, 0.066, 0.12), (255, 244, 180)), (_oval(0.35, 0.5, 0.05, 0.09), (255, 218, 70))]
    layers = [*(sun if quarter == 1 else []), (_union(clouds), _WHITE)]
    return _painted(layers, (1 - height) * np.array(FOG) + height * np.array((104, 182, 244)))


def _landmarks() -> list[list[Layer]]:
    point = _polygon((0.258, 0.5), (0.5, 0.4), (0.742, 0.5), (0.5, 0.78))
    heart = _oval(0.37, 0.41, 0.145) | _oval(0.63, 0.41, 0.145) | point
    petals = _union([_oval(x, y, 0.115) for x, y in _ring(6, 0.2)])
    fish = _oval(0.44, 0.5, 0.24, 0.16) | _polygon((0.6, 0.5), (0.8, 0.34), (0.8, 0.66))
    fir = _polygon((0.5, 0.16), (0.7, 0.46), (0.3, 0.46)) | _polygon((0.5, 0.3), (0.77, 0.68), (0.23, 0.68))
    roof, door = _polygon((0.5, 0.18), (0.8, 0.47), (0.2, 0.47)), _box(0.44, 0.57, 0.56, 0.76)
    sails = _polygon((0.52, 0.17), (0.76, 0.58), (0.52, 0.58)) | _polygon(
        (0.48, 0.28), (0.48, 0.58), (0.28, 0.58)
    )
    return [
        [(_polygon(*_ring(10, 0.35, 0.16)), _GOLD)],
        [(heart, (236, 84, 140))],
        [(_oval(0.5, 0.5, 0.3) & ~_oval(0.64, 0.42, 0.25), (84, 72, 176))],
        [(petals, (170, 90, 206)), (_oval(0.5, 0.5, 0.11), _GOLD)],
        [(fish, _ORANGE), (_oval(0.32, 0.46, 0.03), _INK)],
        [(_box(0.45, 0.6, 0.55, 0.82), _BARK), (fir, _LEAF)],
        [(_box(0.29, 0.45, 0.71, 0.76), _GOLD), (roof, _RED), (door, _BARK)],
        [(sails, _BLUE), (_polygon((0.22, 0.62), (0.78, 0.62), (0.67, 0.76), (0.33, 0.76)), _BARK)],
    ]


def _apple() -> list[Layer]:
    body = _oval(0.37, 0.6, 0.28, 0.35) | _oval(0.63, 0.6, 0.28, 0.35)
    return [
        (_polygon((0.47, 0.34), (0.42, 0.1), (0.49, 0.08), (0.54, 0.34)), _BARK),
        (_oval(0.62, 0.06, 0.17) & _oval(0.69, 0.25, 0.19), _LEAF),
        (body, (186, 30, 44)),
        (body & _oval(0.43, 0.53, 0.42, 0.37), _RED),
        (_oval(0.27, 0.47, 0.055, 0.09), (255, 176, 170)),
    ]


def _gummy() -> list[Layer]:
    """A green bear, with a darker rim."""
    parts = [(0.5, 0.27, 0.2, 0.175), (0.5, 0.64, 0.215, 0.26)]
    for side in (-1, 1):
        parts += [(0.5 + side * 0.165, 0.115, 0.075, 0.075), (0.5 + side * 0.235, 0.53, 0.09, 0.075)]
        parts += [(0.5 + side * 0.16, 0.86, 0.11, 0.1)]
    dark, light = (0, 104, 66), (158, 244, 170)
    return [
        (_union([_oval(x, y, across + 0.018, down + 0.018) for x, y, across, down in parts]), dark),
        (_union([_oval(*part) for part in parts]), (34, 204, 108)),
        (_oval(0.5, 0.66, 0.125, 0.16) | _oval(0.5, 0.335, 0.09, 0.07), light),
        (_oval(0.335, 0.115, 0.035) | _oval(0.665, 0.115, 0.035), light),
        (_oval(0.42, 0.235, 0.024) | _oval(0.58, 0.235, 0.024) | _oval(0.5, 0.305, 0.03, 0.021), _INK),
        (_oval(0.5, 0.33, 0.052) & ~_oval(0.5, 0.305, 0.064), _INK),
    ]


def _halved(picture: Array) -> Array:
    return np.asarray((picture[::2, ::2] + picture[1::2, ::2] + picture[::2, 1::2] + picture[1::2, 1::2]) / 4)


def _mipmaps(picture: Array) -> Array:
    levels = []
    while len(picture) > 1:
        picture = _halved(picture)
        levels.append(np.rint(picture).astype(np.uint8).view("<u4").ravel())
    return np.concatenate(levels)


@cache
def atlas(side: int) -> Array:
    """uint32 [TEXTURES, texels]: each texture's mipmaps, from the largest, column by column.

    A texel is RGBA from its lowest byte, with premultiplied alpha.
    """
    if side < FINE:
        return np.ascontiguousarray(atlas(FINE)[:, -(4 * side**2 - 1) // 3 :])
    plate = [(_oval(0.5, 0.5, 0.49), (120, 100, 110)), (_oval(0.5, 0.5, 0.46), _WHITE)]
    drawings = [*([*plate, *layers] for layers in _landmarks()), _apple(), _gummy()]
    kinds = map(_bricks, WALL_COLOURS), map(_sky, range(4)), map(_painted, drawings)
    return np.array([_mipmaps(picture) for pictures in kinds for picture in pictures], np.uint32)


def sprite(texture: int) -> Array:
    """One texture as uint8 [FINE, FINE, 4]: RGBA, with straight alpha."""
    texels = atlas(FINE)[texture, : FINE**2].astype("<u4").view(np.uint8).reshape(FINE, FINE, 4)
    picture = texels.transpose(1, 0, 2).astype(np.float32)
    picture[..., :3] *= 255 / np.maximum(picture[..., 3:], 1)
    return np.ascontiguousarray(np.minimum(picture, 255), np.uint8)
