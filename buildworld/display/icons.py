"""Small square signs that any world may use."""

from functools import lru_cache

from pygame import Surface, Vector2

from .palette import Colour
from .sketch import Sketch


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
