"""Cloning's forward pass, backward pass and Adam step, compiled. Autograd takes several times as long."""

import math
from typing import NamedTuple

import numpy as np

from buildworld import Array, kernel, unchecked_rule
from buildworld.extend import borrowed

from ...nn.adam import ZERO, AdamState, adam_step, views
from ...nn.matmul import aligned_zeros, matmul, padded
from ...nn.network import Network
from .dataset import Dataset


class Layers(NamedTuple):
    """A `Network` and its table, as views of one vector. Padding units are 0, and get no gradient."""

    features: Array  # [F, H]
    symbols: Array  # [S, H]
    bias1: Array  # [H]
    hidden: Array  # [H, H]
    bias2: Array  # [H]
    output: Array  # [A, H], the transpose of the network's
    bias3: Array  # [A]
    table: Array  # [S, A]


class Activations(NamedTuple):
    """What a batch of up to B moves leaves in each layer, and the gradients of the loss there."""

    scenes: Array  # [B, F]
    hidden1: Array  # [B, H]
    hidden2: Array  # [B, H]
    logits: Array  # [B, padded A], which the backward pass turns into their gradients
    hidden1_grads: Array  # [B, H]
    hidden2_grads: Array  # [B, H]


class Training(NamedTuple):
    dataset: Dataset
    layers: Layers
    activations: Activations
    grads: Layers
    adam: AdamState


@unchecked_rule
def _matmul(out: Array, left: Array, right: Array, adding: bool) -> None:
    """The slice hides the layout of `left`, so that the product is not compiled again for each layout."""
    matmul(out, left[:, :], right, np.bool_(adding))


@unchecked_rule
def _forward(training: Training, moves: Array) -> None:
    dataset, layers, activations, _, _ = training
    count, units = len(moves), len(layers.bias1)
    scenes, logits = activations.scenes[:count], activations.logits[:count]
    hidden1, hidden2 = activations.hidden1[:count], activations.hidden2[:count]
    for row, move in enumerate(moves):
        for feature in range(scenes.shape[1]):
            scenes[row, feature] = dataset.scenes[move, feature]
        symbol = layers.symbols[dataset.messages[move]]
        for unit in range(units):
            hidden1[row, unit] = symbol[unit] + layers.bias1[unit]
    _matmul(hidden1, scenes, layers.features, True)
    for row in range(count):
        for unit in range(units):
            hidden1[row, unit] = max(hidden1[row, unit], ZERO)
    _matmul(hidden2, hidden1, layers.hidden, False)
    for row in range(count):
        for unit in range(units):
            hidden2[row, unit] = max(hidden2[row, unit] + layers.bias2[unit], ZERO)
    _matmul(logits, hidden2, layers.output.T, False)
    for row, move in enumerate(moves):
        for action in range(len(layers.bias3)):
            logits[row, action] += layers.bias3[action] + layers.table[dataset.messages[move], action]


@unchecked_rule
def _cross_entropy_backward(logits: Array, taken: int, weight: np.float32) -> None:
    top, total = logits[0], ZERO
    for action in range(len(logits)):
        top = max(top, logits[action])
    for action in range(len(logits)):
        logits[action] = np.exp(logits[action] - top) if logits[action] > top - 40 else ZERO
        total += logits[action]
    for action in range(len(logits)):
        logits[action] = weight * (logits[action] / total - np.float32(action == taken))


@unchecked_rule
def _relu_backward(grads: Array, units: Array, bias_grads: Array) -> None:
    for unit in range(len(grads)):
        grad = grads[unit] if units[unit] > 0 else ZERO
        grads[unit] = grad
        bias_grads[unit] += grad


