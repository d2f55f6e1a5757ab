"""A window for `render_mode="human"`, or for a person to play in. Any number can be open at once."""

import logging
import os
import time
import weakref

import numpy as np
import pygame
from pygame import Rect, Surface

from ..core.arrays import Array
from ..core.errors import SettingError
from .palette import PAPER, Colour

_POLL = 0.02  # seconds between looks at the event queue, while a frame waits for its time
_REPAINTS = (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED)
_KEYS = (pygame.KEYDOWN, pygame.KEYUP, pygame.TEXTINPUT)
_SCREEN_SHARE = 0.95  # the most of the screen's width or height that a window takes, if it is to fit
_INSTEAD = "use render_mode='rgb_array', or save a file with `buildworld render --out`"

_open: "weakref.WeakSet[Window]" = weakref.WeakSet()


class Window:
    """Opens at the first frame. Once closed, by the program or by a person, it ignores further frames."""

    _border = PAPER

    def __init__(self, title: str) -> None:
        self.title = title
        self.is_closed = False
        self.native: pygame.Window | None = None
        """While it is open: the `window` of the events that are meant for it."""
        self._picture = pygame.Surface((1, 1))
        self._shown_at = -float("inf")

    def show(self, picture: Array, fps: float) -> None:
        """Show uint8 [height, width, 3], no sooner than `1 / fps` seconds after the frame before it."""
        due = self._shown_at + (1 / fps if fps > 0 else 0)
        while not self.is_closed:
            _handle_events()
            remaining = due - time.monotonic()
            if remaining <= 0 or self.is_closed:
                break
            time.sleep(min(remaining, _POLL))
        if self.is_closed:
            return
        self._shown_at = time.monotonic()
        height, width, _ = picture.shape
        self._picture = pygame.image.frombytes(
            np.asarray(picture, np.uint8).tobytes(), (width, height), "RGB"
        )
        if self.native is None:
            self._open()
        self._paint()

    def close(self) -> None:
        self.is_closed = True
        self._release()

    def _release(self) -> None:
        _open.discard(self)
        if self.native is not None:
            self.native.destroy()
            self.native = None

    def _open(self) -> None:
        try:
            has_display = _start_video()
        except pygame.error as error:
            raise SettingError(f"render_mode='human' cannot open a window ({error}): {_INSTEAD}") from error
        if not has_display:
            logging.getLogger(__name__).warning("There is no display to show %s on: %s", self.title, _INSTEAD)
            self.close()
            return
        self._create(self._picture.size, False)

    def _create(self, size: tuple[int, int], fullscreen: bool) -> None:
        # A request to quit that is still queued was meant for earlier windows.
        _handle_events()
        self.native = pygame.Window(self.title, size, resizable=True, fullscreen_desktop=fullscreen)
        _open.add(self)

    def _paint(self) -> None:
        if self.native is None:
            return
        screen, picture = self.native.get_surface(), self._picture
        place = picture.get_rect().fit(screen.get_rect())
        if place.size != screen.size:
            screen.fill(self._border)
        if place.size != picture.size:
            picture = self._scaled(picture, place.size)
        screen.blit(picture, place)
        self.native.flip()

    def _scaled(self, picture: Surface, size: tuple[int, int]) -> Surface:
        return pygame.transform.smoothscale(picture, size)


class InputWindow(Window):
    """Opens at once, within the screen, and hands the process's events to its owner."""

    def __init__(self, title: str, size: tuple[int, int], fullscreen: bool, border: Colour) -> None:
        super().__init__(title)
        self._border = border
        try:
            if not _start_video():
                raise SettingError("there is no display to play on: run this on a desktop")
            screen = Rect((0, 0), pygame.display.get_desktop_sizes()[0])
            largest = Rect((0, 0), size).fit(screen.scale_by(_SCREEN_SHARE)).size
            self._create(screen.size if fullscreen else min(size, largest), fullscreen)
        except pygame.error as error:
            raise SettingError(f"a window to play in cannot be opened: {error}") from error

    def present(self, picture: Surface) -> None:
        self._picture = picture
        self._paint()

    def events(self) -> list[pygame.Event]:
        events = pygame.event.get()
        for event in events:
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                self.close()
            elif event.type in _REPAINTS:
                self._paint()
        return events

    def in_picture(self, position: tuple[float, float]) -> tuple[float, float]:
        """Where in the picture a point of the window lies."""
        assert self.native is not None
        place = self._picture.get_rect().fit(Rect((0, 0), self.native.size))
        scale = self._picture.width / max(place.width, 1)
        return (position[0] - place.left) * scale, (position[1] - place.top) * scale

    def _scaled(self, picture: Surface, size: tuple[int, int]) -> Surface:
        # Smoothing a picture for a 4K screen takes longer than a frame lasts.
        is_huge = size[0] >= 2 * picture.width
        return pygame.transform.scale(picture, size) if is_huge else super()._scaled(picture, size)


def _start_video() -> bool:
    """Start video alone, never audio, and say whether there is anywhere to put a window."""
    # SDL would turn SIGTERM into an event, and the program could no longer be stopped.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    pygame.display.init()
    # Without a display SDL falls back on a driver that shows nothing.
    shows_nothing = pygame.display.get_driver() in ("offscreen", "dummy")
    return bool(os.environ.get("SDL_VIDEODRIVER")) or not shows_nothing


def _release_dead_windows() -> None:
    """Other environments call `pygame.quit()` as they close. Ours then open again at their next frame."""
    for window in list(_open):
        try:
            _ = window.native and window.native.id
        except pygame.error:
            window._release()


def _handle_events() -> None:
    """Serve all of our windows from the process's one queue. Keys and others' events stay in it."""
    _release_dead_windows()
    if not pygame.display.get_init():
        return
    # Asking for window events by type finds none, so take the rest too and put back what is not ours.
    for event in pygame.event.get(exclude=_KEYS):
        source = getattr(event, "window", None)
        owner = next((window for window in _open if window.native is source), None)
        if event.type == pygame.QUIT:
            for window in list(_open):
                window.close()
        if owner is None:
            # Events that nobody will read are dropped: a full queue would lose the one that closes a window.
            if source is not None or event.type >= pygame.USEREVENT or pygame.display.get_surface():
                pygame.event.post(event)
        elif event.type == pygame.WINDOWCLOSE:
            owner.close()
        elif event.type in _REPAINTS:
            owner._paint()
