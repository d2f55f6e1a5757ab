"""Soft Actor-Critic with a fixed temperature.

A network is a list of weights and biases with a leading axis of copies, so both critics take one product.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, softplus

from buildworld import Array

from ..nn.network import Network
from ..nn.optim import Adam, one_thread
from .agent import LOG_SPREADS, Policy
from .config import Learning
from .replay import Moves
from .stored import CRITICS, starting_weights
from .views import ACTIONS, FEATURES

WIDEST_NOISE = 4
"""In standard deviations, while new critics warm up."""
ANCHOR = 0.1
"""The first weight of a trained actor's drift. Without it the actor runs to the critics' errors."""


def _fresh(
    copies: int, inputs: int, outputs: int, config: Learning, rng: np.random.Generator
) -> list[Tensor]:
    return [
        torch.tensor(
            rng.uniform(-1, 1, (copies, rows, after)) / math.sqrt(before),
            dtype=torch.float32,
            device=config.device,
            requires_grad=True,
        )
        for before, after in pairwise([inputs, config.units, config.units, outputs])
        for rows in (before, 1)
    ]


def _forward(network: list[Tensor], inputs: Tensor) -> Tensor:
    """From [M, inputs] to [copies, M, outputs]."""
    first, bias1, hidden, bias2, output, bias3 = network
    units = torch.baddbmm(bias1, inputs.expand(len(first), -1, -1), first).relu_()
    return torch.baddbmm(bias3, torch.baddbmm(bias2, units, hidden).relu_(), output)


def _gaussians(actor: list[Tensor], features: Tensor) -> tuple[Tensor, Tensor]:
    means, log_spreads = _forward(actor, features).squeeze(0).chunk(2, dim=1)
    return means, log_spreads.clamp(*LOG_SPREADS)


def _values(critics: list[Tensor], features: Tensor, actions: Tensor) -> Tensor:
    return _forward(critics, torch.cat([features, actions], dim=1)).squeeze(2)


class SAC:
    def __init__(self, config: Learning, rng: np.random.Generator) -> None:
        self._config = config
        self._actor = _fresh(1, FEATURES, 2 * ACTIONS, config, rng)
        self._critics = _fresh(2, FEATURES + ACTIONS, 1, config, rng)
        self._frozen = [layer.detach() for layer in self._critics]  # the same memory, with no gradients
        self._actor_waits = -math.inf  # in updates
        if config.start_from is not None:
            self._start_from(starting_weights(config))
        self._targets = [layer.clone() for layer in self._frozen]
        self._first_actor = [layer.detach().clone() for layer in self._actor]
        self._actor_adam, self._critic_adam = Adam(self._actor), Adam(self._critics)

    def _start_from(self, weights: Mapping[str, Array]) -> None:
        first, symbols, bias1, *rest = Policy(self._config.units, weights).network
        critics = [array for name, array in sorted(weights.items()) if name.startswith(CRITICS)]
        self._actor_waits = 0 if critics else self._config.warm_up
        stored = [first, bias1 + symbols[0], *rest, *critics]
        for layer, array in zip(self._actor + self._critics, stored, strict=False):
            layer.detach().copy_(torch.tensor(array))

    def _progress(self) -> float:
        """In warm-ups since the actor began to move. It is infinite for an actor that began untrained."""
        return float(self._critic_adam.state[-1].item() - self._actor_waits) / self._config.warm_up

    def exploration(self, moves: int, episodes: int, rng: np.random.Generator) -> Array:
        """Noise [T, N, 4]. It persists, as a cube is carried only while the fingers stay closed."""
        persistence = self._config.persistence
        noise = rng.standard_normal((moves, episodes, ACTIONS), np.float32)
        for move in range(1, moves):
            noise[move] *= math.sqrt(1 - persistence**2)
            noise[move] += persistence * noise[move - 1]
        if self._progress() < 0:  # a trained actor alone would never show new critics a mistake
            noise *= rng.uniform(1, WIDEST_NOISE, (episodes, 1))
        return noise

    def _drift(self, features: Tensor) -> Tensor:
        """The mean KL divergence of the actor from the one that it began as."""
        means, log_spreads = _gaussians(self._actor, features)
        old_means, old_log_spreads = _gaussians(self._first_actor, features)
        widening, shift = log_spreads - old_log_spreads, (means - old_means) / old_log_spreads.exp()
        return (((2 * widening).exp() + shift**2 - 1) / 2 - widening).sum(dim=1).mean()

    def draw(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The actor's actions [M, 4], and their entropy [M] less a constant, which no gradient sees."""
        means, log_spreads = _gaussians(self._actor, features)
        draws = torch.addcmul(means, log_spreads.exp(), noise)
        log_slopes = 2 * (math.log(2) - draws - softplus(-2 * draws))  # of tanh, without its rounding to 1
        return draws.tanh(), (log_spreads + log_slopes).sum(dim=1)

    def _soft_values(self, critics: list[Tensor], features: Tensor, noise: Tensor) -> Tensor:
        actions, entropy = self.draw(features, noise)
        return torch.minimum(*_values(critics, features, actions)) + self._config.temperature * entropy

    def learn(self, moves: Moves, rate: float, rng: np.random.Generator) -> None:
        """An update for each `config.batch` of the moves."""
        config = self._config
        noises = rng.standard_normal((2, *moves.actions.shape), np.float32)
        columns = (torch.as_tensor(each, device=config.device) for each in (*moves, *noises))
        batches = zip(*(torch.split(column, config.batch) for column in columns), strict=True)
        progress = self._progress()
        actor_rate = rate * min(progress, 1)  # Adam's first steps would jolt a trained actor
        anchor = ANCHOR / (1 + max(progress, 0))
        with one_thread():
            for update, (features, actions, returns, later, discounts, later_noise, noise) in enumerate(
                batches
            ):
                with torch.no_grad():
                    targets = returns + discounts * self._soft_values(self._targets, later, later_noise)
                loss = mse_loss(_values(self._critics, features, actions), targets.expand(2, -1))
                self._critic_adam.descend(loss, rate)
                if update % config.policy_delay == 0:
                    if actor_rate > 0:
                        loss = -self._soft_values(self._frozen, features, noise).mean()
                        if anchor:
                            loss = loss + anchor * self._drift(features)
                        self._actor_adam.descend(loss, actor_rate)
                    for target, critic in zip(self._targets, self._frozen, strict=True):
                        target.lerp_(critic, config.tau)

    def policy(self) -> Policy:
        """The actor as it is now."""
        first, bias1, hidden, bias2, output, bias3 = (each.detach().cpu().numpy()[0] for each in self._actor)
        network = Network(first, np.zeros_like(bias1), bias1[0], hidden, bias2[0], output, bias3[0])
        return Policy(self._config.units, network._asdict())

    def weights(self) -> dict[str, Array]:
        """What a finished run stores."""
        critics = self._frozen if self._config.store_critics else []
        named = {f"{CRITICS}{index}": layer.cpu().numpy().copy() for index, layer in enumerate(critics)}
        return self.policy().network._asdict() | named

    def _state(self) -> dict[str, Tensor]:
        tensors = (
            self._actor + self._critics + self._targets + self._actor_adam.state + self._critic_adam.state
        )
        return {f"sac.{index}": tensor.detach() for index, tensor in enumerate(tensors)}

    def checkpoint(self) -> dict[str, Array]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._state().items()}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        for name, tensor in self._state().items():
            tensor.copy_(torch.tensor(checkpoint[name]))
