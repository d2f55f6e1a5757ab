"""The rules without the goal, for a builder that reasons about what its architect wants."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.checks import check_memory, whole_number
from ..core.errors import SettingError, UnfitError
from ..core.games.engine import Engine
from ..core.model import Model
from ..core.problem import Problem
from ..core.rng import derive_seed, seeded_streams

SAMPLE, SAMPLE_BYTES = 2**16, 2**26
"""The draws behind `goal_counts`, or as many as fit."""


class Rulebook:
    """What a constructor gets as `rules`. It is made from the settings alone, and knows of no episode."""

    def __init__(self, problem: Problem) -> None:
        if not self.fits(problem):
            raise UnfitError(f"there are no `rules` in {problem.id}, whose builder sees only a part of it")
        self._problem = problem

    @staticmethod
    def fits(problem: Problem) -> bool:
        return problem.world.architect_scene_space is None and not problem.hides_goal

    def __deepcopy__(self, memo: Any) -> "Rulebook":
        return self

    @property
    def model(self) -> Model:
        return self._problem.model

    def states(self, scenes: Array, goals: Array) -> Array:
        """The model's states for the builder's scenes under supposed goals. Either may be a single one."""
        world, scenes, goals = self._problem.world, np.asarray(scenes), np.asarray(goals)
        if scenes.shape == world.scene_space.shape and goals.shape != world.goal_space.shape:
            scenes = np.broadcast_to(scenes, (*goals.shape[:1], *scenes.shape))
        elif goals.shape == world.goal_space.shape and scenes.shape != world.scene_space.shape:
            goals = np.broadcast_to(goals, (*scenes.shape[:1], *goals.shape))
        if goals.shape[-len(world.goal_space.shape) :] != world.goal_space.shape:
            raise SettingError(f"a goal has the shape {world.goal_space.shape}: take some from draw_goals")
        return self.model.from_observation({"scene": scenes, "goal": goals})

    def draw_goals(self, count: int, seed: int) -> Array:
        """The goals of `count` new starts. No seed gives those of an environment with that seed."""
        problem, count = self._problem, whole_number("count", count, 1, 2**31)
        check_memory(f"{count} goals", count * problem.row_bytes, "draw fewer")
        world = problem.world if problem.world.simulator is None else problem.world.simulator.planned_as
        streams = seeded_streams(derive_seed(seed, "supposed goals") + np.arange(count))
        return Engine(world, 1).draw(streams, world.setup({})).goal

    def goal_counts(self) -> tuple[Array, Array]:
        """The distinct goals of a large fixed sample, in the order of their first draws, and their counts."""
        goals, counts = _goal_counts(self._problem)
        return goals.copy(), counts.copy()


@lru_cache(maxsize=32)
def _goal_counts(problem: Problem) -> tuple[Array, Array]:
    goals = Rulebook(problem).draw_goals(max(1, min(SAMPLE, SAMPLE_BYTES // problem.row_bytes)), 0)
    as_bytes = goals.reshape(len(goals), -1).view(f"V{goals[0].nbytes}")
    _, firsts, counts = np.unique(as_bytes, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    return goals[firsts[order]], counts[order]
