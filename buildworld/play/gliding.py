"""The walker's view, which glides from pose to pose. It only reads the state."""

import math

import numpy as np
import pygame
from pygame import Surface

from ..core.arrays import Array
from ..display.drawing import Size, blank
from ..display.palette import PAPER
from ..maze.raycasting.raycaster import paint
from ..maze.raycasting.textures import FINE, atlas
from ..maze.state import COLUMN, HEADING, HEADINGS, ROW
from .presses import PERIOD

_POSE = [ROW, COLUMN, HEADING]


class Glide:
    """Reaches each new state in the time of one action, so a held key gives an even motion."""

    def __init__(self, state: Array, size: Size) -> None:
        self._pixels = np.empty((size[1], size[0], 3), np.uint8)
        self._painted = pygame.image.frombuffer(self._pixels.data, size, "RGB")
        self._picture = blank(size, PAPER)
        self._state, self._began = state.copy(), -math.inf
        self._from = self._to = state[_POSE].astype(float)
        self.is_still = False
        """Whether the last picture was the final one for its state."""

    def _share(self, now: float) -> float:
        return min((now - self._began) / PERIOD, 1.0)

    def _pose(self, now: float) -> Array:
        return np.asarray(self._from + self._share(now) * (self._to - self._from))

    def towards(self, state: Array, now: float) -> None:
        self._from, self._to = self._pose(now), state[_POSE].astype(float)
        self._from[2] += HEADINGS * round((self._to[2] - self._from[2]) / HEADINGS)  # the short way round
        self._state, self._began, self.is_still = state.copy(), now, False

    def picture(self, now: float) -> Surface:
        pose = self._pose(now)
        row, column, heading = np.rint(pose).tolist()
        self._state[_POSE] = row, column, heading % HEADINGS
        paint(self._state, atlas(FINE), FINE, self._pixels, (pose[2] - heading) * math.tau / HEADINGS)
        self._picture.blit(self._painted, (0, 0))
        self.is_still = self._share(now) == 1
        return self._picture
