"""SAC's networks, in torch."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from buildworld import Array

from ..nn.network import Network
from .agent import LOG_STD_MAX, LOG_STD_MIN, Policy
from .views import ACTIONS, FEATURES


class Ensemble(nn.Module):
    """Copies of an MLP with two hidden layers, along a first axis, so that a layer is one product for all."""

    def __init__(self, copies: int, inputs: int, units: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__()

        def layer(fan_in: int, fan_out: int) -> tuple[nn.Parameter, ...]:
            drawn = (rng.uniform(-1, 1, (copies, rows, fan_out)) / math.sqrt(fan_in) for rows in (fan_in, 1))
            return tuple(nn.Parameter(torch.tensor(each, dtype=torch.float32)) for each in drawn)

        self.weight1, self.bias1 = layer(inputs, units)
        self.weight2, self.bias2 = layer(units, units)
        self.weight3, self.bias3 = layer(units, outputs)

    def outputs(self, inputs: Tensor) -> Tensor:
        """From [M, inputs] to [copies, M, outputs]."""
        hidden = torch.baddbmm(self.bias1, inputs.expand(len(self.bias1), -1, -1), self.weight1).relu_()
        hidden = torch.baddbmm(self.bias2, hidden, self.weight2).relu_()
        return torch.baddbmm(self.bias3, hidden, self.weight3)

    def arrays(self) -> list[Array]:
        return [layer.detach().cpu().numpy().copy() for layer in self.parameters()]

    def load_arrays(self, arrays: Iterable[Array]) -> None:
        for layer, array in zip(self.parameters(), arrays, strict=True):
            layer.detach().copy_(torch.tensor(array))


class Critics(Ensemble):
    """Two Q-functions."""

    def __init__(self, units: int, rng: np.random.Generator) -> None:
        super().__init__(2, FEATURES + ACTIONS, units, 1, rng)

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        """[2, M]"""
        return self.outputs(torch.cat([features, actions], dim=1)).squeeze(2)


class Actor(Ensemble):
    """A Gaussian policy, squashed by tanh."""

    def __init__(self, units: int, rng: np.random.Generator) -> None:
        super().__init__(1, FEATURES, units, 2 * ACTIONS, rng)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.outputs(features).squeeze(0).chunk(2, dim=1)
        return mean, log_std.clamp(LOG_STD_MIN, LOG_STD_MAX)

    def sample(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Reparameterised actions [M, 4], and their entropy [M] less a constant, which no gradient sees."""
        mean, log_std = self(features)
        draws = torch.addcmul(mean, log_std.exp(), noise)
        log_jacobian = 2 * (math.log(2) - draws - softplus(-2 * draws))  # of tanh, without its rounding to 1
        return draws.tanh(), (log_std + log_jacobian).sum(dim=1)

    def kl_to(self, other: "Actor", features: Tensor) -> Tensor:
        (mean, log_std), (other_mean, other_log_std) = self(features), other(features)
        log_ratio, shift = log_std - other_log_std, (mean - other_mean) / other_log_std.exp()
        divergences: Tensor = ((2 * log_ratio).exp() + shift**2 - 1) / 2 - log_ratio
        return divergences.sum(dim=1).mean()

    def policy(self) -> Policy:
        """A compiled copy, which plays."""
        first, bias1, hidden, bias2, output, bias3 = (layer[0] for layer in self.arrays())
        network = Network(first, np.zeros_like(bias1), bias1[0], hidden, bias2[0], output, bias3[0])
        return Policy(len(hidden), network._asdict())

    def load_policy(self, policy: Policy) -> None:
        first, symbols, bias1, *rest = policy.network
        self.load_arrays([first, bias1 + symbols[0], *rest])
