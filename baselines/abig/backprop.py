"""Cloning's forward pass, backward pass and Adam step, compiled. Autograd takes several times as long."""

import math
from typing import NamedTuple

import numpy as np

from buildworld import Array, kernel, unchecked_rule
from buildworld.extend import borrowed

from ..nn.matmul import aligned_zeros, multiply, padded
from ..nn.network import Network
from .lessons import Lesson

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
NEGLIGIBLE = np.float32(1e-30)  # smaller numbers count as 0, before they turn denormal and slow
ZERO = np.float32(0)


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


class Pass(NamedTuple):
    """What a batch of up to B moves leaves in each layer, and the slopes of the loss there."""

    scenes: Array  # [B, F]
    first: Array  # [B, H]
    second: Array  # [B, H]
    logits: Array  # [B, padded A], which the backward pass turns into their slopes
    first_slopes: Array  # [B, H]
    second_slopes: Array  # [B, H]


class Moments(NamedTuple):
    """Adam's vectors, each with an entry for every weight."""

    weights: Array
    slopes: Array
    means: Array
    squares: Array
    rates: Array


@unchecked_rule
def _forward(layers: Layers, lesson: Lesson, moves: Array, at: Pass) -> None:
    count, units = len(moves), len(layers.bias1)
    scenes, first, second, logits = at.scenes[:count], at.first[:count], at.second[:count], at.logits[:count]
    for row, move in enumerate(moves):
        for feature in range(scenes.shape[1]):
            scenes[row, feature] = lesson.scenes[move, feature]
        symbol = layers.symbols[lesson.messages[move]]
        for unit in range(units):
            first[row, unit] = symbol[unit] + layers.bias1[unit]
    multiply(first, scenes, layers.features, np.bool_(True))
    for row in range(count):
        for unit in range(units):
            first[row, unit] = max(first[row, unit], ZERO)
    multiply(second, first, layers.hidden, np.bool_(False))
    for row in range(count):
        for unit in range(units):
            second[row, unit] = max(second[row, unit] + layers.bias2[unit], ZERO)
    multiply(logits, second, layers.output.T, np.bool_(False))
    for row, move in enumerate(moves):
        for action in range(len(layers.bias3)):
            logits[row, action] += layers.bias3[action] + layers.table[lesson.messages[move], action]


@unchecked_rule
def _cross_entropy_slopes(logits: Array, taken: int, weight: np.float32) -> None:
    top, total = logits[0], ZERO
    for action in range(len(logits)):
        top = max(top, logits[action])
    for action in range(len(logits)):
        logits[action] = np.exp(logits[action] - top) if logits[action] > top - 40 else ZERO
        total += logits[action]
    for action in range(len(logits)):
        logits[action] = weight * (logits[action] / total - np.float32(action == taken))


@unchecked_rule
def _through_rectifier(slopes: Array, units: Array, bias_slopes: Array) -> None:
    for unit in range(len(slopes)):
        slope = slopes[unit] if units[unit] > 0 else ZERO
        slopes[unit] = slope
        bias_slopes[unit] += slope


@unchecked_rule
def _backward(layers: Layers, lesson: Lesson, moves: Array, at: Pass, slopes: Layers) -> None:
    """Adds the slopes of the batch's mean loss to `slopes`."""
    count, actions = len(moves), len(layers.bias3)
    first, second, logits = at.first_slopes[:count], at.second_slopes[:count], at.logits[:count, :actions]
    for row, move in enumerate(moves):
        weight = lesson.emphasis[move] / np.float32(count)
        _cross_entropy_slopes(at.logits[row, :actions], lesson.actions[move], weight)
        for action in range(actions):
            slopes.bias3[action] += logits[row, action]
            slopes.table[lesson.messages[move], action] += logits[row, action]
    multiply(slopes.output, logits.T, at.second[:count], np.bool_(True))
    multiply(second, logits, layers.output, np.bool_(False))
    for row in range(count):
        _through_rectifier(second[row], at.second[row], slopes.bias2)
    multiply(slopes.hidden, at.first[:count].T, second, np.bool_(True))
    multiply(first, second, layers.hidden.T, np.bool_(False))
    for row, move in enumerate(moves):
        _through_rectifier(first[row], at.first[row], slopes.symbols[lesson.messages[move]])
    multiply(slopes.features, at.scenes[:count].T, first, np.bool_(True))
    for symbol in slopes.symbols:  # every move has one symbol, so theirs add up to the bias's
        for unit in range(len(symbol)):
            slopes.bias1[unit] += symbol[unit]


