"""What a person presses: keys, gamepads, clicks and typing, as one stream of named presses."""

import math
from collections import deque
from collections.abc import Container, Hashable
from contextlib import suppress
from typing import NamedTuple

import pygame

from ..maze import STEPS_A_SECOND

PERIOD = 1 / STEPS_A_SECOND
"""Between the repeats of a held key."""
TEXT = "text"
"""The name of a press that is typing."""

_ALIASES = {"enter": "return", "page up": "left", "page down": "right"}
_STICK = (("left", "right"), ("up", "down"))  # by axis, then sign
_PUSHED, _RELEASED = 0.5, 0.35  # two thresholds, so that a trembling stick is one press
_CROSS = {11: "up", 12: "down", 13: "left", 14: "right"}  # the buttons of pads that report no hat


class Press(NamedTuple):
    name: str
    text: str = ""
    is_shifted: bool = False


class Presses:
    """Taps wait in order until they are taken, so none is lost however short it was."""

    def __init__(self, delay: float) -> None:
        """`delay` is the seconds from a tap to its first repeat."""
        self._delay = delay
        self._taps: deque[Press] = deque()
        self._held: dict[tuple[Hashable, ...], str] = {}
        """By device and control, with the one that acted longest ago first."""
        self._pads: dict[int, pygame.joystick.JoystickType] = {}
        self._is_shifted = self._is_waiting = False
        self._repeat_due = -math.inf
        # Starting again announces every pad that is plugged in already.
        pygame.joystick.quit()
        pygame.joystick.init()

    def set(self, control: tuple[Hashable, ...], name: str | None) -> None:
        """A control now stands for this name, or with None is released."""
        if self._held.get(control) != name:
            self._held.pop(control, None)
            if name is not None:
                self._held[control] = name
                self._taps.append(Press(name, is_shifted=self._is_shifted))

    def notice(self, event: pygame.Event) -> None:
        if event.type in (pygame.KEYDOWN, pygame.KEYUP):
            self._is_shifted = bool(getattr(event, "mod", 0) & pygame.KMOD_SHIFT)
            self.set(("keyboard", event.key), None)
            if event.type == pygame.KEYDOWN:
                name = pygame.key.name(event.key).strip("[]")  # a keypad's are in brackets
                self.set(("keyboard", event.key), _ALIASES.get(name, name))
        elif event.type == pygame.TEXTINPUT:
            self._taps.append(Press(TEXT, event.text))
        elif event.type == pygame.JOYDEVICEADDED:
            with suppress(pygame.error):  # it may be gone again already
                pad = pygame.joystick.Joystick(event.device_index)
                self._pads[pad.get_instance_id()] = pad
        elif event.type == pygame.JOYDEVICEREMOVED:
            self._pads.pop(event.instance_id, None)
            self._held = {each: name for each, name in self._held.items() if each[0] != event.instance_id}
        elif event.type == pygame.JOYAXISMOTION and event.axis < len(_STICK):
            control, name = (event.instance_id, "axis", event.axis), _STICK[event.axis][event.value > 0]
            threshold = _RELEASED if self._held.get(control) == name else _PUSHED
            self.set(control, name if abs(event.value) > threshold else None)
        elif event.type == pygame.JOYHATMOTION:
            for axis, value in enumerate((event.value[0], -event.value[1])):
                name_or_none = _STICK[axis][value > 0] if value else None
                self.set((event.instance_id, "hat", event.hat, axis), name_or_none)
        elif event.type in (pygame.JOYBUTTONDOWN, pygame.JOYBUTTONUP):
            is_down = event.type == pygame.JOYBUTTONDOWN
            self.set((event.instance_id, "button", event.button), self._button(event) if is_down else None)

    def _button(self, event: pygame.Event) -> str:
        pad = self._pads.get(event.instance_id)
        if event.button in _CROSS and not (pad and pad.get_numhats()):
            return _CROSS[event.button]
        return "return" if event.button else "space"

    def drop_taps(self) -> None:
        self._taps.clear()

    def take(self, now: float, wanted: Container[str], repeating: Container[str] = ()) -> Press | None:
        """The next tap, or else a repeat that is due. Earlier taps that are not wanted are dropped."""
        while self._taps and self._taps[0].name not in wanted:
            self._taps.popleft()
        held = next((name for name in self._held.values() if name in repeating), None)
        due = now if self._taps else math.inf if held is None else self._repeat_due
        has_waited, self._is_waiting = self._is_waiting, now < due < math.inf
        if now < due:
            return None
        if self._taps:
            press, wait = self._taps.popleft(), self._delay
        else:
            press, wait = Press(str(held), is_shifted=self._is_shifted), PERIOD
        # Keys that are held together take turns.
        self._held = dict(sorted(self._held.items(), key=lambda each: each[1] == press.name))
        # Counting from when it was due keeps the rate exact. After a pause or a stall, nothing is made up.
        start = due if has_waited and now - due < PERIOD / 2 else now
        self._repeat_due = start + wait
        return press
