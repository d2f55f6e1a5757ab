import pygame

import buildworld
from buildworld.display.drawing import blank
from buildworld.display.palette import INK, PAPER
from buildworld.play.console import Console


def test_the_window_says_so_while_something_compiles(desk):
    def colours():
        return {tuple(pixel) for pixel in desk.pixels().reshape(-1, 3).tolist()}

    picture = blank((700, 200), PAPER)
    with Console("test", picture.size, False, PAPER, delay=1, period=1) as console:
        assert colours() == {PAPER}
        console.show(picture)
        desk.tap("a")
        buildworld.kernel(None)(lambda: 1)()
        assert {INK, PAPER} < colours()
        assert pygame.event.peek(pygame.KEYDOWN)
        console.show(picture)
        assert colours() == {PAPER}
