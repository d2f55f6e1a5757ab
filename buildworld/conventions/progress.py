"""Which moves are good for a goal: the one judgement behind every command and all feedback."""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import UnfitError
from ..core.jit.compiler import unchecked_rule
from ..core.model import Model
from ..core.problem import Problem


def require_progress(problem: Problem) -> None:
    if problem.world.no_oracle:
        raise UnfitError(f"this convention cannot tell which moves are good: {problem.world.no_oracle}")


@unchecked_rule
def is_good(before: Any, after: Any) -> Any:
    """Whether a move lowered `moves_to_go`, or left it at 0. It takes numbers or arrays."""
    return (after < before) | (after == 0)


def every_step(model: Model, states: Array) -> tuple[Array, Array]:
    """`model.step` for each of N states under each of A actions, as N × A rows."""
    actions = int(model.action_space.n)  # type: ignore[union-attr]
    return model.step(states.repeat(actions, axis=0), np.arange(len(states) * actions) % actions)


def moves_after(model: Model, states: Array) -> Array:
    """The moves to go [N, A] after each action."""
    return model.moves_to_go(every_step(model, states)[0]).reshape(len(states), -1)


def good_actions(model: Model, states: Array) -> Array:
    """A mask [N, A] of the good actions. Where none is, it has those that leave the fewest moves to go."""
    after = moves_after(model, states)
    good = is_good(model.moves_to_go(states)[:, None], after)
    return np.asarray(good | (after == after.min(axis=1, keepdims=True)))
