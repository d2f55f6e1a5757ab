"""Solids drawn together. Depth is compared sample by sample, so they may stand anyhow, even in each other."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from ..core.arrays import Array
from .sketch import Point, blank
from .solids import (
    SAMPLES,
    SUN,
    Camera,
    Shape,
    Solid,
    corners,
    crossing,
    landing,
    look_of,
    pixel_of,
    shadow_of,
)

_TOUCHING = 1e-3  # metres
_DIGITS = 5  # of a metre: far less than a sample
_SHADOW, _CONTACT = 52, 80  # of 255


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
    return (
        landed.min(0).tolist(),
        (np.ptp(landed, axis=0) + 1).tolist(),
        points[:, 2].min(),
        points[:, 2].max(),
    )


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
