"""Layers with their backward passes written out, over the compiled matrix product.

`forward` keeps what `backward` needs, and both return a buffer that their next call overwrites. A row's
result does not depend on the rows beside it, down to the last bit. Widths come in multiples of `WIDTH`.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from buildworld import Array, StoredDataError, kernel, unchecked_rule
from buildworld.extend import borrowed

from .adam import ZERO, AdamState, adam_step, views
from .matmul import aligned_zeros, matmul

ONE, HALF = np.float32(1), np.float32(0.5)


class Layer:
    """Its `Parameters` give it `weights` and `grads`, by name."""

    shapes: dict[str, tuple[int, ...]]
    weights: dict[str, Array]
    grads: dict[str, Array]

    def __init__(self, **shapes: tuple[int, ...]) -> None:
        self.shapes = shapes
        self._buffers: dict[str, Array] = {}

    def _buffer(self, name: str, *shape: int) -> Array:
        """Reused, as fresh memory costs a page fault for every thousand numbers."""
        size = math.prod(shape)
        if len(self._buffers.get(name, ())) < size:
            self._buffers[name] = aligned_zeros(size)
        return self._buffers[name][:size].reshape(shape)


@kernel("layers")
def _add_bias(units: Array, bias: Array, floor: np.float32) -> None:
    for row in range(units.shape[0]):
        for unit in range(units.shape[1]):
            units[row, unit] = max(units[row, unit] + bias[unit], floor)


@kernel("layers")
def _bias_backward(grads: Array, units: Array, bias_grads: Array, floor: np.float32) -> None:
    for row in range(units.shape[0]):
        for unit in range(units.shape[1]):
            grad = grads[row, unit] if units[row, unit] > floor else ZERO
            grads[row, unit] = grad
            bias_grads[unit] += grad


class Dense(Layer):
    """A linear layer, and a ReLU. Only its first `propagated` inputs get gradients: the others are data."""

    def __init__(self, inputs: int, units: int, propagated: int, relu: bool = True) -> None:
        super().__init__(weight=(inputs, units), bias=(units,))
        self._propagated, self._floor = propagated, np.float32(0 if relu else -np.inf)

    def forward(self, inputs: Array) -> Array:
        weight = self.weights["weight"]
        self._inputs, self._units = inputs, self._buffer("units", len(inputs), weight.shape[1])
        matmul(self._units, inputs, weight, False)
        _add_bias(self._units, self.weights["bias"], self._floor)
        return self._units

    def backward(self, grads: Array) -> Array:
        _bias_backward(grads, self._units, self.grads["bias"], self._floor)
        matmul(self.grads["weight"], self._inputs.T, grads, True)
        if not self._propagated:
            return grads[:, :0]
        input_grads = self._buffer("input_grads", len(grads), self._propagated)
        matmul(input_grads, grads, self.weights["weight"][: self._propagated].T, False)
        return input_grads


@unchecked_rule
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 2e-5. Unlike the library's, it is vectorised."""
    x = min(max(x, np.float32(-6.25)), np.float32(6.25))
    square, above, below = x * x, np.float32(55), ONE
    for factor in (25740, 2837835, 91891800, 654729075):
        above = above * square + np.float32(factor)
    for factor in (1485, 315315, 18918900, 310134825, 654729075):
        below = below * square + np.float32(factor)
    return x * above / below


@kernel("layers")
def _gru_step(driven: Array, gates: Array, bias: Array, before: Array, after: Array) -> None:
    """From the inputs' part `driven` and the memory's part `gates` [N, 3, H], which both become what
    the backward pass needs: `driven` the reset, update and new gates, and `gates` itself with its bias."""
    driven, gates, bias, before, after = borrowed((driven, gates, bias, before, after))
    units = before.shape[1]
    for row in range(len(before)):
        own, recurrent = driven[row], gates[row]
        for at in range(2 * units):
            own[at] = HALF + HALF * _tanh(HALF * (own[at] + recurrent[at]))
        reset, update, new, recalled = own[:units], own[units:], own[2 * units :], recurrent[2 * units :]
        for unit in range(units):
            recalled[unit] += bias[unit]
            new[unit] = _tanh(new[unit] + reset[unit] * recalled[unit])
        for unit in range(units):
            after[row, unit] = new[unit] + update[unit] * (before[row, unit] - new[unit])


