"""The maze's settings and reset options, checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.checks import flag, one_of, share, width_and_height
from ..core.errors import SettingError
from ..core.storage.records import StoredText
from .layouts.layout import DEFAULT_LOOPS, DEFAULT_SIZE, Layout, checked_size, marks_of
from .layouts.parsing import looks_like_map
from .observations import VIEWS
from .oracle import most_moves
from .starts import Setup, reach
from .state import CELL, NOWHERE, PHASES, STEP

PHASE_LIMIT = 1800
STEPS_A_SECOND = 10
"""A person's pace."""
DEFAULT_RESOLUTION = (64, 64)
MAX_RESOLUTION = 4096


@dataclass(frozen=True)
class Config:
    layout: Layout | None
    """The one maze of every episode, whether it was given or comes from `layout_seed`."""
    layout_seed: int | None
    size: tuple[int, int]
    loops: float | None
    """None where the layout was given."""
    view: str
    resolution: tuple[int, int]

    @property
    def given_layout(self) -> Layout | None:
        return self.layout if self.loops is None else None

    @property
    def stride(self) -> int:
        return CELL if self.view == "cells" else STEP

    @property
    def settings(self) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in ("layout_seed", "size", "loops", "resolution")}
        return stored | {"layout": self.given_layout and self.given_layout.to_ascii()}

    @property
    def exploring_horizon(self) -> int:
        """The published limit, or more if the oracle could need it in any phase."""
        if self.given_layout is None:
            rooms = ((self.size[0] - 1) // 2) * ((self.size[1] - 1) // 2)
            return max(PHASE_LIMIT, most_moves(self.stride, 2 * rooms, rooms))
        cells = 0
        for phase in PHASES[1:]:
            try:
                walked = self.given_layout.in_phase(phase)
            except SettingError:
                continue
            cells = int(walked.distances[walked.goal])
        return max(PHASE_LIMIT, most_moves(self.stride, cells, cells))

    @property
    def guided_horizon(self) -> int:
        """Enough for any goal in the maze: the builder can count the moves, so they must not depend on it."""
        layout, cells = self.given_layout, reach(*self.size)
        if layout is None:
            return most_moves(self.stride, cells, cells // 2)
        furthest = int(layout.distances.max())
        cells = furthest if layout.goal else min(cells, furthest)
        return most_moves(self.stride, cells, cells)

    @cached_property
    def _marks(self) -> Array:
        return np.empty(0, np.uint8) if self.layout is None else marks_of(self.layout)

    def _setup(self, has_goal: bool, phase: str, apples: bool) -> Setup:
        layout, start, goal, closed = self.layout, NOWHERE, NOWHERE, []
        if layout is not None:
            start = layout.index(layout.start)
            goal = layout.index(layout.goal) if layout.goal and has_goal else NOWHERE
            closed = [layout.index(cell) for cell in layout.blocked] if phase == "blocked" else []
        generator = *self.size, self.loops or 0.0
        return Setup(
            self._marks, start, goal, np.array(closed, np.int64), *generator, PHASES.index(phase), apples
        )

    def exploring_setup(self, defaults: Mapping[str, Any], options: Mapping[str, Any]) -> Setup:
        chosen = {**defaults, **options}
        return self._setup(True, *checked_phase(self.layout, chosen["phase"], chosen["apples"]))

    def guided_setup(self, options: Mapping[str, Any]) -> Setup:
        if self.layout is not None and not self.layout.neighbours(self.layout.start):
            raise SettingError("the layout's start S is walled in, so there is nowhere to be guided to")
        return self._setup(self.given_layout is not None, "goal", False)


def checked_phase(layout: Layout | None, phase: Any, apples: Any) -> tuple[str, bool]:
    phase, apples = one_of("phase", phase, PHASES), flag("apples", apples)
    if layout is not None:
        layout.in_phase(phase)
        if apples and layout.goal is None and not layout.apples:
            raise SettingError("apples=True needs a layout with A cells, or with a goal G to lay a trail to")
    return phase, apples


def checked_resolution(resolution: Any) -> tuple[int, int]:
    return width_and_height("resolution", resolution, 2, MAX_RESOLUTION)


def layout_from(value: Any, folder: Path = Path()) -> Layout:
    """A `Layout`, its text, or the path of its file from `folder`."""
    if isinstance(value, Layout):
        return Layout.from_ascii(value.to_ascii())
    if isinstance(value, str) and (isinstance(value, StoredText) or looks_like_map(value)):
        return Layout.from_ascii(value)
    if isinstance(value, str | os.PathLike):
        return Layout.from_file(folder / Path(value).expanduser())
    raise SettingError(f"layout must be a Layout, its text or the path of its file, not {value!r}")


def checked(layout: Any, layout_seed: Any, size: Any, loops: Any, view: Any, resolution: Any) -> Config:
    view, resolution = one_of("view", view, VIEWS), checked_resolution(resolution)
    if layout is None:
        size = checked_size(DEFAULT_SIZE if size is None else size)
        loops = share("loops", DEFAULT_LOOPS if loops is None else loops)
        if layout_seed is None:
            return Config(None, None, size, loops, view, resolution)
        generated = Layout.generate(layout_seed, size, loops)
        return Config(generated, int(layout_seed), size, loops, view, resolution)
    layout = layout_from(layout)
    own_size = layout.width, layout.height
    for name, value in (("layout_seed", layout_seed), ("loops", loops), ("size", size)):
        if value is not None and not (name == "size" and np.array_equal(value, own_size)):
            raise SettingError(f"{name}={value!r} has no effect on a given layout: leave one of them out")
    return Config(layout, None, own_size, None, view, resolution)
