"""Small square signs that any world may use, and a glyph for each message.

A message means nothing until the agents agree on it. So each glyph looks the same when mirrored or
turned by a quarter, and cannot be read as an arrow.
"""

import math
from collections.abc import Callable
from functools import lru_cache

from pygame import Surface, Vector2

from . import palette
from .drawing import Point, Sketch
from .palette import Colour


@lru_cache(maxsize=32)
def arrow(degrees: float, side: int, colour: Colour) -> Surface:
    """It points right at 0 degrees, and up at 90."""
    sketch = Sketch((side, side), side)
    for line in ([(-0.3, 0), (0.3, 0)], [(0.06, -0.24), (0.3, 0), (0.06, 0.24)]):
        turned = [Vector2(point).rotate(-degrees) for point in line]
        sketch.stroke(colour, [(0.5 + point.x, 0.5 + point.y) for point in turned], 0.12)
    return sketch.finished()


@lru_cache(maxsize=8)
def pause(side: int, colour: Colour) -> Surface:
    sketch = Sketch((side, side), side)
    for x in (0.37, 0.63):
        sketch.stroke(colour, [(x, 0.28), (x, 0.72)], 0.13)
    return sketch.finished()


@lru_cache(maxsize=8)
def tick(side: int, colour: Colour) -> Surface:
    sketch = Sketch((side, side), side)
    sketch.stroke(colour, [(0.14, 0.54), (0.39, 0.78), (0.86, 0.24)], 0.17)
    return sketch.finished()


@lru_cache(maxsize=8)
def ring(side: int, colour: Colour) -> Surface:
    sketch = Sketch((side, side), side)
    sketch.disc(colour, (0.5, 0.5), 0.42, 2.5 / side)
    return sketch.finished()


@lru_cache(maxsize=8)
def padlock(side: int, colour: Colour) -> Surface:
    sketch = Sketch((side, side), side)
    sketch.box(colour, (0.5, 0.4), (0.54, 0.76), 0.27, 0.13)
    sketch.box(colour, (0.5, 0.69), (0.8, 0.54), 0.1)
    return sketch.finished()


@lru_cache(maxsize=8)
def flag(side: int, colour: Colour) -> Surface:
    sketch = Sketch((side, side), side)
    sketch.polygon(colour, [(0.24, 0.16), (0.84, 0.16), (0.7, 0.36), (0.84, 0.56), (0.24, 0.56)])
    sketch.stroke(colour, [(0.24, 0.12), (0.24, 0.9)], 0.07)
    return sketch.finished()


_CENTRE = (0.5, 0.5)


def _rounded_square(angle: float) -> float:
    return math.pow(math.cos(angle) ** 8 + math.sin(angle) ** 8, -1 / 8)


def _cross(angle: float) -> float:
    near, far = sorted((abs(math.cos(angle)), abs(math.sin(angle))))
    return min(1 / far, 0.44 / max(near, 1e-9))


_OUTLINES: tuple[Callable[[float], float], ...] = (
    lambda angle: 0.95,
    lambda angle: 1.15 - 0.55 * abs(math.cos(2 * angle)) ** 0.6,
    lambda angle: 0.58 + 0.46 * abs(math.sin(2 * angle)) ** 0.7,
    lambda angle: 1.06 - 0.38 * abs(math.sin(4 * angle)) ** 0.8,
    _cross,
    lambda angle: 0.8 * _rounded_square(angle + math.pi / 4),
    lambda angle: 0.88 + 0.11 * math.tanh(4 * math.cos(12 * angle)),
    lambda angle: 0.68 + 0.34 * abs(math.cos(4 * angle)) ** 0.6,
)
"""The radius of each outline by angle. None is a square, which would pass for a block."""


def _at(angle: float, radius: float) -> Point:
    return 0.5 + radius * math.cos(angle), 0.5 + radius * math.sin(angle)


def _around(count: int, radius: float, eighths: int = 0) -> list[Point]:
    return [_at(math.tau * (each / count + eighths / 8), radius) for each in range(count)]


def _mark(sketch: Sketch, mark: int, radius: float) -> None:
    """One of seven white marks for the middle, or none for 0."""
    match mark:
        case 1 | 2:
            sketch.disc(palette.PAPER, _CENTRE, radius * (0.7, 1)[mark - 1], radius * (0, 0.36)[mark - 1])
        case 3:
            sketch.box(palette.PAPER, _CENTRE, (1.6 * radius, 1.6 * radius), outline=0.36 * radius)
        case 4 | 5:
            for point in _around(4, 0.7 * radius, mark):
                sketch.disc(palette.PAPER, point, 0.34 * radius)
        case 6 | 7:
            for point in _around(4, 0.8 * radius, mark):
                sketch.stroke(palette.PAPER, [_CENTRE, point], 0.4 * radius)


def _surround(sketch: Sketch, surround: int, colour: Colour) -> None:
    """One of seven frames, or none for 0. Its three bits stand for a ring and two sets of dots."""
    if surround & 1:
        sketch.disc(colour, _CENTRE, 0.455, 0.03)
    for bit, eighths in ((2, 1), (4, 0)):
        if surround & bit:
            for point in _around(4, 0.44, eighths):
                sketch.disc(colour, point, 0.06)


@lru_cache(maxsize=256)
def glyph(message: int, side: int) -> Surface:
    """A square sprite. Messages below 4,096 all differ, and those below 512 do so without colour."""
    outline, mark, surround, shift = (message >> bits & 7 for bits in (0, 3, 6, 9))
    colour = palette.MESSAGES[(outline + 5 * mark + surround + shift) % len(palette.MESSAGES)]
    radius = 0.33 if surround else 0.45
    sketch = Sketch((side, side), side)
    angles = (math.tau * step / 192 for step in range(192))
    sketch.polygon(colour, [_at(angle, radius * _OUTLINES[outline](angle)) for angle in angles])
    _mark(sketch, mark, 0.42 * radius)
    _surround(sketch, surround, colour)
    return sketch.finished()
