"""Ray-traced boxes with their shadows. Lengths are in metres, with `z` upwards.

The camera's rays are parallel, and so are the light's. A box and its shadow thus look the same wherever
they stand, and each is traced once. Depth is compared sample by sample, so boxes may even intersect.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from ..core.arrays import Array
from .drawing import Point, Size, blank
from .palette import INK, Colour

Vector = tuple[float, float, float]

SAMPLES = 3
"""Along each side of a pixel."""
SUN: Vector = (-0.4, -0.16, 1.0)
"""Towards the light."""

_OUTLINE = 0.9  # pixels
_BEVEL = 2.0  # pixels
_STRIPES = 3  # along a side
_TOUCHING = 1e-3  # metres
_DIGITS = 5  # of a metre: far less than a sample
_SHADOW, _CONTACT = 52, 80  # of 255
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


class _Placed(NamedTuple):
    solid: Solid
    area: Rect
    """Of its look on the canvas, in samples."""
    depth: float
    shadow: Rect
    """Bounds its shadow on the floor, in millimetres. Only solids whose shadows meet can shade each other."""
    low: float
    high: float


class _Caster(NamedTuple):
    shape: Shape
    offset: tuple[float, ...]
    """From its centre to that of what it may shade."""


class _Cover(NamedTuple):
    shape: Shape
    corner: tuple[int, int]
    """Of its look, from that of what it may hide."""
    gap: float
    """How much deeper it is."""


def draw_shadows(
    canvas: Surface, camera: Camera, origin: Point, solids: Sequence[Solid], floor: Surface | None = None
) -> None:
    """Darken the plane `z = 0`. `floor` is a mask of the canvas's size: white where a shadow can fall."""
    shade = blank(canvas.size, (0, 0, 0))
    casters = [solid for solid in solids if not solid.shape.is_marker]
    areas = []
    for shape, centre in casters:
        shadow = shadow_of(shape, camera, SUN, 2, 255)
        place = shadow.get_rect(center=_whole(pixel_of(camera, origin, landing(np.array(centre)))))
        areas.append(shade.blit(shadow, place, special_flags=pygame.BLEND_RGB_ADD))
    # Shadows add up to white and are then dimmed together, so two that overlap are no darker than one.
    area = areas[0].unionall(areas)
    shade.blit(blank(area.size, (_SHADOW, _SHADOW - 3, _SHADOW - 9)), area, None, pygame.BLEND_RGB_MULT)
    for shape, (x, y, z) in casters:
        if z + corners(shape)[:, 2].min() < _TOUCHING:
            contact = shadow_of(shape, camera, (0, 0, 1), 4, _CONTACT)
            place = contact.get_rect(center=_whole(pixel_of(camera, origin, (x, y, 0))))
            area.union_ip(shade.blit(contact, place, special_flags=pygame.BLEND_RGB_ADD))
    if floor is not None:
        shade.blit(floor, area, area, pygame.BLEND_RGB_MIN)
    canvas.blit(shade, area, area, pygame.BLEND_RGB_SUB)


def draw_solids(canvas: Surface, camera: Camera, origin: Point, solids: Sequence[Solid]) -> None:
    """Draw what is in sight of each solid, with the shadows that they cast on each other."""
    placed = [_place(camera, origin, solid) for solid in solids]
    sprites = [_visible(camera, placed, index) for index in range(len(placed))]
    whole = sprites[0][1].unionall([area for _, area in sprites])
    # No sample belongs to two solids, so their shares of a pixel add up, and leave no seams.
    layer = Surface(whole.size, pygame.SRCALPHA, 32)
    for sprite, area in sprites:
        layer.blit(sprite, area.move(-whole.left, -whole.top), special_flags=pygame.BLEND_RGBA_ADD)
    canvas.blit(layer, whole, special_flags=pygame.BLEND_PREMULTIPLIED)


def draw_still_life(canvas: Surface, solids: Sequence[Solid], margin: int, most: float) -> None:
    """Fill a canvas with solids and their shadows, at a scale of `most` pixels in a metre or less."""
    points = np.concatenate([solid.corners() for solid in solids])
    camera, origin = Camera.framing(points, canvas.size, margin, most)
    draw_shadows(canvas, camera, origin, solids)
    draw_solids(canvas, camera, origin, solids)


