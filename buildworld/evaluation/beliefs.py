"""Goal inference: whether a builder's belief is highest for the goal of its episode."""

from typing import Any

import numpy as np

from ..agents.adapters import has_batched
from ..core.arrays import Array
from ..core.errors import AgentError
from ..core.games.base import Game
from ..core.problem import Problem
from ..core.rng import agent_seeds, seeded_streams, uniforms
from ..core.world import BUILDER
from ..interfaces.partner import row_of

NOT_ASKED = -1
TIE = 1e-6
"""Beliefs within this share of the highest are tied with it."""


class BeliefError(AgentError):
    """What a builder gave is no belief."""


def offers_belief(builder: Any, problem: Problem) -> bool:
    methods = (getattr(builder, name, None) for name in ("belief", "belief_batch"))
    return problem.world.goals is not None and problem.is_guided(BUILDER) and any(map(callable, methods))


def _asked(builder: Any, game: Game) -> Any:
    seen = game.builder_observation()
    if has_batched(builder, "belief") or not callable(getattr(builder, "belief", None)):
        return builder.belief_batch(seen if game.rows else {key: np.asarray(seen[key])[None] for key in seen})
    return [builder.belief(row_of(seen, row) if game.rows else seen) for row in range(game.rows or 1)]


def inferred(builder: Any, game: Game, seeds: Array) -> Array:
    """1 or 0 for each episode. A tie is settled by a draw, so that a flat belief scores by chance."""
    goals, answer = game.problem.world.goals, _asked(builder, game)
    assert goals is not None
    expected = f"a belief must be {len(goals)} probabilities, one for each goal"
    try:
        beliefs = np.asarray(answer, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise BeliefError(f"{expected}: {error}") from None
    if beliefs.shape != (len(seeds), len(goals)):
        raise BeliefError(f"{expected}, and this has the shape {beliefs.shape[1:]}")
    if not (np.isfinite(beliefs) & (beliefs >= 0)).all():
        raise BeliefError(f"{expected}, and some of these are negative or not finite")
    tied = (beliefs >= beliefs.max(axis=1, keepdims=True) * (1 - TIE)).cumsum(axis=1)
    drawn = uniforms(seeded_streams(agent_seeds(seeds, "ties"))) * tied[:, -1]
    chosen = goals[(tied > drawn[:, None]).argmax(axis=1)].reshape(len(seeds), -1)
    return np.asarray((chosen == game.goal.reshape(len(seeds), -1)).all(axis=1), np.int8)
