"""The environment under test, and ways to play it."""

from dataclasses import dataclass
from typing import Any

from gymnasium.utils.env_checker import data_equivalence

from ..core.problem import Problem
from ..core.registry import problem_of
from ..core.world import ROLES
from ..interfaces.aec import AEC
from ..interfaces.batch import Batch
from ..interfaces.parallel import Parallel

Script = list[dict[str, Any]]


@dataclass(frozen=True)
class Subject:
    id: str
    settings: dict[str, Any]

    def problem(self, **changes: Any) -> Problem:
        return problem_of(self.id, self.settings | changes)

    def parallel(self, render_mode: str | None = None, **changes: Any) -> Parallel:
        return Parallel(self.problem(**changes), render_mode, None)

    def aec(self) -> AEC:
        return AEC(self.problem(), None, None)

    def batch(self, rows: int) -> Batch:
        return Batch(self.problem(), rows)

    def script(self, seed: int) -> Script:
        """Random actions of both agents, for every step of an episode."""
        problem = self.problem()
        spaces = {role: problem.action_space(role) for role in ROLES}
        for at, space in enumerate(spaces.values()):
            space.seed(2 * seed + at)
        steps = problem.horizon * (2 if problem.timing == "turns" else 1)
        return [{role: space.sample() for role, space in spaces.items()} for _ in range(steps)]


def played(env: Parallel, script: Script) -> list[Any]:
    return [(*env.step(actions), env.state()) for actions in script]


def require(condition: Any, complaint: str) -> None:
    """Unlike `assert`, it still checks under `python -O`."""
    if not condition:
        raise AssertionError(complaint)


def same(first: Any, second: Any) -> bool:
    return data_equivalence(first, second, exact=True)
