"""A trained explorer at play time, which needs no torch."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from buildworld import Array, BatchAgent, Observation, Problem, Run, UnfitError
from buildworld.maze import ACTION_NAMES

from ...nn.network import Network, sample
from ...runs.recorder import read_weights
from .config import Config

ACTIONS = len(ACTION_NAMES)
ONE_HOT = np.eye(ACTIONS + 1, ACTIONS, dtype=np.float32)
NO_ACTION = ACTIONS


class FrameStack:
    """A stack holds the latest scenes, newest first, each with the action before it."""

    def __init__(self, problem: Problem, count: int) -> None:
        self.scene = math.prod(problem.world.scene_space.shape)
        self.features = count * (self.scene + ACTIONS)

    def pushed(self, stacks: Array, scenes: Array, actions: Array) -> Array:
        older = stacks[:, : -self.scene - ACTIONS]
        return np.concatenate([scenes, ONE_HOT[actions], older], axis=1, dtype=np.float32)

    def first(self, scenes: Array) -> Array:
        return self.pushed(np.zeros((len(scenes), self.features)), scenes, np.full(len(scenes), NO_ACTION))


class Policy(BatchAgent):
    """Samples its actions, as it did in training. It remembers only its frames."""

    def __init__(self, problem: Problem, config: Config, weights: Mapping[str, Array]) -> None:
        self._frames = frames = FrameStack(problem, config.frames)
        self._network = Network.load(weights, features=frames.features, units=config.units, logits=ACTIONS)
        self._last: tuple[Array, Array] | None = None

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        super().reset_batch(seeds)
        self._last = None

    def begin_phase(self, briefing: object = None) -> None:
        self._last = None

    def act_batch(self, observations: Observation) -> Array:
        scenes, frames = np.asarray(observations["scene"]), self._frames
        if scenes.shape[1:] != (frames.scene,):
            raise UnfitError(f"this explorer needs a scene of shape ({frames.scene},): set its own view")
        streams, last = self.streams(len(scenes)), self._last
        stacks = frames.first(scenes) if last is None else frames.pushed(last[0], scenes, last[1])
        actions = sample(self._network, stacks, np.zeros(len(scenes), np.int64), streams)
        self._last = stacks, actions.copy()
        return actions


def load(run: Run, problem: Problem, role: str) -> Policy:
    config = Config(frames=run.config.get("frames", 0), units=run.config.get("units", 0))
    return Policy(problem, config, read_weights(run))
