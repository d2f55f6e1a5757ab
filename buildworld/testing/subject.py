"""The environment under test, and ways to play it."""

from dataclasses import dataclass
from typing import Any

from gymnasium.utils.env_checker import data_equivalence

from ..core.problem import Problem
from ..core.registry import problem_of
from ..core.world import BUILDER
from ..interfaces.batch import Batch
from ..interfaces.gymnasium import Single
from ..interfaces.making import make
from ..interfaces.pettingzoo import AEC

Script = list[dict[str, Any]]


class SoloAsParallel:
    """A single-agent environment as a parallel one, so that the same checks serve both."""

    turn = BUILDER

    def __init__(self, env: Single) -> None:
        self._env, self.problem, self.state_space = env, env.problem, env.state_space
        self.state, self.get_state, self.set_state = env.state, env.get_state, env.set_state
        self.render, self.close = env.render, env.close
        self.observation_space, self.action_space = env.problem.observation_space, env.problem.action_space

    def reset(self, seed: int | None = None) -> tuple[Any, ...]:
        return tuple({BUILDER: part} for part in self._env.reset(seed=seed))

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        return tuple({BUILDER: part} for part in self._env.step(actions[BUILDER]))


@dataclass(frozen=True)
class Subject:
    id: str
    settings: dict[str, Any]

    def problem(self, **changes: Any) -> Problem:
        return problem_of(self.id, self.settings | changes)

    def parallel(self, render_mode: str | None = None, **changes: Any) -> Any:
        env = make(self.id, render_mode=render_mode, **self.settings | changes)
        return SoloAsParallel(env) if env.problem.solo else env

    def aec(self) -> AEC:
        return AEC(self.problem(), None, None)

    def batch(self, rows: int) -> Batch:
        return Batch(self.problem(), rows)

    def script(self, seed: int) -> Script:
        """Random actions of both agents, for every step of an episode."""
        problem = self.problem()
        spaces = {role: problem.action_space(role) for role in problem.roles}
        for at, space in enumerate(spaces.values()):
            space.seed(2 * seed + at)
        return [{role: space.sample() for role, space in spaces.items()} for _ in range(problem.steps)]


def played(env: Any, script: Script) -> list[Any]:
    """The steps of a script, until the episode ends."""
    steps = []
    for actions in script:
        steps.append((*env.step(actions), env.state()))
        if steps[-1][2][BUILDER]:
            break
    return steps


def require(condition: Any, complaint: str) -> None:
    """Unlike `assert`, it still checks under `python -O`."""
    if not condition:
        raise AssertionError(complaint)


def same(first: Any, second: Any) -> bool:
    return data_equivalence(first, second, exact=True)
