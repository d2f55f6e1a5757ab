"""How ABIG fails: once no message evokes an action, the builder never imitates it, and it does not return."""

import numpy as np

from buildworld import Array, Problem

SHARE_OF_CHANCE = 0.25
DEFINITION = (
    "An action has died out when no message evokes it even a quarter as often as a builder that acts at "
    "random would take it."
)


def threshold(actions: int) -> float:
    return SHARE_OF_CHANCE / actions


def died_out(protocols: Array) -> Array:
    """A mask [..., A] from tables of P(action | message) [..., M, A]. In a table of NaN nothing has."""
    return np.asarray(protocols.max(axis=-2) < threshold(protocols.shape[-1]))


def dead_since(history: Array, action: int) -> int:
    """The first of the tables [T, M, A] from which on an action is dead in all that were measured."""
    alive = np.flatnonzero(history[:, :, action].max(axis=1) >= threshold(history.shape[2]))
    measured = np.flatnonzero(~np.isnan(history[:, 0, 0]))
    return int(measured[measured > alive.max(initial=-1)].min(initial=len(history)))


def action_names(problem: Problem) -> tuple[str, ...]:
    return problem.world.action_names or tuple(f"action {each}" for each in range(problem.no_action()))
