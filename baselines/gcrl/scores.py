"""Success goal by goal. Drawn episodes favour the goals that few starts meet, and here all count the same."""

from collections.abc import Callable

import numpy as np

from buildworld import Array, Batch, Observation, Problem, derive_seed
from buildworld.stacking import GOAL_CLASSES, GOALS, goal_met

STARTS = 200
"""For each goal."""


def endings(
    batch: Batch, act: Callable[[Observation], Array], seed: int, purpose: str
) -> tuple[Array, Array]:
    """For N episodes of each goal: their success [35, N], and the predicates [35, N, 9] at their ends."""
    success, achieved = [], []
    for goal in range(len(GOALS)):
        batch.reset(derive_seed(seed, purpose, goal), {"goal": goal})
        for _ in range(batch.horizon):
            batch.step(act(batch.observe("builder")))
        success.append(batch.success)
        achieved.append(batch.observe("builder")["achieved_goal"])
    return np.array(success), np.array(achieved)


def goal_scores(problem: Problem, act: Callable[[Observation], Array], seed: int) -> dict[str, float]:
    return by_class(*endings(Batch(problem, STARTS), act, seed, "goals"))


def by_class(success: Array, achieved: Array) -> dict[str, float]:
    """The mean over all 35 goals, the same if all nine predicates must match, and the mean of each class."""
    parts = {"over_goals": success, "exact": success & goal_met(achieved, GOALS[:, None], "exact")}
    parts |= {name: success[np.array(GOAL_CLASSES) == name] for name in GOAL_CLASSES}
    return {f"success_{name}": round(float(part.mean()), 4) for name, part in parts.items()}
