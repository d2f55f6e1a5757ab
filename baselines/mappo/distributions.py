"""From a network's outputs to actions, and from the loss's gradients back to those outputs."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from buildworld import Array, Stream, kernel, unchecked_rule
from buildworld.extend import borrowed

from ..nn.network import draw
from .config import Config
from .features import sizes_of

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
BOUNDS_LOSS = 0.2
LOG_STD_OFFSET, LOG_STD_BOUNDS = -0.75, (-5.0, 1.0)
"""A fresh network's noise is about half the way from the middle of the action space to its edge."""


@unchecked_rule
def _softmax(logits: Array, probs: Array) -> None:
    """Also turns the logits into log-probabilities. None is so small that it turns denormal and slow."""
    top, total = logits[0], np.float32(0)
    for logit in logits:
        top = max(top, logit)
    for at in range(len(logits)):
        logits[at] = max(logits[at] - top, np.float32(-40))
        probs[at] = np.exp(logits[at])
        total += probs[at]
    log_total, share = np.log(total), np.float32(1) / total
    for at in range(len(logits)):
        logits[at] -= log_total
        probs[at] *= share


@kernel("distributions")
def _categorical(logits: Array, bounds: Array, probs: Array, actions: Array, streams: Array) -> Array:
    """The log-probability of each row's `actions` [N, G], which are drawn first if there are `streams`."""
    logits, bounds, probs, actions, streams = borrowed((logits, bounds, probs, actions, streams))
    log_probs = np.zeros(len(logits), np.float32)
    for row in range(len(logits)):
        for group in range(len(bounds) - 1):
            first, last = bounds[group], bounds[group + 1]
            _softmax(logits[row, first:last], probs[row, first:last])
            if len(streams):
                actions[row, group] = draw(probs[row, first:last], Stream(streams, row))
            log_probs[row] += logits[row, first + actions[row, group]]
    return log_probs


@kernel("distributions")
def _categorical_backward(
    log_probs: Array, bounds: Array, probs: Array, actions: Array, weights: Array, marginal_grads: Array
) -> None:
    """Turns `log_probs` into the logits' gradients. `weights` [N, 4] are the loss's gradients for a row's
    log-probability, its entropy, its share in the mean policy, and its mean negative log-probability."""
    log_probs, bounds, probs, actions, weights = borrowed((log_probs, bounds, probs, actions, weights))
    for row in range(len(log_probs)):
        chosen, entropy, share, barrier = weights[row, 0], weights[row, 1], weights[row, 2], weights[row, 3]
        for group in range(len(bounds) - 1):
            grads, own = log_probs[row, bounds[group] : bounds[group + 1]], probs[row, bounds[group] :]
            marginal, expected = marginal_grads[bounds[group] :], chosen - barrier
            for at in range(len(grads)):
                grads[at] = share * marginal[at] - entropy * grads[at]
                expected += own[at] * grads[at]
            for at in range(len(grads)):
                grads[at] = own[at] * (grads[at] - expected) - barrier / np.float32(len(grads))
            grads[actions[row, group]] += chosen


class Categorical:
    """One choice, or one for each token of an instruction. Actions are [N, G]."""

    def __init__(self, space: Any) -> None:
        sizes = sizes_of(space)
        self._bounds, self._shape = np.concatenate([[0], np.cumsum(sizes)]), space.shape
        self.actions = np.zeros(len(sizes), np.int64)
        """One row's."""
        self.width = self.action_width = int(sizes.sum())
        """Of the network's outputs, and of an action as its inputs."""

    def sample(self, outputs: Array, streams: Array, actions: Array) -> Array:
        """Draws into `actions`, and returns their log-probabilities."""
        self._outputs, self._actions = outputs, actions
        self._probs = np.empty((len(outputs), self.width), np.float32)
        return _categorical(outputs, self._bounds, self._probs, actions, streams)

    play = sample
    """It plays as it did in training."""

    def log_probs(self, outputs: Array, actions: Array) -> Array:
        return self.sample(outputs, np.empty(0, np.uint64), actions)

    def backward(self, log_prob_grads: Array, shares: Array, config: Config) -> None:
        """Turns the outputs into their gradients. The bonuses are means over the rows, by their `shares`."""
        marginal = np.einsum("n,na->a", shares, self._probs)
        bonuses = 0, -config.entropy, config.marginal_entropy, config.log_barrier
        weights = shares[:, None] * np.array(bonuses, np.float32)
        weights[:, 0] = log_prob_grads
        grads = np.log(marginal + np.float32(1e-8))
        _categorical_backward(self._outputs, self._bounds, self._probs, self._actions, weights, grads)

    def for_environment(self, actions: Array) -> Array:
        return actions.reshape(len(actions), *self._shape).copy()

    def write(self, actions: Array, out: Array) -> None:
        """As a network's inputs, into zeros."""
        out[np.arange(len(out))[:, None], self._bounds[:-1] + actions] = 1


