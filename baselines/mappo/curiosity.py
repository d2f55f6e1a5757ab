"""A curiosity bonus for the moves of a rollout."""

import numpy as np
import torch

from buildworld import Array

from ..nn.icm import ICM
from ..nn.optim import one_thread
from .agent import Policy
from .rollout import RolloutBuffer

MINIBATCH = 1024


class Curiosity:
    """The ICM predicts the next scene from this one, the actor's memory and its action."""

    def __init__(self, policy: Policy, seed: int) -> None:
        actor, encoder = policy.actor, policy.encoder
        self._scene = encoder.picture_width or encoder.width - encoder.extra
        with torch.random.fork_rng(devices=[]):
            self._icm = ICM(self._scene, self._scene + actor.memory_units, actor.distribution.width, seed)
        self.state = self._icm.state

    def reward_and_learn(self, buffer: RolloutBuffer, seed: int) -> Array:
        """[T, N], with a mean of 1 over the moves whose next scene the rollout holds, and 0 elsewhere."""
        steps, rewards = buffer.steps["builder"], np.zeros_like(buffer.rewards)
        scenes = steps.features.pictures if steps.features.pictures.size else steps.features.vectors
        scenes = scenes[..., : self._scene]
        ticks, rows = np.nonzero(~buffer.episode_ends[:-1])
        if len(ticks):
            contexts = np.concatenate([scenes[ticks, rows], steps.memory[ticks + 1, rows]], axis=1)
            moves = contexts, steps.actions[ticks, rows, 0], scenes[ticks + 1, rows]
            with torch.random.fork_rng(devices=[]), one_thread():
                torch.default_generator.manual_seed(seed)
                rewards[ticks, rows] = self._icm.surprise(*moves)
                self._icm.learn(*moves, MINIBATCH)
        return rewards
