"""The maze as PPO is fed it: a few frames, and rewards with the bonus added."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from buildworld import Array

from .agent import Frames
from .curiosity import Curiosity


class Feed(VecEnvWrapper):
    """Wraps what `make_sb3` gives. A step also earns `bonus` times its surprise."""

    def __init__(self, env: Any, frames: Frames, curiosity: Curiosity, bonus: float) -> None:
        self._frames, self._curiosity, self._bonus = frames, curiosity, bonus
        super().__init__(env, Box(0, 1, (frames.features,)))

    @property
    def scores(self) -> dict[str, float]:
        """Since the reset: the share of rows that found their first gummy, and the episodes begun."""
        return {"success": float(self._found.mean()), "episodes": self._episodes}

    def reset(self) -> Array:
        observations: Any = self.venv.reset()
        self._found, self._ended = np.zeros((2, self.num_envs), np.bool_)
        self._episodes = self.num_envs
        self._steps: list[tuple[Array, Array, Array]] = []
        self._memory = self._frames.first(observations["scene"])
        return self._memory

    def step_async(self, actions: Array) -> None:
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        scenes, ended = observations["scene"].copy(), np.flatnonzero(dones)
        for row in ended:
            scenes[row] = infos[row]["terminal_observation"]["scene"]
            self._found[row] |= infos[row]["is_success"] and not self._ended[row]
        self._ended |= dones
        self._episodes += len(ended)
        if self._bonus:
            self._steps.append((self._memory, self._actions, scenes))
            rewards = rewards + self._bonus * self._curiosity.surprise(*self._steps[-1])
        self._memory = self._frames.pushed(self._memory, scenes, self._actions)
        for row in ended:
            infos[row]["terminal_observation"] = self._memory[row].copy()
        self._memory[ended] = self._frames.first(observations["scene"][ended])
        return self._memory, rewards, dones, infos

    def teach_curiosity(self, batch: int) -> None:
        """With the steps since the reset."""
        if self._steps:
            memory, actions, scenes = map(np.concatenate, zip(*self._steps, strict=True))
            self._curiosity.learn(memory, actions, scenes, batch)
