"""Pictures of keys."""

from functools import lru_cache

from pygame import Surface

from ..display import icons
from ..display.drawing import label, plate, put
from ..display.palette import INK, LINE, MUTED, PAPER, mixed

_DEGREES = {"right": 0, "up": 90, "left": 180, "down": 270}
_LEGENDS = {"return": "Enter", "escape": "Esc"}


@lru_cache(maxsize=128)
def keycap(key: str, side: int = 28) -> Surface:
    """For a key as pygame names it."""
    if key in _DEGREES:
        legend = icons.arrow(_DEGREES[key], round(0.72 * side), INK)
    else:
        legend = label(_LEGENDS.get(key, key.title()), round(0.52 * side), INK)
    width = side if key in _DEGREES or len(key) == 1 else legend.width + side // 2
    cap, rim = Surface((width, side), legend.get_flags(), 32), max(2, side // 14)
    cap.blit(plate(cap.size, mixed(LINE, MUTED, 0.35), side / 5), (0, 0))
    face = cap.blit(plate((width - 2, side - 1 - rim), PAPER, side / 5 - 1), (1, 1))
    put(cap, legend, center=face.move(0, key not in _DEGREES).center)
    return cap
