"""A protocol: the list of phases that each participant of a study plays, read from TOML."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.assignments import parse_toml
from ..core.checks import one_of, whole_number
from ..core.errors import SettingError, unknown
from ..core.problem import MAX_HORIZON
from ..core.rng import MAX_SEED
from .config import DEFAULT_RESOLUTION, PHASE_LIMIT, STEPS_A_SECOND, checked, checked_phase, layout_from
from .layouts.layout import Layout
from .layouts.parsing import read_text
from .observations import VIEWS
from .state import PHASES

_BUILT_IN = Path(__file__).with_name("protocols")
PROTOCOLS = ("free-goal-blocked", "dense", "sparse")
PICTURES = ("explore", "gummy", "apples", "blocked")
_PROMPTS = {
    "explore": "Go and explore!",
    "gummy": "Find the gummy!",
    "apples": "Find the gummy!",
    "blocked": "Find the gummy again!",
}
MAZE_KEYS = ("layout", "layout_seed", "size", "loops")
_KEYS = ("name", "phase", "apples", "limit", "prompt", "picture", *MAZE_KEYS)


def maze_label(layout: Layout, layout_seed: int | None) -> str:
    """What logs and results call a maze: its seed, or a digest of a given layout."""
    if layout_seed is None:
        return f"layout-{zlib.crc32(layout.to_ascii().encode()):08x}"
    return str(layout_seed)


@dataclass(frozen=True, kw_only=True)
class Phase:
    """One episode of a protocol."""

    name: str
    """No other phase of its protocol has it."""
    phase: str
    apples: bool
    limit: int
    """An agent's steps. A person has `seconds`."""
    prompt: str
    picture: str | Path
    """One of `PICTURES`, or the lab's own file."""
    layout: Layout | None
    """None where the maze is generated."""
    layout_seed: int | None
    """Given where the maze is to be the same whatever the study's seed."""
    size: tuple[int, int]
    loops: float | None

    @property
    def seconds(self) -> float:
        return self.limit / STEPS_A_SECOND

    def _maze_seed(self, seed: int) -> int:
        return whole_number("seed", seed, 0, MAX_SEED) if self.layout_seed is None else self.layout_seed

    def maze(self, seed: int = 0) -> Layout:
        """The layout that `settings(seed)` plays."""
        return self.layout or Layout.generate(self._maze_seed(seed), self.size, self.loops or 0)

    def label(self, seed: int = 0) -> str:
        return maze_label(self.maze(seed), None if self.layout else self._maze_seed(seed))

    def settings(
        self, seed: int = 0, view: str = "pixels", resolution: tuple[int, int] = DEFAULT_RESOLUTION
    ) -> dict[str, Any]:
        """For `make("Maze-v0", **settings)`. They are plain values, and name no file."""
        maze: dict[str, Any] = (
            {"layout_seed": self._maze_seed(seed), "size": self.size, "loops": self.loops}
            if self.layout is None
            else {"layout": self.layout.to_ascii()}
        )
        seen = {"view": one_of("view", view, VIEWS), "resolution": resolution}
        return maze | {"phase": self.phase, "apples": self.apples, "horizon": self.limit} | seen