@unchecked_rule
def _adam(adam: Moments, step: int) -> None:
    """Also clears the slopes."""
    weights, slopes, means, squares, rates = adam
    unbias_mean = np.float32(1 / (1 - BETA1**step))
    unbias_root = np.float32(1 / math.sqrt(1 - BETA2**step))
    for at in range(len(weights)):
        slope = slopes[at]
        mean = np.float32(BETA1) * means[at] + np.float32(1 - BETA1) * slope
        square = np.float32(BETA2) * squares[at] + np.float32(1 - BETA2) * slope * slope
        weights[at] -= rates[at] * unbias_mean * mean / (np.sqrt(square) * unbias_root + np.float32(EPSILON))
        means[at] = mean if abs(mean) > NEGLIGIBLE else ZERO
        squares[at] = square if square > NEGLIGIBLE else ZERO
        slopes[at] = ZERO


@kernel("backprop")
def _run(
    layers: Layers,
    lesson: Lesson,
    moves: Array,
    at: Pass,
    slopes: Layers,
    adam: Moments,
    step: int,
    out: Array,
) -> None:
    """Each batch of `moves` gives an update, from number `step` on, or its logits if `out` has room."""
    layers, lesson, moves, at, slopes, adam = borrowed((layers, lesson, moves, at, slopes, adam))
    for start in range(0, len(moves), len(at.scenes)):
        batch = moves[start : start + len(at.scenes)]
        _forward(layers, lesson, batch, at)
        if len(out):
            for row in range(len(batch)):
                for action in range(out.shape[1]):
                    out[start + row, action] = at.logits[row, action]
        else:
            _backward(layers, lesson, batch, at, slopes)
            _adam(adam, step + start // len(at.scenes))


class Backprop:
    """A `Pupil` on the processor."""

    def __init__(self, fresh: Network, lesson: Lesson, batch: int, rate: float, table_rate: float) -> None:
        self._lesson, self._fresh, self._steps = lesson, fresh, 0
        scene, symbols, actions = len(fresh.features), len(fresh.symbols), len(fresh.bias3)
        units = padded(len(fresh.bias1))
        shapes = [(scene, units), (symbols, units), (units,), (units, units), (units,), (actions, units)]
        shapes += [(actions,), (symbols, actions)]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        self._adam = Moments(*(aligned_zeros(ends[-1]) for _ in Moments._fields))
        self._layers, self._slopes, rates = (
            Layers(*map(np.reshape, np.split(vector, ends[:-1]), shapes))
            for vector in (self._adam.weights, self._adam.slopes, self._adam.rates)
        )
        self._adam.rates[:], rates.table[:] = rate, table_rate
        for view, layer in zip(self._unpadded(), fresh, strict=True):
            view[...] = layer
        widths = scene, units, units, padded(actions), units, units
        self._pass = Pass(*(aligned_zeros(batch, width) for width in widths))

    def _unpadded(self) -> list[Array]:
        layers = self._layers._replace(output=self._layers.output.T)
        return [ours[tuple(map(slice, like.shape))] for ours, like in zip(layers, self._fresh, strict=False)]

    def _run(self, moves: Array, rows: int) -> Array:
        out = np.empty((rows, len(self._fresh.bias3)), np.float32)
        _run(self._layers, self._lesson, moves, self._pass, self._slopes, self._adam, self._steps + 1, out)
        return out

    def study(self, moves: Array) -> None:
        self._run(moves, 0)
        self._steps += math.ceil(len(moves) / len(self._pass.scenes))

    def logits(self, moves: Array) -> Array:
        return self._run(moves, len(moves))

    def learned(self) -> tuple[Network, Array]:
        return Network(*(view.copy() for view in self._unpadded())), self._layers.table.copy()
