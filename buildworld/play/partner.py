"""The agent in the other seat, which may learn between episodes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..agents.learning import SelfImitating, learning
from ..agents.loading import load
from ..core.code import user_traceback
from ..core.errors import BuildWorldError, UserCodeError
from ..core.games.base import Game
from ..core.problem import Problem
from ..core.rng import agent_seeds


class Partner:
    def __init__(self, spec: str, problem: Problem, role: str, arguments: Mapping[str, Any]) -> None:
        self.role = role
        self._agent: Any = learning(load(spec, problem, role, arguments), problem, role)
        self.learns = isinstance(self._agent, SelfImitating)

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
            return game.check[self.role](self._agent.act(game.observe(self.role)))

    def learn(self) -> int:
        """Says from how many moves."""
        with self._blamed("imitate"):
            return int(self._agent.learn())
