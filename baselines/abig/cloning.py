"""Behavioural cloning: how the architect models the builder, and how the builder imitates itself."""

import math

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ..descent import Adam, one_thread
from ..network import Network
from .config import Config
from .frames import Experience


def _logits(layers: list[torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    first, bias1, hidden, bias2, output, bias3 = layers
    units = torch.addmm(bias1, inputs, first).relu_()
    return torch.addmm(bias3, torch.addmm(bias2, units, hidden).relu_(), output)


def clone(
    fresh: Network, data: Experience, config: Config, rate: float, epochs: int, rng: np.random.Generator
) -> Network:
    """Train a network to predict each action from its scene and message."""
    device = torch.device(config.device)
    scenes = data.scenes.reshape(len(data.scenes), -1)
    features = np.zeros((len(scenes), scenes.shape[1] + len(fresh.symbols)), np.float32)
    features[:, : scenes.shape[1]] = scenes
    features[np.arange(len(scenes)), scenes.shape[1] + data.messages] = 1
    inputs, actions = torch.as_tensor(features, device=device), torch.as_tensor(data.actions, device=device)
    parts = [np.concatenate([fresh.features, fresh.symbols]), *fresh[2:]]
    layers = [torch.tensor(part, device=device, requires_grad=True) for part in parts]
    adam = Adam(layers)

    held_out, kept = np.split(rng.permutation(len(scenes)), [int(config.held_out * len(scenes))])
    best, lowest, waited = layers, math.inf, 0
    with one_thread():
        for _ in range(epochs):
            order = torch.as_tensor(rng.permutation(kept), device=device)
            batches = (torch.split(column[order], config.batch) for column in (inputs, actions))
            for seen, taken in zip(*batches, strict=True):
                adam.descend(cross_entropy(_logits(layers, seen), taken), rate)
            if len(held_out):
                with torch.no_grad():
                    loss = cross_entropy(_logits(layers, inputs[held_out]), actions[held_out]).item()
                waited += 1
                if loss < lowest:
                    best, lowest, waited = [layer.detach().clone() for layer in layers], loss, 0
                if waited >= config.patience:
                    break
    first, *rest = (layer.detach().cpu().numpy() for layer in best)
    return Network(*np.split(first, [scenes.shape[1]]), *rest)
