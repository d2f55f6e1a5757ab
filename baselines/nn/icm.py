"""An Intrinsic Curiosity Module (ICM): a step is worth more the worse its outcome was predicted."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from buildworld import Array

from .optim import Adam, TrainState

EMBEDDING, UNITS, LEARNING_RATE = 16, 64, 2e-3


def _mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, UNITS), nn.ReLU(), nn.Linear(UNITS, outputs))


class ICM:
    """The inverse model shapes a scene's embedding. The forward model predicts it from a *context*.

    That is the scene before, and then what the agent remembers. Turning and going back are predictable from
    it, and a new cell is not.
    """

    def __init__(self, scene: int, context: int, actions: int, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        self._scene, self._one_hot = scene, torch.eye(actions)
        self._encoder = nn.Sequential(_mlp(scene, EMBEDDING), nn.Tanh())
        self._inverse = _mlp(2 * EMBEDDING, actions)
        self._forward = _mlp(context + actions, EMBEDDING)
        models = nn.ModuleDict(
            {"encoder": self._encoder, "inverse": self._inverse, "dynamics": self._forward}
        )
        self._adam = Adam(models.named_parameters())
        self.state = TrainState("curiosity", models=models, adam=self._adam)

    def _errors(self, contexts: Tensor, actions: Tensor, embedding: Tensor) -> Tensor:
        predicted: Tensor = self._forward(torch.cat([contexts, self._one_hot[actions]], 1))
        return (predicted - embedding).square().mean(1)

    def surprise(self, contexts: Array, actions: Array, scenes: Array) -> Array:
        """For each step, from its context and action to its next scene. The mean over the steps is 1."""
        with torch.no_grad():
            embedding = self._encoder(torch.from_numpy(scenes))
            errors = self._errors(torch.from_numpy(contexts), torch.from_numpy(actions), embedding).numpy()
        return np.asarray(errors / (errors.mean() + 1e-12))

    def learn(self, contexts: Array, actions: Array, scenes: Array, batch: int) -> None:
        """One pass over the steps, in a drawn order."""
        steps = [torch.from_numpy(each) for each in (contexts, actions, scenes)]
        for chosen in torch.split(torch.randperm(len(actions)), batch):
            before, taken, after = (each[chosen] for each in steps)
            embeddings = self._encoder(before[:, : self._scene]), self._encoder(after)
            inverse_loss = cross_entropy(self._inverse(torch.cat(embeddings, 1)), taken)
            forward_loss = self._errors(before, taken, embeddings[1].detach()).mean()
            self._adam.step(inverse_loss + forward_loss, LEARNING_RATE)
