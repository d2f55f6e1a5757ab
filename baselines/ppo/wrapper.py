"""The environment as PPO sees it: flat inputs, and shaped rewards."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from buildworld import Array, Observation

from .agent import Inputs


class ShapedEnv(VecEnvWrapper):
    """Wraps what `make_sb3` gives. With `shaping`, a move also earns that much for each move-to-go fewer.

    The potential is the public model's, read from the architect's own observation. Its differences add up
    to the same for every way of finishing a task.
    """

    def __init__(self, env: Any, shaping: float) -> None:
        self.inputs = Inputs(env.problem, env.role)
        self._model, self._shaping = env.problem.model, shaping
        self.scores: dict[str, float] = {}
        """Of the episodes that ended last, without shaping."""
        super().__init__(env, Box(-np.inf, np.inf, (self.inputs.features + self.inputs.symbols,)))

    def _flat(self, observations: Observation) -> Array:
        features, symbols = self.inputs(observations)
        return np.concatenate([features, symbols[:, None] == np.arange(self.inputs.symbols)], axis=1)

    def _potential(self, observations: Observation) -> Any:
        if not self._shaping:
            return 0.0
        return -self._shaping * self._model.moves_to_go(self._model.from_observation(observations))

    def _begin(self, observations: Any) -> Array:
        self._before, self._earned = self._potential(observations), 0.0
        return self._flat(observations)

    def reset(self) -> Array:
        return self._begin(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        self._earned += float(rewards.mean())
        if not dones.all():  # sub-environments end together
            before, self._before = self._before, self._potential(observations)
            return self._flat(observations), rewards + self._before - before, dones, infos

        last = {key: np.stack([info["terminal_observation"][key] for info in infos]) for key in observations}
        for info, flat in zip(infos, self._flat(last), strict=True):
            info["terminal_observation"] = flat
        rewards = rewards + self._potential(last) - self._before
        success = float(np.mean([info["is_success"] for info in infos]))
        self.scores = {"success": success, "reward": round(self._earned, 4)}
        return self._begin(observations), rewards, dones, infos
