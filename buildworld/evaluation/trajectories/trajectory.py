"""A stored trajectory, and playing it again."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Observation
from ...core.errors import ActionError, EpisodeError, SettingError, StoredDataError, unknown
from ...core.game import Game
from ...core.problem import Problem
from ...core.registry import ids, problem_of
from ...core.world import ARCHITECT, Moment
from .episodes import Episode, Move, gather, values_of
from .lines import Line, digest, read_lines

# A batch gives rewards as float32, and a replay as float64.
REWARD_TOLERANCE = 1e-6


class Trajectory:
    """A file whose lines have all been checked. Iterating reads its episodes from the disk, in order."""

    id: str
    settings: dict[str, Any]
    metadata: dict[str, Any]

    def __init__(self, path: Path, given: Mapping[str, Any]) -> None:
        self.path, self._given = path, dict(given)
        lines = read_lines(path)
        self._last = next(lines)
        self.id, self.settings, self._code, self.metadata = values_of(path, self._last, "header")
        self._episodes = self.moves = self.successes = 0
        for episode in gather(path, self._noting_last(lines)):
            self._episodes += 1
            self.moves += len(episode.moves)
            self.successes += episode.success
        self.finished = self._last.record.get("kind") == "end"
        """False where the recording was cut off, or is still going on."""

    def _noting_last(self, lines: Iterator[Line]) -> Iterator[Line]:
        for self._last in lines:
            yield self._last

    def __len__(self) -> int:
        return self._episodes

    def __iter__(self) -> Iterator[Episode]:
        return gather(self.path, islice(read_lines(self.path), 1, self._last.number))

    @cached_property
    def problem(self) -> Problem:
        """The recorded id and settings. Names in the file are only looked up, and never imported."""
        if self.id not in ids():
            raise SettingError(
                f"{self.path} was recorded in {self.id!r}, which is not registered. If it is a world of your "
                "own, name its code: --env my_world.py:Id (in Python, import it first)"
            )
        for name in self._code:
            if isinstance(name, str) and name not in self._given:
                raise SettingError(
                    f"{self.path} holds only the name of your own {name}, {self.settings.get(name)!r}. Name "
                    f"its code again: --set {name}=my_file.py:name, or read_trajectory(path, {name}=...)"
                )
        try:
            problem = problem_of(self.id, self.settings | self._given)
        except SettingError as error:
            raise SettingError(f"the settings for {self.path}, line 1, are refused: {error}") from None
        for name in self._given.keys() & self.settings.keys():
            if (ours := problem.settings[name]) != (stored := self.settings[name]):
                raise SettingError(f"{self.path} was recorded with {name}={stored!r}, not {ours!r}")
        return problem

    def _mismatch(self, episode: Episode, at: int | None, fault: object) -> StoredDataError:
        line, when = (episode.line, "its start") if at is None else (episode.moves[at].line, f"move {at}")
        return StoredDataError(
            f"{self.path}, line {line}: episode {episode.number} does not replay at {when}: {fault}"
        )

    def _steps(self, episode: Episode) -> Iterator[Game]:
        """The game after the reset and after each step, checked against the record."""
        game, at = Game(self.problem), None
        try:
            for name in episode.options:
                if name not in self.problem.world.options:
                    raise SettingError(unknown("reset option", name, self.problem.world.options))
            game.streams = np.array([episode.stream], np.uint64)
            game.reset(None, episode.options)
            if digest(game.states) != episode.state:
                raise self._mismatch(episode, at, "the state is not the recorded one")
            yield game
            for at, move in enumerate(episode.moves):
                actions = self.problem.actions(move.message, move.action)
                reward = game.step(actions)
                if game.moves == at:
                    yield game
                    reward = game.step(actions)
                if fault := _difference(move, game, reward):
                    raise self._mismatch(episode, at, fault)
                yield game
            if episode.unanswered is not None:
                game.step({ARCHITECT: episode.unanswered})
                yield game
        except (ActionError, EpisodeError, SettingError) as error:
            raise self._mismatch(episode, at, error) from None

    def verify(self) -> None:
        """Simulate every episode again. A different state, reward or success raises `StoredDataError`."""
        Game(self.problem)  # a file with no episodes has settings to check too
        for episode in self:
            for _ in self._steps(episode):
                pass

    def observations(self, episode: Episode, role: str) -> Observation:
        """What `role` saw as it acted in each move, then at the end. Each array is [moves + 1, ...]."""
        space = self.problem.observation_space(role)
        seen = []
        for game in self._steps(episode):
            if game.turn in (role, None):
                seen.append(game.observe(role))
        if len(seen) == len(episode.moves):
            seen.append(game.observe(role))
        return {key: np.array([each[key] for each in seen], part.dtype) for key, part in space.items()}

    def moments(self, episode: Episode) -> Iterator[Moment]:
        """The start, then the moment after each move, for `problem.world.draw`."""
        return (game.moment() for game in self._steps(episode) if game.turn == game.first_turn)


def _difference(move: Move, game: Game, reward: float) -> str | None:
    if digest(game.states) != move.state:
        return "the state is not the recorded one"
    margin = REWARD_TOLERANCE * abs(reward)
    if not reward - margin <= move.reward <= reward + margin:
        return f"the reward is {reward}, and {move.reward} was recorded"
    if game.success != move.success:
        return f"success is {game.success}, and {move.success} was recorded"
    return None


def read_trajectory(path: str | Path, /, **settings: Any) -> Trajectory:
    """Open a recorded file. `settings` give your own code again, such as `task=corner`, to replay it."""
    return Trajectory(Path(path).expanduser(), settings)
