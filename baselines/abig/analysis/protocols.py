"""How a builder's protocol, P(action | message), changes over a run, and which actions die out of it.

That is how ABIG fails: once no message evokes an action, the builder never imitates it again.
"""

import sys
from typing import Any

import numpy as np
from tqdm import tqdm

from buildworld import Array, Problem, Run

from ...runs.recorder import Recorder, read_weights
from .measures import UncopyableError, measure, sample_scenes

PROTOCOLS = "protocols"
"""Their name among a run's weights."""
SHARE_OF_CHANCE = 0.25
DEFINITION = (
    "An action has died out when no message evokes it even a quarter as often as a builder that acts at "
    "random would take it."
)


class History:
    """The builder's measures in each iteration, always on the same scenes. It resumes with the recorder."""

    def __init__(self, problem: Problem, seed: int, recorder: Recorder) -> None:
        self._problem, self._seed, self._warns = problem, seed, recorder.progress
        self._scenes = sample_scenes(problem, seed)
        self._unknown = np.full((problem.messages, int(problem.no_action())), np.nan, np.float32)
        done, stored = len(recorder.metrics), recorder.checkpoint.get(PROTOCOLS)
        self._protocols = np.tile(self._unknown, (done, 1, 1)) if stored is None else stored[:done]

    def add(self, builder: Any) -> dict[str, float]:
        try:
            bits, protocol = measure(builder, self._problem, self._scenes, self._seed)
        except UncopyableError as error:
            if self._warns:
                tqdm.write(str(error), sys.stderr)
            bits, protocol, self._warns = {}, self._unknown, False
        self._protocols = np.concatenate([self._protocols, protocol[None]])
        return {name: round(value, 5) + 0.0 for name, value in bits.items()}

    def arrays(self) -> dict[str, Array]:
        return {PROTOCOLS: self._protocols}


def read_protocols(run: Run) -> Array | None:
    """P(action | message) [iterations + 1, M, A] of the builder after 0, 1, ... guiding frames.

    A protocol that was not measured is NaN, and a run that stored none gives None.
    """
    return read_weights(run).get(PROTOCOLS)


def threshold(actions: int) -> float:
    return SHARE_OF_CHANCE / actions


def died_out(protocols: Array) -> Array:
    """A mask [..., A] from protocols [..., M, A]. In one that was not measured, nothing has."""
    return np.asarray(protocols.max(axis=-2) < threshold(protocols.shape[-1]))


def dead_since(history: Array, action: int) -> int:
    """The first of the protocols [T, M, A] from which on an action is dead in all that were measured."""
    alive = np.flatnonzero(history[:, :, action].max(axis=1) >= threshold(history.shape[2]))
    measured = np.flatnonzero(~np.isnan(history[:, 0, 0]))
    return int(measured[measured > alive.max(initial=-1)].min(initial=len(history)))


def action_names(problem: Problem) -> tuple[str, ...]:
    return problem.world.action_names or tuple(f"action {each}" for each in range(problem.no_action()))
