"""Turning what a game does into a trajectory's records."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...core.arrays import Array
from ...core.errors import SettingError
from ...core.game import Game
from ...core.phases import TeachingGame
from ...core.problem import Problem
from ...core.world import ARCHITECT, BUILDER
from .lines import LineWriter, digest


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping | range):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def plain(name: str, value: Any) -> Any:
    """A value as it will be read back."""
    try:
        return json.loads(json.dumps(value, default=_as_json, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise SettingError(f"{name} cannot be recorded, as {error}: use numbers, text and lists") from None


def _is_code(setting: Any) -> bool:
    try:
        json.dumps(setting, default=_as_json)
    except TypeError:
        return True
    return False


def header_of(problem: Problem, metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(metadata, Mapping | None):
        raise SettingError(f"metadata must be a dictionary, not {metadata!r}")
    return {
        "id": problem.id,
        "settings": problem.settings,
        "code": [name for name, value in problem.given.items() if _is_code(value)],
        "metadata": plain("metadata", metadata or {}),
    }


def _each_row(game: Game, value: Any) -> list[Any]:
    """A value of the game's as a plain one for each row."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return plain if game.rows is not None and value is not None else [plain] * (game.rows or 1)


def _digest(game: Game, states: Array, row: int) -> str:
    return digest(states if game.rows is None else states[row])


@dataclass(slots=True)
class _Open:
    """An episode under way."""

    start: dict[str, Any]
    began: float
    number: int | None = None
    """None until its first line is written, so that a reset that nobody plays is no episode."""
    moves: int = 0
    success: bool = False
    unanswered: int | None = None
    message_time: float | None = None


class Recorder:
    """Is told of each reset and step. Each row of a batch is an episode, and their moves interleave."""

    def __init__(self, lines: LineWriter, timed: bool = False, episodes: int = 0) -> None:
        self.lines, self._timed, self._episodes = lines, timed, episodes
        self.open: dict[int, _Open] = {}

    def started(
        self, game: Game, seed: Any, streams: Array, options: Mapping[str, Any], rows: Iterable[int]
    ) -> None:
        """`streams` are the generators as they were before the draw."""
        pinned, now, each_has_a_seed = (
            {"options": options} if options else {},
            time.monotonic(),
            np.ndim(seed) > 0,
        )
        for row in rows:
            self._abandon(row, "reset")
            own_seed = None if seed is None else int(seed[row]) if each_has_a_seed else int(seed) + row
            start = {"seed": own_seed, "stream": f"{streams[row]:016x}", **pinned}
            self.open[row] = _Open(start | {"state": _digest(game, game.states, row)}, now)

    def _number(self, episode: _Open) -> int:
        if episode.number is None:
            episode.number, self._episodes = self._episodes, self._episodes + 1
            self.lines.add("start", episode=episode.number, **episode.start)
        return episode.number

    def _times(self, episode: _Open) -> dict[str, float]:
        if not self._timed:
            return {}
        waited = {} if episode.message_time is None else {"message_time": episode.message_time}
        return waited | {"time": round(time.monotonic() - episode.began, 4)}

    def stepped(self, game: Game, turn: str | None, reward: Any) -> None:
        """`turn` is whose it was before the step."""
        sent = _each_row(
            game, getattr(game, "sent", None) if turn != BUILDER or game.problem.has_channel else None
        )
        if turn != ARCHITECT:
            self._write_moves(game, sent, reward)
        for row, episode in self.open.items() if turn == ARCHITECT else ():
            if isinstance(game, TeachingGame):
                step = {
                    "step": game.steps - 1,
                    "action": sent[row],
                    "state": _digest(game, game.own_states, row),
                }
                self.lines.add("signal", episode=self._number(episode), **step, **self._times(episode))
            else:
                episode.unanswered, episode.message_time = sent[row], self._times(episode).get("time")
        if game.some_ended:
            terminated, truncated = _each_row(game, game.terminated), _each_row(game, game.truncated)
            for row in list(self.open):
                if terminated[row] or truncated[row] or not game.running:
                    self._end(
                        row, "goal" if terminated[row] else "horizon" if truncated[row] else "max_cycles"
                    )

    def _write_moves(self, game: Game, messages: list[Any], reward: Any) -> None:
        actions, rewards, success = (
            _each_row(game, each) for each in (game.builder_action, reward, game.success)
        )
        for row, episode in self.open.items():
            self.lines.add(
                "move",
                episode=self._number(episode),
                move=episode.moves,
                message=messages[row],
                action=actions[row],
                reward=rewards[row],
                success=success[row],
                state=_digest(game, game.states, row),
                **self._times(episode),
            )
            episode.moves += 1
            episode.success, episode.unanswered, episode.message_time = success[row], None, None

    def _end(self, row: int, ending: str) -> None:
        episode = self.open.pop(row)
        result = {"moves": episode.moves, "success": episode.success, "ending": ending}
        if episode.unanswered is not None:
            result["unanswered"] = episode.unanswered
        self.lines.add("result", episode=self._number(episode), **result)

    def end(self, ending: str) -> None:
        for row in list(self.open):
            self._end(row, ending)

    def _abandon(self, row: int, ending: str) -> None:
        if row in self.open and self.open[row].number is not None:
            self._end(row, ending)
        self.open.pop(row, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """After an error the file gets no end record, and so reads as unfinished."""
        with closing(self.lines):
            if error_type is None:
                for row in list(self.open):
                    self._abandon(row, "stopped")
                self.lines.add("end", episodes=self._episodes)
                self.lines.flush()
