import numpy as np
import pygame

from buildworld.display.icons import glyph


def outline(message):
    return pygame.surfarray.array_alpha(glyph(message, 48)).astype(int)


def test_every_message_has_its_own_glyph():
    assert len({pygame.image.tobytes(glyph(message, 16), "RGBA") for message in range(4096)}) == 4096


def test_first_messages_differ_without_colour():
    def ink(message):
        return (outline(message) > 128) & (pygame.surfarray.array3d(glyph(message, 48)).min(-1) < 200)

    inks = np.array([ink(message).ravel() for message in range(64)])
    differing_pixels = (inks[:, None] != inks[None]).sum(-1)
    assert differing_pixels[np.triu_indices(64, 1)].min() > 30


def test_no_glyph_points_anywhere():
    for message in range(0, 512, 7):
        shape = outline(message)
        for turned in (np.rot90(shape), shape[::-1]):
            assert np.abs(shape - turned).max() < 160
