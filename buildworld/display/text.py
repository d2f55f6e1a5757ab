"""Words as sprites, in the font that comes with pygame so that every machine draws the same."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

import pygame
from pygame import Surface

from .palette import Colour
from .sketch import Size

_SAMPLES = 3  # Small type is spaced unevenly, so it is set large and shrunk.
_LEADING = 1.2
_SMALLEST = 14
_LONGEST = 400  # characters: more than any box holds


@lru_cache(maxsize=32)
def _opened(size: int) -> pygame.font.Font:
    pygame.font.init()
    # pygame shrinks its default font by this factor.
    return pygame.font.Font(None, math.ceil(size * _SAMPLES / 0.6875))


def _font(size: int) -> pygame.font.Font:
    try:
        _opened(size).size("")
    except pygame.error:  # fonts die when any other library calls `pygame.quit()`
        _opened.cache_clear()
    return _opened(size)


def _printable(words: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in words[:_LONGEST]).split())


@lru_cache(maxsize=512)
def label(words: str, size: int, colour: Colour) -> Surface:
    """One line, in type of `size` pixels."""
    font, words = _font(size), _printable(words)
    if font.size(words)[0] == 0:
        return Surface((1, size), pygame.SRCALPHA)
    fine = font.render(words, True, colour)
    return pygame.transform.smoothscale(fine, [math.ceil(side / _SAMPLES) for side in fine.size])


def _wrapped(words: str, fits: Callable[[str], bool]) -> list[str]:
    lines = []
    while words and not fits(words):
        end = max(1, bisect_left(range(len(words)), True, key=lambda last: not fits(words[: last + 1])))
        end = max(words.rfind(" ", 0, end + 1), words.rfind("_", 0, end), words.rfind("-", 0, end)) + 1 or end
        lines.append(words[:end].rstrip())
        words = words[end:].lstrip()
    return [*lines, words] if words else lines


def _lines(words: str, size: int, width: int) -> list[str]:
    font = _font(size)
    return _wrapped(words, lambda line: font.size(line)[0] <= width * _SAMPLES)


@lru_cache(maxsize=64)
def paragraph(words: str, size: int, colour: Colour, room: Size) -> Surface:
    """Text that fits `room`: wrapped, then set smaller, and at last cut short."""
    words = _printable(words)
    while True:
        lines, step = _lines(words, size, room[0]), round(size * _LEADING)
        most = max(1, room[1] // step)
        if len(lines) <= most or size <= _SMALLEST:
            break
        size -= 1
    if len(lines) > most:
        lines[most - 1 :] = [_lines(lines[most - 1], size, room[0] - size)[0] + "…"]
    sprite = Surface((room[0], step * len(lines)), pygame.SRCALPHA)
    for row, line in enumerate(lines):
        sprite.blit(label(line, size, colour), (0, row * step + (step - size) // 2))
    return sprite
