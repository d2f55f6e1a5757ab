"""The agent in the other seat, which may learn between episodes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..agents.loading import load
from ..core.arrays import Array
from ..core.code import user_traceback
from ..core.errors import BuildWorldError, UserCodeError
from ..core.game import Game
from ..core.problem import Problem
from ..core.streams import agent_seeds
from ..core.world import BUILDER


class Experience(NamedTuple):
    """What a builder has lived through, move by move: no goal, and no reward."""

    scenes: Array
    messages: Array
    actions: Array


class Partner:
    def __init__(self, spec: str, problem: Problem, role: str, arguments: Mapping[str, Any]) -> None:
        self.role = role
        self._agent: Any = load(spec, problem, role, arguments)
        is_fresh = hasattr(self._agent, "imitate") and getattr(self._agent, "origin", None) is None
        self.learns = role == BUILDER and problem.has_channel and is_fresh
        """A builder from a run stays as it was trained: imitating a few episodes would undo that."""
        self._moves: list[tuple[Array, Any, Any]] = []

    @contextmanager
    def _blamed(self, call: str) -> Iterator[None]:
        try:
            yield
        except BuildWorldError:
            raise
        except Exception as error:
            raise UserCodeError(f"the {self.role} failed in {call}:\n{user_traceback(error)}") from error

    def reset(self, episode_seed: int) -> None:
        with self._blamed("reset"):
            self._agent.reset(int(agent_seeds([episode_seed], self.role)[0]))

    def act(self, game: Game) -> Any:
        with self._blamed("act"):
            action = game.check[self.role](self._agent.act(game.observe(self.role)))
        if self.learns:
            seen = game.observe(self.role)
            self._moves.append((seen["scene"], seen["message"], action))
        return action

    def learn(self) -> int:
        """From every move of the sitting so far, as ABIG's builders start afresh each time. Says how many."""
        if self._moves:
            with self._blamed("imitate"):
                self._agent.imitate(Experience(*map(np.array, zip(*self._moves, strict=True))))
        return len(self._moves)
