"""The window that a person sits at, with its clock and its controls."""

import time
from collections.abc import Container, Mapping
from typing import Self

import pygame
from pygame import Rect, Surface

from ..display.drawing import Size
from ..display.palette import Colour
from ..display.window import InputWindow
from .presses import Press, Presses

FRAMES_A_SECOND = 60
UNSKIPPABLE = 1.0
"""Seconds for which a new screen ignores a button that would skip it: it was meant for the last."""
_MOUSE = ("mouse",)


class Stopped(Exception):  # noqa: N818 - it is no error
    """The person closed the window, or pressed the keys that do so."""


class Console:
    """Closing the window, or Ctrl+Q, raises `Stopped` from `wait`."""

    def __init__(self, title: str, size: Size, fullscreen: bool, border: Colour, delay: float) -> None:
        self.window = InputWindow(title, size, fullscreen, border)
        self.presses = Presses(delay)
        self._places: Mapping[str, Rect] = {}
        self._due = time.monotonic()
        pygame.key.stop_text_input()  # or a held letter may open the system's menu of accents

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pygame.mouse.set_visible(True)
        self.window.close()
        pygame.joystick.quit()

    def show(self, picture: Surface, places: Mapping[str, Rect] | None = None) -> None:
        """A click in one of `places` is a press of its name."""
        self._places = places or {}
        self.window.present(picture)

    def take(self, wanted: Container[str], repeating: Container[str] = ()) -> Press | None:
        return self.presses.take(time.monotonic(), wanted, repeating)

    def wait(self) -> None:
        """Until the next frame is due."""
        now = time.monotonic()
        self._due = max(self._due + 1 / FRAMES_A_SECOND, now)
        time.sleep(self._due - now)
        events = self.window.events()
        if self.window.is_closed:
            raise Stopped
        for event in events:
            self._notice(event)

    def linger(self, seconds: float) -> None:
        """Wait, and drop what is pressed meanwhile."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.wait()
        self.presses.drop_taps()

    def _notice(self, event: pygame.Event) -> None:
        is_q = event.type == pygame.KEYDOWN and event.key == pygame.K_q
        if is_q and getattr(event, "mod", 0) & (pygame.KMOD_CTRL | pygame.KMOD_GUI):
            raise Stopped
        if event.type not in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            self.presses.notice(event)
        elif event.button == pygame.BUTTON_LEFT:
            self.presses.set(_MOUSE, None)
            if event.type == pygame.MOUSEBUTTONDOWN:
                point = self.window.in_picture(event.pos)
                under = (name for name, place in self._places.items() if place.collidepoint(point))
                self.presses.set(_MOUSE, next(under, None))
