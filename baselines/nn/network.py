"""Trained networks at play time: compiled, and one row at a time.

A row's result then does not depend on the rows beside it, down to the last bit, so an agent plays the
same batched or not. It also answers in a microsecond where torch needs thirty.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from buildworld import Array, StoredDataError, Stream, kernel, unchecked_rule
from buildworld.extend import borrowed, copy_into

Weight = TypeVar("Weight")


class Network(NamedTuple):
    """Two hidden ReLU layers of H units over F features and a one-hot of S symbols, with A logits."""

    features: Array  # [F, H]
    symbols: Array  # [S, H]
    bias1: Array  # [H]
    hidden: Array  # [H, H]
    bias2: Array  # [H]
    output: Array  # [H, A]
    bias3: Array  # [A]

    @classmethod
    def load(
        cls, weights: Mapping[str, Array], *, features: int, symbols: int = 1, units: int, logits: int
    ) -> "Network":
        """A copy of stored weights, which must have these sizes: compiled code trusts that layers fit."""
        first = (features, units), (symbols, units), (units,)
        shapes = *first, (units, units), (units,), (units, logits), (logits,)
        for name, shape in zip(cls._fields, shapes, strict=True):
            if name not in weights or weights[name].shape != shape:
                raise StoredDataError(f"the stored weights have no layer {name!r} of shape {shape}")
        return cls(*(np.array(weights[name], np.float32) for name in cls._fields))

    def with_weights(self, weights: Mapping[str, Array]) -> "Network":
        """A network of this one's sizes."""
        (features, units), symbols, logits = self.features.shape, len(self.symbols), len(self.bias3)
        return self.load(weights, features=features, symbols=symbols, units=units, logits=logits)


def with_prefix(prefix: str, weights: Mapping[str, Weight]) -> dict[str, Weight]:
    """Names such as `builder.hidden`, which let several networks share one file."""
    return {f"{prefix}.{name}": array for name, array in weights.items()}


def under_prefix(prefix: str, weights: Mapping[str, Weight]) -> dict[str, Weight]:
    """The reverse of `with_prefix`. It leaves out the other networks."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in weights.items() if name.startswith(start)}


@unchecked_rule
def _add_bias_relu(units: Array, bias: Array) -> None:
    for row in range(units.shape[0]):
        for unit in range(units.shape[1]):
            units[row, unit] = max(units[row, unit] + bias[unit], np.float32(0))


@unchecked_rule
def _unbiased_logits(network: Network, features: Array, first: int, last: int) -> Array:
    """`np.dot` compiles in a quarter of the time if it is given its `out`."""
    rows, width = last - first, len(network.bias1)
    hidden1, hidden2 = np.empty((rows, width), np.float32), np.empty((rows, width), np.float32)
    logits, shared = np.empty((rows, len(network.bias3)), np.float32), hidden2[0]
    np.dot(features, network.features, shared)
    for unit in range(width):
        shared[unit] += network.bias1[unit]
    copy_into(hidden1, network.symbols[first:last])
    _add_bias_relu(hidden1, shared)
    np.dot(hidden1, network.hidden, hidden2)
    _add_bias_relu(hidden2, network.bias2)
    np.dot(hidden2, network.output, logits)
    return logits


@unchecked_rule
def probabilities(network: Network, features: Array, first: int, last: int) -> Array:
    """The softmax [last - first, A] for one row of features, under each symbol in `range(first, last)`."""
    logits = _unbiased_logits(network, features, first, last)
    for row in range(len(logits)):
        top, total = np.float32(-np.inf), np.float32(0)
        for action in range(logits.shape[1]):
            logits[row, action] += network.bias3[action]
            top = max(top, logits[row, action])
        for action in range(logits.shape[1]):
            logits[row, action] = np.exp(logits[row, action] - top)
            total += logits[row, action]
        for action in range(logits.shape[1]):
            logits[row, action] /= total
    return logits


@unchecked_rule
def draw(probs: Array, rng: Stream) -> int:
    left = rng.random()
    for choice in range(len(probs) - 1):
        left -= probs[choice]
        if left < 0:
            return choice
    return len(probs) - 1


@kernel("network")
def _sample(network: Network, features: Array, symbols: Array, streams: Array) -> Array:
    network, actions = borrowed(network), np.empty(len(features), np.int64)
    for row, symbol in enumerate(symbols):
        if not 0 <= symbol < len(network.symbols):
            raise ValueError("the observation holds a symbol that this network does not know")
        actions[row] = draw(
            probabilities(network, features[row], symbol, symbol + 1)[0], Stream(streams, row)
        )
    return actions


def sample(network: Network, features: Array, symbols: Array, streams: Array) -> Array:
    """An action for each row, drawn with that row's stream."""
    rows = len(streams)
    features = np.ascontiguousarray(features, np.float32).reshape(rows, len(network.features))
    return _sample(network, features, np.ascontiguousarray(symbols, np.int64).reshape(rows), streams)


@kernel("network")
def _predict(network: Network, features: Array) -> Array:
    probs = np.empty((len(features), len(network.symbols), len(network.bias3)), np.float32)
    for row in range(len(features)):
        copy_into(probs[row], probabilities(network, features[row], 0, len(network.symbols)))
    return probs


def predict(network: Network, features: Array) -> Array:
    """The probability [N, S, A] of each action under each symbol."""
    return _predict(network, np.ascontiguousarray(features, np.float32).reshape(-1, len(network.features)))


@kernel("network")
def _outputs(network: Network, features: Array) -> Array:
    logits = np.empty((len(features), len(network.bias3)), np.float32)
    for row in range(len(features)):
        copy_into(logits[row], _unbiased_logits(network, features[row], 0, 1))
    return logits


def outputs(network: Network, features: Array) -> Array:
    """The last layer [N, A] with no softmax, under the first symbol."""
    features = np.ascontiguousarray(features, np.float32).reshape(-1, len(network.features))
    return np.asarray(_outputs(network, features) + network.bias3)
