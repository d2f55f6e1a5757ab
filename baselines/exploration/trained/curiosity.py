"""The maze as Stable-Baselines3 sees it: stacked frames, and a curiosity bonus."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from buildworld import Array

from ...nn.icm import ICM
from .agent import FrameStack


class CuriousEnv(VecEnvWrapper):
    """Wraps what `make_sb3` gives. A step also earns `bonus` times its surprise."""

    def __init__(self, env: Any, frames: FrameStack, icm: ICM, bonus: float) -> None:
        self._frames, self._icm, self._bonus = frames, icm, bonus
        super().__init__(env, Box(0, 1, (frames.features,)))

    @property
    def scores(self) -> dict[str, float]:
        """Since the reset: success in each sub-environment's first episode, and the episodes begun."""
        return {"success": float(self._found.mean()), "episodes": self._episodes}

    def reset(self) -> Array:
        observations: Any = self.venv.reset()
        self._found, self._ended = np.zeros((2, self.num_envs), np.bool_)
        self._episodes = self.num_envs
        self._steps: list[tuple[Array, Array, Array]] = []
        self._stacks = self._frames.first(observations["scene"])
        return self._stacks

    def step_async(self, actions: Array) -> None:
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        scenes, ended = observations["scene"].copy(), np.flatnonzero(dones)
        for at in ended:
            scenes[at] = infos[at]["terminal_observation"]["scene"]
            self._found[at] |= infos[at]["is_success"] and not self._ended[at]
        self._ended |= dones
        self._episodes += len(ended)
        if self._bonus:
            self._steps.append((self._stacks, self._actions, scenes))
            rewards = rewards + self._bonus * self._icm.surprise(*self._steps[-1])
        self._stacks = self._frames.pushed(self._stacks, scenes, self._actions)
        for at in ended:
            infos[at]["terminal_observation"] = self._stacks[at].copy()
        self._stacks[ended] = self._frames.first(observations["scene"][ended])
        return self._stacks, rewards, dones, infos

    def train_icm(self, batch: int) -> None:
        """With the steps since the reset."""
        if self._steps:
            stacks, actions, scenes = map(np.concatenate, zip(*self._steps, strict=True))
            self._icm.learn(stacks, actions, scenes, batch)