@kernel("distributions")
def _standard_normal(streams: Array, out: Array) -> None:
    """By Box and Muller's method."""
    for row in range(len(out)):
        rng = Stream(streams, row)
        for at in range(out.shape[1]):
            out[row, at] = math.sqrt(-2 * math.log(1 - rng.random())) * math.cos(2 * math.pi * rng.random())


class Gaussian:
    """A diagonal one. The outputs are its means and then its `log_std`. Actions [N, A] span [-1, 1]."""

    def __init__(self, space: Box) -> None:
        self.actions, self.action_width = np.zeros(space.low.size, np.float32), space.low.size
        self.width = 2 * space.low.size
        bounded = np.isfinite(space.low) & np.isfinite(space.high)
        self._space, low, high = space, np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
        self._centre, self._reach = (high + low) / 2, (high - low) / 2

    def _read(self, outputs: Array) -> tuple[Array, Array]:
        self._outputs = outputs[:, : self.width]
        means, raw = np.split(self._outputs, 2, axis=1)
        return means, np.clip(raw + LOG_STD_OFFSET, *LOG_STD_BOUNDS)

    def sample(self, outputs: Array, streams: Array, actions: Array) -> Array:
        means, log_std = self._read(outputs)
        _standard_normal(streams, actions)
        actions[:] = means + actions * np.exp(log_std)
        return self.log_probs(outputs, actions)

    def play(self, outputs: Array, streams: Array, actions: Array) -> None:
        """The mean action."""
        actions[:] = outputs[:, : self.action_width]

    def log_probs(self, outputs: Array, actions: Array) -> Array:
        means, self._log_std = self._read(outputs)
        self._deviations = (actions - means) * np.exp(-self._log_std)
        return np.asarray(-np.einsum("na->n", self._deviations**2 / 2 + self._log_std + LOG_ROOT_TWO_PI))

    def backward(self, log_prob_grads: Array, shares: Array, config: Config) -> None:
        """Unlike a symbol, a continuous action cannot fall out of use, so entropy is the only bonus.

        A mean pays for its squared distance beyond the bounds, where all actions are clipped alike and no
        gradient would lead it back.
        """
        grads, log_std, (low, high) = log_prob_grads[:, None], self._log_std, LOG_STD_BOUNDS
        mean_grads, log_std_grads = np.split(self._outputs, 2, axis=1)
        beyond = mean_grads - np.clip(mean_grads, -1, 1)
        mean_grads[:] = grads * self._deviations * np.exp(-log_std) + BOUNDS_LOSS * shares[:, None] * beyond
        log_std_grads[:] = grads * (self._deviations**2 - 1) - config.entropy * shares[:, None]
        log_std_grads *= (low < log_std) & (log_std < high)

    def for_environment(self, actions: Array) -> Array:
        space = self._space
        scaled = self._centre + self._reach * actions.reshape(len(actions), *space.shape)
        return np.asarray(np.clip(scaled, space.low, space.high), space.dtype)

    def write(self, actions: Array, out: Array) -> None:
        np.clip(actions, -1, 1, out=out)


def distribution_of(space: Any) -> Categorical | Gaussian:
    return Gaussian(space) if isinstance(space, Box) else Categorical(space)