def _whole(point: Point, scale: int = 1) -> tuple[int, int]:
    return round(point[0] * scale), round(point[1] * scale)


@lru_cache(maxsize=64)
def _extent(shape: Shape) -> tuple[list[float], list[float], float, float]:
    """From the centre: the corner and size of the shadow in millimetres, and the lowest and highest point."""
    points = corners(shape)
    landed = landing(points)[:, :2] * 1000
    corner, size = landed.min(0).tolist(), (np.ptp(landed, axis=0) + 1).tolist()
    return corner, size, points[:, 2].min(), points[:, 2].max()


def _place(camera: Camera, origin: Point, solid: Solid) -> _Placed:
    (left, top), size, low, high = _extent(solid.shape)
    x, y, z = solid.centre
    across, down, depth = (camera.axes() @ solid.centre).tolist()
    area = Rect((0, 0), look_of(solid.shape, camera).depth.shape[::-1])
    area.center = _whole((origin[0] + across * camera.scale, origin[1] + down * camera.scale), SAMPLES)
    shadow = Rect((left + 1000 * (x - z * SUN[0] / SUN[2]), top + 1000 * (y - z * SUN[1] / SUN[2])), size)
    return _Placed(solid, area, depth, shadow, z + low, z + high)


def _visible(camera: Camera, placed: Sequence[_Placed], index: int) -> tuple[Surface, Rect]:
    """What no other solid hides of one, as a premultiplied sprite, and where it goes in pixels."""
    own, casters, covers = placed[index], [], []
    shape, centre = own.solid
    for rank, other in enumerate(placed):
        if rank == index:
            continue
        can_shade = not (shape.is_marker or other.solid.shape.is_marker) and other.high > own.low + _TOUCHING
        if can_shade and other.shadow.colliderect(own.shadow):
            offset = (
                round(ours - theirs, _DIGITS) for ours, theirs in zip(centre, other.solid.centre, strict=True)
            )
            casters.append(_Caster(other.solid.shape, tuple(offset)))
        if own.area.colliderect(other.area):
            # The earlier solid wins where two faces lie in one plane.
            gap = round(other.depth - own.depth + (rank - index) * _TOUCHING / 4, _DIGITS)
            corner = other.area.left - own.area.left, other.area.top - own.area.top
            covers.append(_Cover(other.solid.shape, corner, gap))
    left, top = (-(-side // SAMPLES) for side in own.area.topleft)
    skipped = left * SAMPLES - own.area.left, top * SAMPLES - own.area.top
    sprite = _sprite(shape, camera, tuple(casters), tuple(covers), skipped)
    return sprite, sprite.get_rect(topleft=(left, top))


# These are told where solids stand relative to each other, which seldom changes from one picture to the next.


@lru_cache(maxsize=512)
def _sprite(
    shape: Shape,
    camera: Camera,
    casters: tuple[_Caster, ...],
    covers: tuple[_Cover, ...],
    skipped: tuple[int, int],
) -> Surface:
    look = look_of(shape, camera)
    colours, area = look.lit.copy(), Rect((0, 0), look.depth.shape[::-1])
    for caster in casters:
        np.copyto(colours, look.shaded, where=_in_shadow(shape, camera, caster))
    for cover in covers:
        depth = look_of(cover.shape, camera).depth
        both = area.clip(cover.corner, depth.shape[::-1])
        ours, theirs = _part(both), _part(both.move(-cover.corner[0], -cover.corner[1]))
        np.copyto(colours[ours], 0, where=depth[theirs] + cover.gap < look.depth[ours])
    size = [side // SAMPLES - 1 for side in area.size]
    fine = pygame.image.frombuffer(colours.data, area.size, "BGRA")
    return pygame.transform.smoothscale(fine.subsurface(skipped, [side * SAMPLES for side in size]), size)


@lru_cache(maxsize=128)
def _in_shadow(shape: Shape, camera: Camera, caster: _Caster) -> Array:
    starts = look_of(shape, camera).points + np.array(caster.offset, np.float32)[:, None, None]
    enter, leave = crossing(caster.shape, starts, SUN)
    is_dark: Array = (enter < leave) & (leave > _TOUCHING)
    return is_dark


def _part(area: Rect) -> tuple[slice, slice]:
    return slice(area.top, area.bottom), slice(area.left, area.right)
