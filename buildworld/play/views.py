"""What a person who is the builder sees. Nothing here is given more than the builder's observation."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np
from pygame import Rect, Surface

from ..core.arrays import Array, Observation
from ..core.problem import Problem
from ..core.world import Showing, Telling
from ..display import icons, palette
from ..display.drawing import blank, label, paragraph, plate, put, to_array
from ..display.icons import glyph
from ..display.panel import MARGIN, draw_counter, stage_card
from .deck import PICTURE_SIZE, fitted
from .presses import PERIOD

_CARDS = Rect(MARGIN, 64, PICTURE_SIZE[0] - 2 * MARGIN, 498)
_GAP, _SIGNAL_WIDTH = 14, 342
_REMEMBERED = 5
_LABELLED = 34  # pixels: the smallest tile that shows its value


def step_seconds(problem: Problem) -> float:
    """How long a person gets to see each of a partner's steps. Many small ones go by faster."""
    return 2 * PERIOD if problem.world.action_space.shape else 7 * PERIOD


def _values(scene: Array, low: Array, high: Array, room: Rect) -> Array:
    """Any scene, as a tile for each number. Further axes stand side by side."""
    with np.errstate(all="ignore"):
        shares = np.nan_to_num((scene - low.astype(float)) / (high.astype(float) - low)).clip(0, 1)
    columns = scene.size // len(scene) if scene.ndim > 1 else min(scene.size, max(12, int(scene.size**0.5)))
    indices = np.arange(scene.size).reshape(scene.shape)
    order = (np.moveaxis(indices, -1, 1) if scene.ndim > 2 else indices).ravel()
    rows = -(-scene.size // columns)
    side = max(1, min(room.width // columns, room.height // rows, 80))
    picture = blank((columns * side, rows * side), palette.PAPER)
    for at, (value, share) in enumerate(
        zip(scene.flat[order].tolist(), shares.flat[order].tolist(), strict=True)
    ):
        area = Rect(at % columns * side, at // columns * side, side, side)
        colour = palette.mixed(palette.FLOOR, palette.BUILDER, round(share, 1))
        if side < _LABELLED:
            picture.fill(colour, area)
            continue
        put(picture, plate((side - 4, side - 4), colour, 6, palette.LINE, 1), center=area.center)
        ink = palette.PAPER if share > 0.5 else palette.INK
        put(
            picture,
            label(f"{value:z.2g}" if value % 1 else f"{value:.0f}", side // 3, ink),
            center=area.center,
        )
    return to_array(picture)


class BuildersView:
    """`symbols` is the glyph that stands for each message."""

    def __init__(self, problem: Problem, symbols: Sequence[int]) -> None:
        self._problem, self._symbols = problem, symbols
        self._earlier: deque[tuple[int, str]] = deque(maxlen=_REMEMBERED)
        self._demonstration: list[Array] = []
        self._played_from = 0.0

    def begin(self) -> None:
        self._earlier.clear()
        self._demonstration = []

    def remember(self, observation: Observation, words: str) -> None:
        """Note what the person did on the symbol that they saw."""
        if self._problem.has_channel and (message := int(observation["message"])) < len(self._symbols):
            self._earlier.appendleft((message, words))

    def rewind(self) -> None:
        self._played_from = time.monotonic()

    def playhead(self) -> int:
        """Which scene of the demonstration is on show."""
        played = int((time.monotonic() - self._played_from) / step_seconds(self._problem))
        return min(played, len(self._demonstration) - 1)

    def draw(self, observation: Observation, moves: int) -> Surface:
        problem, picture = self._problem, blank(PICTURE_SIZE, palette.PAPER)
        signal, solo = problem.world.signal, problem.world.solo
        draw_counter(picture.subsurface(MARGIN, 16, _CARDS.width, 36), "Move", moves, problem.horizon)
        width = (_CARDS.width - _GAP) // 2 if isinstance(signal, Showing) else _SIGNAL_WIDTH
        own = _CARDS.move_to(width=_CARDS.width - (0 if solo else width + _GAP))
        scene = (solo.scene_and_goal(observation) if solo else observation)["scene"]
        self._scene(picture, stage_card(picture, own, "You, the builder", palette.BUILDER, False), scene)
        if solo:
            return picture
        verb = "shows" if isinstance(signal, Showing) else "says" if signal else "signals"
        theirs = Rect(_CARDS.right - width, _CARDS.top, width, _CARDS.height)
        room = stage_card(picture, theirs, f"The architect {verb}", palette.ARCHITECT, False)
        if isinstance(signal, Showing):
            self._shown(picture, room, observation)
        elif isinstance(signal, Telling):
            room = room.inflate(-24, -24)
            said = paragraph(signal.in_words(observation["instruction"]), 28, palette.INK, room.size)
            put(picture, said, midleft=room.midleft)
        else:
            self._symbol(picture, room, int(observation["message"]))
        return picture

    def _scene(self, picture: Surface, room: Rect, scene: Array) -> None:
        world = self._problem.world
        drawn = scene
        if world.draw_scene is not None:
            drawn = world.draw_scene(scene)
        elif scene.dtype != np.uint8 or scene.shape[2:] != (3,) or world.scene_space.high.max() < 255:
            drawn = _values(scene, world.scene_space.low, world.scene_space.high, room)
        put(picture, fitted(drawn, room.size), center=room.center)

    def _shown(self, picture: Surface, room: Rect, observation: Observation) -> None:
        if not self._demonstration and observation["turn"]:
            first, *rest = self._problem.demonstration(observation)[0]
            self._demonstration = [first]
            for scene in rest:  # standing still is left out
                if not np.array_equal(scene, self._demonstration[-1]):
                    self._demonstration.append(scene)
            self.rewind()
        if self._demonstration:
            at, last = self.playhead(), len(self._demonstration) - 1
            self._scene(picture, room, self._demonstration[at])
            words = "the end of the demonstration" if at == last else f"step {at} of {last}"
            put(picture, label(words, 16, palette.ARCHITECT), topleft=room.move(10, 8).topleft)

    def _symbol(self, picture: Surface, room: Rect, message: int) -> None:
        is_sent = message < len(self._symbols)
        sign = glyph(self._symbols[message], 168) if is_sent else icons.ring(168, palette.LINE)
        put(picture, sign, center=(room.centerx, room.top + 104))
        if self._earlier:
            picture.fill(palette.LINE, (room.left + 12, room.top + 204, room.width - 24, 1))
            picture.blit(label("BEFORE, AND WHAT YOU DID", 14, palette.MUTED), room.move(14, 214))
        for row, (earlier, words) in enumerate(self._earlier):
            y = room.top + 256 + 37 * row
            put(picture, glyph(self._symbols[earlier], 32), midleft=(room.left + 14, y))
            put(
                picture, paragraph(words, 17, palette.INK, (room.width - 70, 24)), midleft=(room.left + 58, y)
            )
