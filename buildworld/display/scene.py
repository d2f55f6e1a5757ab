"""Solids drawn together. Depth is compared sample by sample, so they may stand anyhow, even in each other."""

from collections.abc import Sequence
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
    Look,
    Solid,
    corners,
    crossing,
    landing,
    look_of,
    pixel_of,
    shadow_of,
)

_TOUCHING = 1e-3  # metres
_SHADOW, _CONTACT = 52, 80  # of 255


class _Placed(NamedTuple):
    solid: Solid
    look: Look
    area: Rect
    """Of the look on the canvas, in samples."""
    depth: float
    shadow: Rect
    """Bounds its shadow on the floor, in millimetres. Only solids whose shadows meet can shade each other."""
    low: float
    high: float

    def part(self, area: Rect) -> tuple[slice, slice]:
        """The rows and columns of the look that lie in an area of the canvas."""
        left, top = area.left - self.area.left, area.top - self.area.top
        return slice(top, top + area.height), slice(left, left + area.width)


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
    sprites = [_visible(placed, index) for index in range(len(placed))]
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


def _place(camera: Camera, origin: Point, solid: Solid) -> _Placed:
    look, points = look_of(solid.shape, camera), solid.corners()
    area = Rect((0, 0), look.depth.shape[::-1])
    area.center = _whole(pixel_of(camera, origin, solid.centre), SAMPLES)
    landed = landing(points)[:, :2] * 1000
    shadow = Rect(landed.min(0).tolist(), (np.ptp(landed, axis=0) + 1).tolist())
    depth = float(camera.axes()[2] @ solid.centre)
    return _Placed(solid, look, area, depth, shadow, points[:, 2].min(), points[:, 2].max())


def _visible(placed: Sequence[_Placed], index: int) -> tuple[Surface, Rect]:
    """What no other solid hides of one, as a premultiplied sprite, and where it goes in pixels."""
    own = placed[index]
    colours = own.look.lit.copy()
    if not own.solid.shape.is_marker:
        np.copyto(colours, own.look.shaded, where=_in_shadow(own, placed))
    for rank, other in enumerate(placed):
        if rank != index and (both := own.area.clip(other.area)):
            # The earlier solid wins where two faces lie in one plane.
            gap = other.depth - own.depth + (rank - index) * _TOUCHING / 4
            is_hidden = other.look.depth[other.part(both)] + gap < own.look.depth[own.part(both)]
            np.copyto(colours[own.part(both)], 0, where=is_hidden)
    pixels = Rect(
        [-(-side // SAMPLES) for side in own.area.topleft], [side // SAMPLES - 1 for side in own.area.size]
    )
    aligned = Rect([side * SAMPLES for side in pixels])
    fine = pygame.image.frombuffer(colours.data, own.area.size, "BGRA")
    inside = fine.subsurface(aligned.move(-own.area.left, -own.area.top))
    return pygame.transform.smoothscale(inside, pixels.size), pixels


def _in_shadow(own: _Placed, placed: Sequence[_Placed]) -> Array:
    is_dark = np.zeros(own.look.depth.shape, bool)
    for other in placed:
        is_caster = other is not own and not other.solid.shape.is_marker
        if is_caster and other.high > own.low + _TOUCHING and other.shadow.colliderect(own.shadow):
            offset = np.subtract(own.solid.centre, other.solid.centre, dtype=np.float32)
            enter, leave = crossing(other.solid.shape, own.look.points + offset[:, None, None], SUN)
            is_dark |= (enter < leave) & (leave > _TOUCHING)
    return is_dark
