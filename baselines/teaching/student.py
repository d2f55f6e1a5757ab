"""Our learners while they learn: SAC with hindsight replay, on their own episodes and on demonstrations."""

from collections.abc import Mapping, Sequence

import numpy as np

from buildworld import Array, Problem
from buildworld.stacking import GOALS

from ..gcrl.config import Learning
from ..gcrl.inference import legible, succeeded
from ..gcrl.replay import Moves, Practice, Replay
from ..gcrl.sac import SAC
from .learners import LISTENERS, Learner
from .pursuit import Pursuit
from .signals import Episode

BONUSES = {"literal": 0.0, "pragmatic": 2.0}


class Student(Learner):
    def __init__(self, kind: str, problem: Problem, config: Learning, seed: int) -> None:
        self._sac = SAC(config, np.random.default_rng(seed))
        super().__init__(self._sac.policy(), LISTENERS[kind](), problem.settings["match"])
        self._bonus, self._config, self._horizon = BONUSES[kind], config, problem.horizon
        self._replays = {"own": Replay(problem, config), "shown": Replay(problem, config)}

    def pursue_batch(self, seeds: Array, practising: bool = False) -> Pursuit:
        if not practising:
            return super().pursue_batch(seeds)
        noise = iter(self._sac.exploration(self._horizon, len(seeds), np.random.default_rng(seeds)))
        return lambda scenes, goals: self.policy.actions(scenes, GOALS[goals], next(noise))

    def _stacked(self, episodes: Sequence[Episode]) -> Practice:
        """A short demonstration goes on by keeping still, which an action of 0 does."""
        moves = np.arange(self._horizon + 1)
        scenes = np.array([each.scenes.take(moves, axis=0, mode="clip") for each in episodes])
        actions = np.zeros((len(episodes), self._horizon, episodes[0].actions.shape[1]), np.float32)
        for row, episode in enumerate(episodes):
            actions[row, : len(episode.actions)] = episode.actions
        return Practice(scenes, actions, GOALS[[each.goal for each in episodes]])

    def learn(self, episodes: Sequence[Episode]) -> None:
        if shown := [each for each in episodes if each.is_demonstration]:
            # If only its own successes had the bonus, it would learn to act unlike its teacher.
            practice = self._stacked(shown)
            is_met = succeeded(practice.scenes[:, -1], practice.goals, self.match)
            self._replays["shown"].add(practice, self._bonus * is_met)
        if own := [each for each in episodes if not each.is_demonstration]:
            practice = self._stacked(own)
            earned = legible(self.policy, *practice, self.match) if self._bonus else 0.0
            self._replays["own"].add(practice, self._bonus * earned)
        self._sac.learn(self.sample(), self._config.learning_rate, self._rng)
        self.policy = self._sac.policy()

    def sample(self) -> Moves:
        """The moves of a round's updates. Once there are demonstrations, every other move is from one."""
        count, replays = self._config.updates * self._config.batch, list(filter(len, self._replays.values()))
        parts = [replay.sample(-(-count // len(replays)), self._rng) for replay in replays]
        columns = (np.stack(column, axis=1) for column in zip(*parts, strict=True))
        return Moves(*(column.reshape(-1, *column.shape[2:])[:count] for column in columns))

    def weights(self) -> dict[str, Array]:
        return self._sac.weights() | {"habits": self.listener.habits}

    def checkpoint(self) -> dict[str, Array]:
        """With whole episodes: no seed of the learner's gives back a teacher's."""
        return (
            self._sac.checkpoint()
            | {"habits": self.listener.habits}
            | {
                f"{name}.{part}": array
                for name, replay in self._replays.items()
                for part, array in replay.checkpoint().items()
            }
        )

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        self._sac.restore(checkpoint)
        self.policy = self._sac.policy()
        self.load_habits(checkpoint)
        for name, replay in self._replays.items():
            replay.restore({key.removeprefix(f"{name}."): array for key, array in checkpoint.items()})
