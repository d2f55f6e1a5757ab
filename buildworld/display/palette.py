"""The colours of every picture. Hues follow Okabe and Ito, and none carries a meaning without a shape."""

Colour = tuple[int, int, int]

PAPER: Colour = (255, 255, 255)
FLOOR: Colour = (243, 245, 248)
LINE: Colour = (216, 221, 229)
MUTED: Colour = (98, 108, 124)
INK: Colour = (30, 37, 51)

ARCHITECT: Colour = (166, 62, 134)
"""Also the colour of whatever only the architect knows."""
BUILDER: Colour = (0, 88, 155)
SUCCESS: Colour = (0, 133, 97)
BLOCK: Colour = (244, 180, 52)
HELD_BLOCK: Colour = (226, 104, 16)

MESSAGES: tuple[Colour, ...] = (
    (0, 114, 178),
    (230, 159, 0),
    (0, 158, 115),
    (204, 121, 167),
    (213, 94, 0),
    (86, 180, 233),
    (68, 52, 140),
    (140, 140, 40),
)


def mixed(base: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(base, other, strict=True))
    return red, green, blue


def tint(colour: Colour, strength: float) -> Colour:
    """`colour` thinned with white: a strength of 0 is the paper, and 1 the colour itself."""
    return mixed(PAPER, colour, strength)
