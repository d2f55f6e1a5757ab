"""Boxes in space, a camera, and what the camera sees of one box. Lengths are in metres, with `z` upwards.

The camera's rays are parallel, and so are the light's. A box and its shadow thus look the same wherever
they stand, and each is traced once.
"""

import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pygame
from pygame import Surface

from ..core.arrays import Array
from .palette import INK, Colour
from .sketch import Point, Size

Vector = tuple[float, float, float]

SAMPLES = 3
"""Along each side of a pixel."""
SUN: Vector = (-0.4, -0.16, 1.0)
"""Towards the light."""

_OUTLINE = 0.9  # pixels
_BEVEL = 2.0  # pixels
_STRIPES = 3  # along a side
_SKY = np.array([0.03, -0.1, 0.1], np.float32)  # what a face gains in the shade by looking along each axis


class Shape(NamedTuple):
    """A box, apart from where it stands."""

    size: Vector
    colour: Colour
    stripes: Colour | None = None
    axes: tuple[Vector, Vector, Vector] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    """The directions of its edges: the transpose of its rotation matrix."""
    is_marker: bool = False
    """A marker is flat in colour, and neither casts a shadow nor takes one."""


class Solid(NamedTuple):
    shape: Shape
    centre: Vector

    def corners(self) -> Array:
        points: Array = corners(self.shape) + self.centre
        return points


class Camera(NamedTuple):
    """It looks along `y` when both angles are 0. It is moved round towards `x`, and raised."""

    scale: float
    """Pixels in a metre."""
    azimuth: float = 20
    elevation: float = 27

    @classmethod
    def framing(
        cls, points: Array, size: Size, margin: int, most: float = math.inf
    ) -> tuple["Camera", Point]:
        """A camera that fits points [N, 3] into `size` at a scale up to `most`, and its origin there."""
        seen = cls(1).project(points)
        scale = min(most, *((np.array(size) - 2 * margin) / np.ptp(seen, axis=0)).tolist())
        x, y = ((size - (seen.min(0) + seen.max(0)) * scale) / 2).tolist()
        return cls(scale), (x, y)

    @lru_cache(maxsize=16)  # noqa: B019 - a camera is three numbers
    def axes(self) -> Array:
        """[3, 3]: the picture's right, its down, and the direction of sight."""
        turn, tilt = math.radians(self.azimuth), math.radians(self.elevation)
        right = math.cos(turn), math.sin(turn), 0
        down = right[1] * math.sin(tilt), -right[0] * math.sin(tilt), -math.cos(tilt)
        sight = -right[1] * math.cos(tilt), right[0] * math.cos(tilt), -math.sin(tilt)
        return np.array([right, down, sight])

    def project(self, points: Array) -> Array:
        """[..., 3] to pixels [..., 2], counted from where the origin appears."""
        pixels: Array = points @ self.axes()[:2].T * self.scale
        return pixels


class Look(NamedTuple):
    """A shape as the camera sees it, in samples [rows, columns] with its centre in the middle."""

    depth: Array
    """Behind the centre, and infinite beside the shape."""
    points: Array
    """[3, rows, columns], from the centre."""
    lit: Array
    """BGRA packed in uint32, and 0 beside the shape."""
    shaded: Array


@lru_cache(maxsize=64)
def corners(shape: Shape) -> Array:
    """[8, 3], from the centre."""
    points: Array = np.array(list(product((-0.5, 0.5), repeat=3))) * shape.size @ shape.axes
    return points


def crossing(shape: Shape, starts: Array, direction: Array | Vector) -> tuple[Array, Array]:
    """When rays from `starts` [3, ...] enter and leave a shape at the origin. A miss leaves first."""
    along = np.array(shape.axes, float) @ direction
    along[np.abs(along) < 1e-6] = 1e-6
    enters, leaves = [], []
    for axis, speed, side in zip(shape.axes, along.tolist(), shape.size, strict=True):
        first, *others = (
            start * (-share / speed) for start, share in zip(starts, axis, strict=True) if share
        )
        middle, half = sum(others, first), abs(side / speed) / 2
        enters.append(middle - half)
        leaves.append(middle + half)
    return np.maximum(np.maximum(*enters[:2]), enters[2]), np.minimum(np.minimum(*leaves[:2]), leaves[2])


