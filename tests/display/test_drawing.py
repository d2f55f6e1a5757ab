import pygame
import pytest

from buildworld.display.drawing import label, paragraph
from buildworld.display.palette import INK

ROOM = (200, 76)


def pixels(sprite):
    return pygame.image.tobytes(sprite, "RGBA")


@pytest.mark.parametrize("words", ["many words " * 500, "W" * 500, "a\0b\nc\ud800", "塔 🙂", "\u0301", ""])
def test_any_text_fits_its_room(words):
    assert pygame.Rect((0, 0), ROOM).contains(paragraph(words, 20, INK, ROOM).get_rect())


def test_long_text_is_wrapped_and_shrunk_before_it_is_cut():
    start = "lay all of the blocks side by side along the edge at the "
    assert pixels(paragraph(start + "top", 20, INK, ROOM)) != pixels(paragraph(start + "left", 20, INK, ROOM))


def test_text_is_still_drawn_after_another_library_quits_pygame():
    label("before", 20, INK)
    pygame.quit()
    assert pygame.surfarray.array_alpha(label("after", 20, INK)).max() > 200
