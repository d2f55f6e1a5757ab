"""Turning what a game does into a trajectory's records."""

import json
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any, Self

import numpy as np

from ...core.arrays import Array
from ...core.errors import SettingError
from ...core.game import Game
from ...core.problem import Problem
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


def _rows(game: Game, *values: Any) -> Any:
    """The values of each row, as plain ones."""
    if game.rows is None:
        return [[value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in values]]
    return zip(*(value.tolist() for value in values), strict=True)


def _digests(game: Game) -> list[str]:
    return [digest(game.states)] if game.rows is None else list(map(digest, game.states))


class Recorder:
    """Is told of each reset and step. Each row of a batch is an episode, and their moves interleave."""

    def __init__(self, lines: LineWriter, timed: bool = False, episodes: int = 0) -> None:
        self.lines = lines
        self.playing = False
        self._timed, self._episodes = timed, episodes
        self._first, self._moves, self._began = episodes, 0, 0.0
        self._starts: list[dict[str, Any]] = []
        self._success: list[bool] = []
        self._unanswered: Any = None
        self._times: dict[str, float] = {}

    def started(self, game: Game, seed: Any, streams: Array, options: Mapping[str, Any]) -> None:
        """`streams` are the generators as they were before the draw."""
        self._abandon("reset")
        if seed is None or np.ndim(seed) > 0:
            seeds = [None] * len(streams) if seed is None else [int(each) for each in seed]
        else:
            seeds = [int(seed) + row for row in range(len(streams))]
        pinned = {"options": options} if options else {}
        self._starts = [
            {"seed": seed, "stream": f"{stream:016x}", **pinned, "state": state}
            for seed, stream, state in zip(seeds, streams.tolist(), _digests(game), strict=True)
        ]
        self.playing, self._first, self._moves, self._began = True, self._episodes, 0, time.monotonic()
        self._success, self._unanswered, self._times = [False] * len(seeds), None, {}

    def _write_starts(self) -> None:
        """Not before the first move, so that a reset that nobody plays is no episode."""
        for start in self._starts:
            self.lines.add("start", episode=self._episodes, **start)
            self._episodes += 1
        self._starts = []

    def stepped(self, game: Game, reward: Any) -> None:
        moved = game.moves > self._moves
        if self._timed:
            self._times["time" if moved else "message_time"] = round(time.monotonic() - self._began, 4)
        if moved:
            self._write_moves(game, reward)
        else:
            self._unanswered = game.message
        if not game.running:
            self.end("horizon" if game.moves == game.problem.horizon else "max_cycles")

    def _write_moves(self, game: Game, rewards: Any) -> None:
        self._write_starts()
        rows = _rows(game, game.message, game.builder_action, rewards, game.success)
        states = _digests(game)
        for row, (message, action, reward, success) in enumerate(rows):
            self.lines.add(
                "move",
                episode=self._first + row,
                move=self._moves,
                message=None if game.problem.solo else message,
                action=action,
                reward=reward,
                success=success,
                state=states[row],
                **self._times,
            )
            self._success[row] = success
        self._moves, self._unanswered, self._times = game.moves, None, {}

    def end(self, ending: str) -> None:
        self._write_starts()
        for row, success in enumerate(self._success):
            result = {"moves": self._moves, "success": success, "ending": ending}
            if self._unanswered is not None:
                result["unanswered"] = int(np.ravel(self._unanswered)[row])
            self.lines.add("result", episode=self._first + row, **result)
        self.playing = False

    def _abandon(self, ending: str) -> None:
        if self.playing and not self._starts:
            self.end(ending)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """After an error the file gets no end record, and so reads as unfinished."""
        with closing(self.lines):
            if error_type is None:
                self._abandon("stopped")
                self.lines.add("end", episodes=self._episodes)
                self.lines.flush()