@dataclass(frozen=True)
class Protocol:
    name: str
    phases: tuple[Phase, ...]

    @classmethod
    def load(cls, source: "str | os.PathLike[str] | Protocol") -> "Protocol":
        """One of `PROTOCOLS` by its name, or a TOML file."""
        if isinstance(source, Protocol):
            return source
        if not isinstance(source, str | os.PathLike):
            raise SettingError(f"a protocol is a name or the path of a TOML file, not {source!r}")
        path = _BUILT_IN / f"{source}.toml" if source in PROTOCOLS else Path(source).expanduser()
        if not path.suffix and not os.path.isfile(path):  # noqa: PTH113 - it takes any text for a path
            raise SettingError(f"{unknown('protocol', os.fspath(source), PROTOCOLS)}, or name a TOML file")
        return cls.from_toml(read_text(path), path)

    @classmethod
    def from_toml(cls, text: str, path: Path = Path("protocol")) -> "Protocol":
        """`path` names the text in messages, and the files that it names are looked for beside it."""
        try:
            top = _lowered(parse_toml(text), (*_KEYS, "phases"))
            name, sections = _text("name", top.pop("name", path.stem)), top.pop("phases", None)
            if not (
                isinstance(sections, list) and sections and all(isinstance(each, dict) for each in sections)
            ):
                raise SettingError("there are no phases: begin each with a line [[phases]]")
        except (RecursionError, SettingError) as error:
            raise SettingError(f"{path}: {error}") from None
        phases: dict[str, Phase] = {}
        for number, section in enumerate(sections, 1):
            try:
                phase = _phase(_inheriting(top, _lowered(section, _KEYS)), number, phases, path.parent)
            except SettingError as error:
                called = f" ({section['name']})" if "name" in section else ""
                raise SettingError(f"{path}, phase {number}{called}: {error}") from None
            phases[phase.name] = phase
        return cls(name, tuple(phases.values()))

    def settings(
        self, seed: int = 0, view: str = "pixels", resolution: tuple[int, int] = DEFAULT_RESOLUTION
    ) -> list[dict[str, Any]]:
        """Those of `Maze-v0` for each phase. `seed` names the generated maze, which the phases share."""
        return [phase.settings(seed, view, resolution) for phase in self.phases]


def _lowered(section: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in section.items():
        if key.lower() in values:
            raise SettingError(f"{key} is given twice")
        values[one_of("key", key.lower(), known)] = value
    return values


def _inheriting(top: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A phase that gives a layout takes no generator's keys from the top, and the other way round."""
    dropped = MAZE_KEYS if "layout" in own else ("layout",) if own.keys() & set(MAZE_KEYS) else ()
    return {key: value for key, value in top.items() if key not in dropped} | dict(own)


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not (value.strip() or key == "prompt"):
        raise SettingError(f"{key} must be some text in quotes, not {value!r}")
    return value.strip()


def _picture(value: Any, folder: Path) -> str | Path:
    name = _text("picture", value)
    if name.lower() in PICTURES:
        return name.lower()
    if not os.path.isfile(path := folder / os.path.expanduser(name)):  # noqa: PTH111, PTH113 - any text
        raise SettingError(f"{unknown('picture', name, PICTURES)}, or name a file. There is none at {path}")
    return path.resolve()


def _phase(keys: Mapping[str, Any], number: int, earlier: Mapping[str, Phase], folder: Path) -> Phase:
    layout = keys.get("layout")
    try:
        layout = None if layout is None else layout_from(layout, folder)
    except SettingError as error:
        raise SettingError(f"layout: {error}") from None
    seed, size, loops = map(keys.get, MAZE_KEYS[1:])
    maze = checked(layout, seed, size, loops, "cells", DEFAULT_RESOLUTION)
    called = str(keys.get("name")).strip().lower()
    kind = _text("phase", keys.get("phase", called if called in PHASES else "goal")).lower()
    kind, apples = checked_phase(maze.layout, kind, keys.get("apples", False))
    name = _text("name", keys.get("name", f"{kind}-{number}" if kind in earlier else kind))
    if name in earlier:
        raise SettingError(f"the name {name!r} is that of an earlier phase")
    default_picture = {"free": "explore", "goal": "apples" if apples else "gummy", "blocked": "blocked"}[kind]
    return Phase(
        name=name,
        phase=kind,
        apples=apples,
        limit=whole_number("limit", keys.get("limit", PHASE_LIMIT), 1, MAX_HORIZON),
        prompt=_text("prompt", keys.get("prompt", _PROMPTS[default_picture])),
        picture=_picture(keys.get("picture", default_picture), folder),
        layout=maze.given_layout,
        layout_seed=maze.layout_seed,
        size=maze.size,
        loops=maze.loops,
    )
