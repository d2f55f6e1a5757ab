"""SAC and its replay buffer, one round at a time. A round's randomness depends only on its number."""

import math
from collections.abc import Mapping

import numpy as np

from buildworld import Array, Batch, Problem, derive_seed

from .config import Config
from .replay import Practice, Replay, play
from .sac import SAC
from .views import ACTIONS


class Learner:
    def __init__(self, problem: Problem, config: Config, seed: int) -> None:
        self._problem, self._config, self._seed = problem, config, seed
        self.batch = Batch(problem, config.episodes)
        self.replay = Replay(problem, config)
        self.sac = SAC(config, self._rng("weights"))

    def _rng(self, *purpose: str | int) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self._seed, *purpose))

    def _next_seeds(self, episodes: int) -> Array:
        return derive_seed(self._seed, "practice") + self.replay.added + np.arange(episodes)

    def explore(self, round: int) -> Practice:
        """New episodes. The noise persists, as a cube is carried only while the fingers stay closed."""
        config, policy = self._config, self.sac.policy()
        shape = (self._problem.horizon, config.episodes, ACTIONS)
        noise = self._rng("noise", round).standard_normal(shape, np.float32)
        for move in range(1, len(noise)):
            noise[move] *= math.sqrt(1 - config.persistence**2)
            noise[move] += config.persistence * noise[move - 1]
        seeds = self._next_seeds(config.episodes)
        return play(self.batch, seeds, lambda move, scenes, goals: policy.actions(scenes, goals, noise[move]))

    def update(self, round: int) -> None:
        config, rng = self._config, self._rng("updates", round)
        rate = config.rate * min(1, 2 * (1 - round / config.rounds))
        self.sac.learn(self.replay.sample(config.updates * config.batch, rng), rate, rng)

    def checkpoint(self) -> dict[str, Array]:
        """Of the buffer it holds only the actions, a tenth of its size: the seeds give back the rest."""
        return self.sac.checkpoint() | {
            "actions": self.replay.actions(),
            "added": np.array(self.replay.added),
        }

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        self.sac.restore(checkpoint)
        actions = checkpoint["actions"]
        self.replay.added = checkpoint["added"].item() - len(actions)
        batch, seeds = Batch(self._problem, len(actions)), self._next_seeds(len(actions))
        self.replay.add(play(batch, seeds, lambda move, scenes, goals: actions[:, move]))
