"""Looking into an episode, whether it is running or recorded."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.checks import whole_number
from ...core.errors import SettingError
from ...core.world import Moment
from ..config import checked_resolution
from ..layouts.layout import Cell, Layout, from_marks
from ..observations import info
from ..raycasting.raycaster import paint
from ..raycasting.textures import COARSE, FINE, atlas
from ..state import GOAL, MARK_SHIFT, PHASE, PHASES, START, TILES, TWO_BITS, WIDTH, is_state


def state_of(episode: Any, row: int = 0) -> Array:
    """The state of an environment (in a batch, of sub-environment `row`), of a `Moment`, or a state."""
    inner = getattr(episode, "unwrapped", episode)
    if hasattr(inner, "world_state"):
        states = np.atleast_2d(inner.world_state())
        episode = states[whole_number("row", row, 0, len(states) - 1)]
    state = episode.state if isinstance(episode, Moment) else episode
    if not is_state(state):
        raise SettingError(
            "this is not a maze's episode: pass the environment itself, a Moment of its trajectory, or one "
            "state of its model"
        )
    return np.array(state)


def layout_of(episode: Any, row: int = 0) -> Layout:
    """The same in every phase. `layout.in_phase(phase_of(episode))` has the walls as they stand."""
    state = state_of(episode, row)
    return from_marks(state[TILES:] >> MARK_SHIFT & TWO_BITS, state[START], state[GOAL], state[WIDTH])


def phase_of(episode: Any, row: int = 0) -> str:
    return PHASES[int(state_of(episode, row)[PHASE])]


def cell_of(episode: Any, row: int = 0) -> Cell:
    y, x, _ = pose_of(episode, row)
    return int(y), int(x)


def pose_of(episode: Any, row: int = 0) -> tuple[float, float, float]:
    """The row and column in cells, and the heading in degrees clockwise from up."""
    y, x, heading = info(state_of(episode, row))["pose"].tolist()
    return y, x, heading


def first_person(episode: Any, resolution: tuple[int, int] = (960, 720), row: int = 0) -> Array:
    """What the walker sees, as a new uint8 [height, width, 3]. `resolution` is `(width, height)`."""
    width, height = checked_resolution(resolution)
    side = COARSE if max(width, height) <= 2 * COARSE else FINE
    picture = np.empty((height, width, 3), np.uint8)
    paint(state_of(episode, row), atlas(side), side, picture, 0.0)
    return picture