def _ray_starts(camera: Camera, reach: Array, samples: int) -> Array:
    """[3, rows, columns], on the plane through the origin, for `reach` whole pixels on each side of it."""
    across, down = ((np.arange(-half, half, dtype=np.float32) + 0.5) for half in reach * samples)
    right, below = (camera.axes()[:2, :, None, None] / (camera.scale * samples)).astype(np.float32)
    starts: Array = right * across + below * down[:, None]
    return starts


def _reach(camera: Camera, points: Array, margin: int) -> Array:
    reach: Array = np.ceil(np.abs(camera.project(points)).max(0)).astype(int) + margin
    return reach


@lru_cache(maxsize=32)
def look_of(shape: Shape, camera: Camera) -> Look:
    """It has an empty pixel on every side, so that it can be shifted by part of one."""
    starts, sight = _ray_starts(camera, _reach(camera, corners(shape), 1), SAMPLES), camera.axes()[2]
    enter, leave = crossing(shape, starts, sight)
    is_hit = enter < leave
    points = starts + sight.astype(np.float32)[:, None, None] * enter
    colours = np.zeros((2, *enter.shape, 4), np.uint8)
    colours[:, is_hit, 2::-1] = (
        shape.colour if shape.is_marker else _paint(shape, camera, points[:, is_hit].T)
    )
    colours[:, is_hit, 3] = 255
    lit, shaded = colours.view(np.uint32)[..., 0]
    return Look(np.where(is_hit, enter, np.inf), points, lit, shaded)


def _paint(shape: Shape, camera: Camera, points: Array) -> Array:
    """The colours [2, N, 3] of points [N, 3] on a shape, in the light and in shadow."""
    axes, size = np.array(shape.axes, np.float32), np.array(shape.size, np.float32)
    local = np.einsum("nj,ij->ni", points, axes)
    inset = size / 2 - np.abs(local)
    face = inset.argmin(1)
    normals = axes * -np.sign(axes @ camera.axes()[2])[:, None]
    ambient, direct = 0.64 + normals @ _SKY, 0.28 * np.maximum(normals @ SUN, 0) ** 0.4
    colour = np.full(points.shape, shape.colour, np.float32)
    if shape.stripes:
        colour[(local / size * (1, -1, -1)).sum(1) * _STRIPES % 1 < 0.42] = shape.stripes
    to_edge = (inset.sum(1) - inset.max(1)) * camera.scale
    colour[to_edge < _BEVEL] = np.add(shape.colour, np.subtract(255, shape.colour) * 0.16)
    colour[to_edge < _OUTLINE] = np.add(shape.colour, INK) / 2
    light = np.array([ambient + direct, ambient], np.float32)
    painted: Array = np.minimum(colour * light[:, face, None], 255)
    return painted


def landing(points: Array, light: Vector = SUN) -> Array:
    """Where the shadows of points [..., 3] fall on the plane `z = 0`."""
    landed: Array = points - points[..., 2:] * np.divide(light, light[2])
    return landed


@lru_cache(maxsize=64)
def shadow_of(shape: Shape, camera: Camera, light: Vector, blur: int, darkness: int) -> Surface:
    """A grey shadow on black, to subtract from a level surface. The centre's shadow is in the middle."""
    starts = _ray_starts(camera, _reach(camera, landing(corners(shape), light), 2 * blur + 1), 2)
    floor = landing(starts.T, tuple(camera.axes()[2].tolist())).T
    enter, leave = crossing(shape, floor, light)
    fine = pygame.surfarray.make_surface(np.repeat((enter < leave).T[..., None] * np.uint8(darkness), 3, -1))
    return pygame.transform.gaussian_blur(pygame.transform.smoothscale_by(fine, 0.5), blur)


def pixel_of(camera: Camera, origin: Point, point: Array | Vector) -> Point:
    """Where a point appears, when the origin appears at `origin`."""
    x, y = (camera.project(np.asarray(point)) + origin).tolist()
    return x, y
