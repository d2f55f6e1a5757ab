"""Gathering a trajectory's records into episodes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import StoredDataError
from .lines import Line

_NONE = type(None)
_NUMBER = (int, float)
# The types that each kind of record may hold. A field that may be None may be left out.
FIELDS: dict[str, dict[str, tuple[type, ...]]] = {
    "header": {"id": (str,), "settings": (dict,), "code": (list,), "metadata": (dict,)},
    "start": {
        "episode": (int,),
        "seed": (int, _NONE),
        "stream": (str,),
        "options": (dict, _NONE),
        "state": (str,),
    },
    "signal": {
        "episode": (int,),
        "step": (int,),
        "action": (*_NUMBER, list),
        "state": (str,),
        "time": (*_NUMBER, _NONE),
    },
    "move": {
        "episode": (int,),
        "move": (int,),
        "message": (int, _NONE),
        "action": (*_NUMBER, list),
        "reward": _NUMBER,
        "success": (bool,),
        "state": (str,),
        "time": (*_NUMBER, _NONE),
        "message_time": (*_NUMBER, _NONE),
    },
    "result": {
        "episode": (int,),
        "moves": (int,),
        "success": (bool,),
        "ending": (str,),
        "unanswered": (int, _NONE),
    },
    "end": {"episodes": (int,)},
}


class Signal(NamedTuple):
    """One of the architect's steps on a teaching id."""

    action: Any
    state: str
    time: float | None
    line: int


class Move(NamedTuple):
    message: int | None
    """As it was sent. None on an id with no message channel."""
    action: Any
    reward: float
    """The task's, which the builder gets only with `share_reward`."""
    success: bool
    state: str
    """A digest of the state after the move."""
    time: float | None
    """Seconds from the reset to the builder's action, in a timed recording."""
    message_time: float | None
    line: int


@dataclass
class Episode:
    """One recorded episode. `Trajectory.observations` gives what was seen in it."""

    number: int
    seed: int | None
    """None where it was reset without one."""
    stream: int
    """The generator that the start was drawn from."""
    options: dict[str, Any]
    state: str
    line: int
    moves: list[Move] = field(default_factory=list, repr=False)
    signals: list[Signal] = field(default_factory=list, repr=False)
    ending: str | None = None
    """Why it ended, or None where the file stops first."""
    unanswered: int | None = None
    """A last message that the builder did not get to act on."""

    @property
    def success(self) -> bool:
        return bool(self.moves) and self.moves[-1].success


def damage(path: Path, line: int, fault: str) -> StoredDataError:
    return StoredDataError(f"{path}, line {line}, is damaged: {fault}")


def values_of(path: Path, line: Line, kind: str) -> list[Any]:
    """The fields of a record, in the order of `FIELDS`."""
    values = []
    for name, types in FIELDS[kind].items():
        if type(value := line.record.get(name)) not in types:
            raise damage(path, line.number, f"its {name} is missing or of the wrong type")
        values.append(value)
    return values


def _started(path: Path, line: Line, expected: int) -> Episode:
    number, seed, stream, options, state = values_of(path, line, "start")
    if number != expected:
        raise damage(path, line.number, f"it starts episode {number}, and the next is {expected}")
    if not re.fullmatch("[0-9a-f]{16}", stream) or not 0 <= (seed or 0) < 2**64:
        raise damage(path, line.number, "its seed or stream is not a 64-bit number")
    return Episode(number, seed, int(stream, 16), options or {}, state, line.number)


def _continue(path: Path, line: Line, kind: str, begun: Mapping[int, Episode]) -> None:
    number, moves, *values = values_of(path, line, kind)
    episode = begun.get(number)
    if kind == "signal":
        if episode is None or episode.ending is not None or episode.moves or moves != len(episode.signals):
            raise damage(path, line.number, f"episode {number} is not at step {moves} of its signal here")
        episode.signals.append(Signal._make([*values, line.number]))
        return
    if episode is None or episode.ending is not None or moves != len(episode.moves):
        raise damage(path, line.number, f"episode {number} is not at move {moves} here")
    if kind == "move":
        episode.moves.append(Move._make([*values, line.number]))
        return
    success, episode.ending, episode.unanswered = values
    if success != episode.success:
        raise damage(path, line.number, f"its success is not that of the last move of episode {number}")


def gather(path: Path, lines: Iterable[Line]) -> Iterator[Episode]:
    """The episodes in order, from the lines after the header. Only those under way are held in memory."""
    begun: dict[int, Episode] = {}
    given = 0
    for line in lines:
        kind = line.record.get("kind")
        if kind == "start":
            episode = _started(path, line, given + len(begun))
            begun[episode.number] = episode
        elif kind in ("signal", "move", "result"):
            _continue(path, line, kind, begun)
        elif kind != "end":
            raise damage(path, line.number, f"there is no kind of record called {kind!r}")
        elif begun or values_of(path, line, "end") != [given]:
            raise damage(path, line.number, "it ends the file, but episodes are missing")
        while given in begun and begun[given].ending is not None:
            yield begun.pop(given)
            given += 1
    yield from begun.values()