@kernel("layers")
def _gru_step_backward(driven: Array, gates: Array, before: Array, grads: Array, carried: Array) -> None:
    """Turns `driven` and `gates` into their gradients, and `carried` into the direct part of `before`'s."""
    driven, gates, before, grads, carried = borrowed((driven, gates, before, grads, carried))
    units = before.shape[1]
    for row in range(len(before)):
        own, recurrent = driven[row], gates[row]
        reset, update, new, recalled = own[:units], own[units:], own[2 * units :], recurrent[2 * units :]
        for unit in range(units):
            grad = grads[row, unit] + carried[row, unit]
            carried[row, unit] = grad * update[unit]
            grad *= ONE - update[unit]
            update[unit] *= grad * (before[row, unit] - new[unit])
            new[unit] = grad * (ONE - new[unit] * new[unit])
        for unit in range(units):
            through = new[unit] * reset[unit]
            reset[unit], recalled[unit] = through * recalled[unit] * (ONE - reset[unit]), through
        for at in range(2 * units):
            recurrent[at] = own[at]


class GRU(Layer):
    """The recurrent part of torch's GRU. A `Dense` of 3H units with no ReLU gives it the inputs' part."""

    def __init__(self, units: int) -> None:
        super().__init__(weight=(units, 3 * units), bias=(units,))

    def forward(self, driven: Array, memory: Array, kept: Array) -> Array:
        """The memory [T × N, H] after each of T steps. Where `kept` [T, N] is false, it is cleared first."""
        (steps, rows), units = kept.shape, memory.shape[1]
        self._driven, self._kept = driven.reshape(steps, rows, 3 * units), kept
        self._gates = self._buffer("gates", steps, rows, 3 * units)
        self._before, after = (self._buffer(name, steps, rows, units) for name in ("before", "after"))
        self._clears = set(np.nonzero(~kept)[0].tolist())
        for step in range(steps):
            before, gates = self._before[step], self._gates[step]
            before[:] = memory
            if step in self._clears:
                before[~kept[step]] = 0
            memory = after[step]
            matmul(gates, before, self.weights["weight"], False)
            _gru_step(self._driven[step], gates, self.weights["bias"], before, memory)
        return after.reshape(-1, units)

    def backward(self, grads: Array) -> Array:
        """Back through time, to the first step."""
        steps, rows, units = self._before.shape
        grads, carried = grads.reshape(steps, rows, units), aligned_zeros(rows, units)
        transposed = np.ascontiguousarray(self.weights["weight"].T)
        for step in reversed(range(steps)):
            gates = self._gates[step]
            _gru_step_backward(self._driven[step], gates, self._before[step], grads[step], carried)
            matmul(carried, gates, transposed, True)
            if step in self._clears:
                carried[~self._kept[step]] = 0
        gates = self._gates.reshape(-1, 3 * units)
        matmul(self.grads["weight"], self._before.reshape(-1, units).T, gates, True)
        self.grads["bias"] += gates[:, 2 * units :].sum(axis=0)
        return self._driven.reshape(-1, 3 * units)


@kernel("layers")
def _adam_step(adam: AdamState, step: int) -> None:
    adam_step(borrowed(adam), step)


class Parameters:
    """The weights of a network's named layers, in one vector, with their optimiser."""

    def __init__(self, named: Mapping[str, Layer]) -> None:
        places = [(title, layer, name) for title, layer in named.items() for name in layer.shapes]
        shapes = [layer.shapes[name] for _, layer, name in places]
        self._adam = AdamState.zeros(shapes)
        self._steps = np.zeros(1, np.int64)
        self.weights: dict[str, Array] = {}
        self.grads: dict[str, Array] = {}
        for layer in named.values():
            layer.weights, layer.grads = {}, {}
        both = views(self._adam.weights, shapes), views(self._adam.grads, shapes)
        for (title, layer, name), weight, grad in zip(places, *both, strict=True):
            layer.weights[name] = self.weights[f"{title}.{name}"] = weight
            layer.grads[name] = self.grads[f"{title}.{name}"] = grad

    def initialise(self, rng: np.random.Generator) -> None:
        """Uniform matrices, scaled by their fan-in as torch's are. Vectors start at 0."""
        for weight in self.weights.values():
            if weight.ndim == 2:
                weight[:] = rng.uniform(-1, 1, weight.shape) / math.sqrt(len(weight))

    def load(self, stored: Mapping[str, Any]) -> None:
        for name, weight in self.weights.items():
            if name not in stored or stored[name].shape != weight.shape:
                raise StoredDataError(f"the stored weights have no layer {name!r} of shape {weight.shape}")
            weight[:] = stored[name]

    def step(self, learning_rate: float, max_grad_norm: float) -> None:
        """An Adam step with the gradients that have added up, clipped by their norm."""
        grads = self._adam.grads
        norm = math.sqrt(np.einsum("i,i", grads, grads))  # unlike `dot`, it starts no threads
        if norm > max_grad_norm:
            grads *= np.float32(max_grad_norm / norm)
        self._adam.rates.fill(learning_rate)
        self._steps += 1
        _adam_step(self._adam, int(self._steps[0]))

    def state_dict(self) -> dict[str, Array]:
        """These are its own arrays: write into them to resume."""
        adam = self._adam
        return {"weights": adam.weights, "means": adam.means, "squares": adam.squares, "steps": self._steps}
