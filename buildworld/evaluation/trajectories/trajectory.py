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
from ...core.games import game_of
from ...core.phases import TeachingGame
from ...core.problem import Problem
from ...core.registry import ids, problem_of, with_defaults
from ...core.stored import as_stored
from ...core.world import ARCHITECT, Moment
from .episodes import Episode, Move, gather, values_of
from .lines import Line, digest, read_lines

# A batch gives rewards as float32, and a replay as float64.
REWARD_TOLERANCE = 1e-6
OTHER_STATE = "the state is not the recorded one"


class Trajectory:
    """A file whose lines have all been checked. Iterating reads its episodes from the disk, in order."""

    id: str
    settings: dict[str, Any]
    metadata: dict[str, Any]

    def __init__(self, path: Path, given: Mapping[str, Any]) -> None:
        self.path, self._given = path, dict(given)
        lines = read_lines(path)
        self._last = next(lines)
        self.id, settings, self._code, self.metadata = values_of(path, self._last, "header")
        self.settings = as_stored(settings)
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
        recorded = with_defaults(self.id, self.settings)
        for name in self._given.keys() & recorded.keys():
            if (ours := problem.settings[name]) != (stored := recorded[name]):
                raise SettingError(f"{self.path} was recorded with {name}={stored!r}, not {ours!r}")
        return problem

    def _mismatch(self, episode: Episode, line: int, when: str, fault: object) -> StoredDataError:
        return StoredDataError(
            f"{self.path}, line {line}: episode {episode.number} does not replay at {when}: {fault}"
        )

    def _steps(self, episode: Episode) -> Iterator[Game]:
        """The game after the reset and after each step, checked against the record."""
        game, place = game_of(self.problem), (episode.line, "its start")
        try:
            for name in episode.options:
                if name not in self.problem.world.options:
                    raise SettingError(unknown("reset option", name, self.problem.world.options))
            game.streams = np.array([episode.stream], np.uint64)
            game.reset(None, episode.options)
            if digest(game.states) != episode.state:
                raise self._mismatch(episode, *place, OTHER_STATE)
            yield game
            for at, signal in enumerate(episode.signals):
                place = signal.line, f"step {at} of its signal"
                game.step({ARCHITECT: signal.action})
                if not isinstance(game, TeachingGame) or digest(game.own_states) != signal.state:
                    raise self._mismatch(episode, *place, OTHER_STATE)
                yield game
            for at, move in enumerate(episode.moves):
                place, actions = (move.line, f"move {at}"), self.problem.actions(move.message, move.action)
                reward = game.step(actions)
                if game.mid_move:
                    yield game
                    reward = game.step(actions)
                if fault := _difference(move, game, reward):
                    raise self._mismatch(episode, *place, fault)
                yield game
            if episode.unanswered is not None:
                game.step({ARCHITECT: episode.unanswered})
                yield game
        except (ActionError, EpisodeError, SettingError) as error:
            raise self._mismatch(episode, *place, error) from None

    def verify(self) -> None:
        """Simulate every episode again. A different state, reward or success raises `StoredDataError`."""
        game_of(self.problem)  # a file with no episodes has settings to check too
        for episode in self:
            for _ in self._steps(episode):
                pass

    def actions(self, episode: Episode, role: str) -> list[Any]:
        if self.problem.check_role(role) != ARCHITECT:
            return [move.action for move in episode.moves]
        return [signal.action for signal in episode.signals] or [move.message for move in episode.moves]

    def observations(self, episode: Episode, role: str) -> Observation:
        """What `role` saw each time that it acted, then at the end. Each array is [actions + 1, ...]."""
        space = self.problem.observation_space(role)
        seen = []
        for game in self._steps(episode):
            if game.turn in (role, None):
                seen.append(game.observe(role))
        if len(seen) == len(self.actions(episode, role)):
            seen.append(game.observe(role))
        return {key: np.array([each[key] for each in seen], part.dtype) for key, part in space.items()}

    def moments(self, episode: Episode) -> Iterator[Moment]:
        """The start, then the moment after each move or step of a signal, for `problem.world.draw`."""
        return (game.moment() for game in self._steps(episode) if not game.mid_move)


def _difference(move: Move, game: Game, reward: float) -> str | None:
    if digest(game.states) != move.state:
        return OTHER_STATE
    margin = REWARD_TOLERANCE * abs(reward)
    if not reward - margin <= move.reward <= reward + margin:
        return f"the reward is {reward}, and {move.reward} was recorded"
    if game.success != move.success:
        return f"success is {game.success}, and {move.success} was recorded"
    return None


def read_trajectory(path: str | Path, /, **settings: Any) -> Trajectory:
    """Open a recorded file. `settings` give your own code again, such as `task=corner`, to replay it."""
    return Trajectory(Path(path).expanduser(), settings)
