"""An Intrinsic Curiosity Module (ICM): a step is worth more the worse its outcome was predicted."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from buildworld import Array

from ...nn.optim import Adam
from .agent import ACTIONS, Frames

CODE, UNITS, RATE = 16, 64, 2e-3


def _layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, UNITS), nn.ReLU(), nn.Linear(UNITS, outputs))


class Curiosity:
    """The inverse model shapes a code for scenes. The forward model predicts it from the walker's frames.

    Turning and going back are predictable from those frames, and a cell that they do not show is not.
    """

    def __init__(self, frames: Frames, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        self._scene = frames.scene
        self._code = nn.Sequential(_layers(frames.scene, CODE), nn.Tanh())
        self._inverse, self._forward = _layers(2 * CODE, ACTIONS), _layers(frames.features + ACTIONS, CODE)
        weights = list(nn.ModuleList([self._code, self._inverse, self._forward]).parameters())
        self._adam = Adam(weights)
        self._tensors = [*(each.detach() for each in weights), *self._adam.state]

    def _errors(self, memory: Tensor, actions: Tensor, code: Tensor) -> Tensor:
        predicted: Tensor = self._forward(torch.cat([memory, torch.eye(ACTIONS)[actions]], 1))
        return (predicted - code).square().mean(1)

    def surprise(self, memory: Array, actions: Array, scenes: Array) -> Array:
        """For each row, from its frames and action to its next scene. The mean over the rows is 1."""
        with torch.no_grad():
            code = self._code(torch.from_numpy(scenes))
            errors = self._errors(torch.from_numpy(memory), torch.from_numpy(actions), code).numpy()
        return np.asarray(errors / (errors.mean() + 1e-12))

    def learn(self, memory: Array, actions: Array, scenes: Array, batch: int) -> None:
        """One pass over the steps, in a drawn order."""
        steps = [torch.from_numpy(each) for each in (memory, actions, scenes)]
        for chosen in torch.split(torch.randperm(len(actions)), batch):
            before, taken, after = (each[chosen] for each in steps)
            codes = self._code(before[:, : self._scene]), self._code(after)
            inverse = cross_entropy(self._inverse(torch.cat(codes, 1)), taken)
            self._adam.descend(inverse + self._errors(before, taken, codes[1].detach()).mean(), RATE)

    def checkpoint(self) -> dict[str, Array]:
        return {f"curiosity.{index}": tensor.numpy() for index, tensor in enumerate(self._tensors)}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        for index, tensor in enumerate(self._tensors if checkpoint else ()):
            tensor.copy_(torch.tensor(checkpoint[f"curiosity.{index}"]))
