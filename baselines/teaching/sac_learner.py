"""Our learners while they learn: SAC with hindsight replay, on their own episodes and on demonstrations."""

from collections.abc import Mapping, Sequence

import numpy as np

from buildworld import Array, Problem
from buildworld.stacking import GOALS

from ..gcrl.config import SACConfig
from ..gcrl.inference import legible, succeeded
from ..gcrl.replay import EpisodeBatch, ReplayBuffer, Transitions
from ..gcrl.sac import SAC
from ..nn.network import under_prefix, with_prefix
from .learners import LISTENERS, Learner
from .participants import Episode
from .pursuit import Pursuit

BONUSES = {"literal": 0.0, "pragmatic": 2.0}


class SACLearner(Learner):
    def __init__(self, kind: str, problem: Problem, config: SACConfig, seed: int) -> None:
        self._sac = SAC(config, np.random.default_rng(seed))
        super().__init__(self._sac.actor.policy(), LISTENERS[kind](), problem.settings["match"])
        self._bonus, self._config, self._horizon = BONUSES[kind], config, problem.horizon
        self._buffers = {name: ReplayBuffer(problem, config, self.policy.view) for name in ("own", "shown")}

    def pursue_batch(self, seeds: Array, practising: bool = False) -> Pursuit:
        if not practising:
            return super().pursue_batch(seeds)
        noise = iter(self._sac.exploration_noise(self._horizon, len(seeds), np.random.default_rng(seeds)))
        return lambda scenes, goals: self.policy.actions(scenes, GOALS[goals], next(noise))

    def _stacked(self, episodes: Sequence[Episode]) -> EpisodeBatch:
        """A short demonstration goes on by keeping still, which an action of 0 does."""
        moves = np.arange(self._horizon + 1)
        scenes = np.array([each.scenes.take(moves, axis=0, mode="clip") for each in episodes])
        actions = np.zeros((len(episodes), self._horizon, episodes[0].actions.shape[1]), np.float32)
        for row, episode in enumerate(episodes):
            actions[row, : len(episode.actions)] = episode.actions
        return EpisodeBatch(scenes, actions, GOALS[[each.goal for each in episodes]])

    def learn(self, episodes: Sequence[Episode]) -> None:
        if shown := [each for each in episodes if each.is_demonstration]:
            # If only its own successes had the bonus, it would learn to act unlike its teacher.
            batch = self._stacked(shown)
            is_met = succeeded(batch.scenes[:, -1], batch.goals, self.match)
            self._buffers["shown"].add(batch, self._bonus * is_met)
        if own := [each for each in episodes if not each.is_demonstration]:
            batch = self._stacked(own)
            earned = legible(self.policy, *batch, self.match) if self._bonus else 0.0
            self._buffers["own"].add(batch, self._bonus * earned)
        self._sac.update(self.sample(), self._config.learning_rate, self._rng)
        self.policy = self._sac.actor.policy()

    def sample(self) -> Transitions:
        """For a round's updates. Once there are demonstrations, every other transition is from one."""
        count, buffers = self._config.updates * self._config.batch, list(filter(len, self._buffers.values()))
        parts = [buffer.sample(-(-count // len(buffers)), self._rng) for buffer in buffers]
        columns = (np.stack(column, axis=1) for column in zip(*parts, strict=True))
        return Transitions(*(column.reshape(-1, *column.shape[2:])[:count] for column in columns))

    def weights(self) -> dict[str, Array]:
        return self._sac.weights() | {"habits": self.listener.habits}

    def checkpoint(self) -> dict[str, Array]:
        """With whole episodes: no seed of the learner's gives back a teacher's."""
        arrays = self._sac.state.checkpoint() | {"habits": self.listener.habits}
        for name, buffer in self._buffers.items():
            arrays |= with_prefix(name, buffer.checkpoint())
        return arrays

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        self._sac.state.restore(checkpoint)
        self.policy = self._sac.actor.policy()
        self.load_habits(checkpoint)
        for name, buffer in self._buffers.items():
            buffer.restore(under_prefix(name, checkpoint))
