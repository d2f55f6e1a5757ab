"""An Intrinsic Curiosity Module (ICM): a step is worth more the worse its outcome was predicted."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from buildworld import Array

from ...nn.optim import Adam, TrainState
from .agent import ACTIONS, FrameStack

EMBEDDING, UNITS, LEARNING_RATE = 16, 64, 2e-3


def _mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, UNITS), nn.ReLU(), nn.Linear(UNITS, outputs))


class ICM:
    """The inverse model shapes a scene's embedding. The forward model predicts it from the stacked frames.

    Turning and going back are predictable from those frames, and a cell that they do not show is not.
    """

    def __init__(self, frames: FrameStack, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        self._scene = frames.scene
        self._encoder = nn.Sequential(_mlp(frames.scene, EMBEDDING), nn.Tanh())
        self._inverse = _mlp(2 * EMBEDDING, ACTIONS)
        self._forward = _mlp(frames.features + ACTIONS, EMBEDDING)
        models = nn.ModuleDict(
            {"encoder": self._encoder, "inverse": self._inverse, "dynamics": self._forward}
        )
        self._adam = Adam(models.named_parameters())
        self.state = TrainState("curiosity", models=models, adam=self._adam)

    def _errors(self, stacks: Tensor, actions: Tensor, embedding: Tensor) -> Tensor:
        predicted: Tensor = self._forward(torch.cat([stacks, torch.eye(ACTIONS)[actions]], 1))
        return (predicted - embedding).square().mean(1)

    def surprise(self, stacks: Array, actions: Array, scenes: Array) -> Array:
        """For each step, from its frames and action to its next scene. The mean over the steps is 1."""
        with torch.no_grad():
            embedding = self._encoder(torch.from_numpy(scenes))
            errors = self._errors(torch.from_numpy(stacks), torch.from_numpy(actions), embedding).numpy()
        return np.asarray(errors / (errors.mean() + 1e-12))

    def learn(self, stacks: Array, actions: Array, scenes: Array, batch: int) -> None:
        """One pass over the steps, in a drawn order."""
        steps = [torch.from_numpy(each) for each in (stacks, actions, scenes)]
        for chosen in torch.split(torch.randperm(len(actions)), batch):
            before, taken, after = (each[chosen] for each in steps)
            embeddings = self._encoder(before[:, : self._scene]), self._encoder(after)
            inverse_loss = cross_entropy(self._inverse(torch.cat(embeddings, 1)), taken)
            forward_loss = self._errors(before, taken, embeddings[1].detach()).mean()
            self._adam.step(inverse_loss + forward_loss, LEARNING_RATE)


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
