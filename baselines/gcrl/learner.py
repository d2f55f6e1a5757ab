"""SAC and its replay buffer, one round at a time. A round's randomness depends only on its number."""

from collections.abc import Mapping

import numpy as np

from buildworld import Array, Batch, Problem, derive_seed

from .config import Config
from .inference import legible
from .replay import Practice, Replay, play
from .sac import SAC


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
        config, policy = self._config, self.sac.policy()
        noise = self.sac.exploration(self._problem.horizon, config.episodes, self._rng("noise", round))
        seeds = self._next_seeds(config.episodes)
        return play(self.batch, seeds, lambda move, scenes, goals: policy.actions(scenes, goals, noise[move]))

    def remember(self, practice: Practice) -> Array:
        """Returns which episodes earned the bonus."""
        earned = np.zeros(len(practice.goals), np.bool_)
        if self._config.bonus:
            earned = legible(self.sac.policy(), *practice, self._problem.settings["match"])
        self.replay.add(practice, self._config.bonus * earned)
        return earned

    def update(self, round: int) -> None:
        config, rng = self._config, self._rng("updates", round)
        rate = config.learning_rate * min(1, 2 * (1 - round / config.rounds))
        self.sac.learn(self.replay.sample(config.updates * config.batch, rng), rate, rng)

    def checkpoint(self) -> dict[str, Array]:
        """Of the buffer it holds only the actions, a tenth of its size: the seeds give back the rest."""
        return self.sac.checkpoint() | self.replay.checkpoint(("actions",))

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        self.sac.restore(checkpoint)
        actions = checkpoint["actions"]
        self.replay.added = checkpoint["added"].item() - len(actions)
        batch, seeds = Batch(self._problem, len(actions)), self._next_seeds(len(actions))
        practice = play(batch, seeds, lambda move, scenes, goals: actions[:, move])
        self.replay.restore({**checkpoint, **practice._asdict()})