@unchecked_rule
def _backward(training: Training, moves: Array) -> None:
    """Adds the gradients of the batch's mean loss to `grads`."""
    dataset, layers, activations, grads, _ = training
    count, actions = len(moves), len(layers.bias3)
    hidden1, hidden1_grads = activations.hidden1[:count], activations.hidden1_grads[:count]
    hidden2, hidden2_grads = activations.hidden2[:count], activations.hidden2_grads[:count]
    logit_grads = activations.logits[:count, :actions]
    for row, move in enumerate(moves):
        weight = dataset.sample_weights[move] / np.float32(count)
        _cross_entropy_backward(activations.logits[row, :actions], dataset.actions[move], weight)
        for action in range(actions):
            grads.bias3[action] += logit_grads[row, action]
            grads.table[dataset.messages[move], action] += logit_grads[row, action]
    _matmul(grads.output, logit_grads.T, hidden2, True)
    _matmul(hidden2_grads, logit_grads, layers.output, False)
    for row in range(count):
        _relu_backward(hidden2_grads[row], hidden2[row], grads.bias2)
    _matmul(grads.hidden, hidden1.T, hidden2_grads, True)
    _matmul(hidden1_grads, hidden2_grads, layers.hidden.T, False)
    for row, move in enumerate(moves):
        _relu_backward(hidden1_grads[row], hidden1[row], grads.symbols[dataset.messages[move]])
    _matmul(grads.features, activations.scenes[:count].T, hidden1_grads, True)
    for symbol in grads.symbols:  # every move has one symbol, so theirs add up to the bias's
        for unit in range(len(symbol)):
            grads.bias1[unit] += symbol[unit]


@kernel("backprop")
def _run(training: Training, moves: Array, step: int, out: Array) -> None:
    """Each batch of `moves` gives an update, from number `step` on, or its logits if `out` has room."""
    training, moves = borrowed((training, moves))
    size = len(training.activations.scenes)
    for start in range(0, len(moves), size):
        batch = moves[start : start + size]
        _forward(training, batch)
        if len(out):
            for row in range(len(batch)):
                for action in range(out.shape[1]):
                    out[start + row, action] = training.activations.logits[row, action]
        else:
            _backward(training, batch)
            adam_step(training.adam, step + start // size)


class Backprop:
    """A `Trainer` on the CPU."""

    def __init__(
        self, fresh: Network, dataset: Dataset, batch: int, learning_rate: float, table_rate: float
    ) -> None:
        self._dataset, self._fresh, self._steps = dataset, fresh, 0
        scene, symbols, actions = len(fresh.features), len(fresh.symbols), len(fresh.bias3)
        units = padded(len(fresh.bias1))
        shapes = [(scene, units), (symbols, units), (units,), (units, units), (units,), (actions, units)]
        shapes += [(actions,), (symbols, actions)]
        self._adam = AdamState.zeros(shapes)
        self._layers, grads, rates = (
            Layers(*views(vector, shapes))
            for vector in (self._adam.weights, self._adam.grads, self._adam.rates)
        )
        self._adam.rates[:], rates.table[:] = learning_rate, table_rate
        for view, layer in zip(self._unpadded(), fresh, strict=True):
            view[...] = layer
        widths = scene, units, units, padded(actions), units, units
        activations = Activations(*(aligned_zeros(batch, width) for width in widths))
        self._training = Training(dataset, self._layers, activations, grads, self._adam)

    def _unpadded(self) -> list[Array]:
        layers = self._layers._replace(output=self._layers.output.T)
        return [ours[tuple(map(slice, like.shape))] for ours, like in zip(layers, self._fresh, strict=False)]

    def _run(self, moves: Array, rows: int) -> Array:
        out = np.empty((rows, len(self._fresh.bias3)), np.float32)
        _run(self._training, moves, self._steps + 1, out)
        return out

    def train_epoch(self, moves: Array) -> None:
        self._run(moves, 0)
        self._steps += math.ceil(len(moves) / len(self._training.activations.scenes))

    def logits(self, moves: Array) -> Array:
        return self._run(moves, len(moves))

    def learned(self) -> tuple[Network, Array]:
        return Network(*(view.copy() for view in self._unpadded())), self._layers.table.copy()
