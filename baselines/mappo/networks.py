"""The actor and the critic."""

import numpy as np

from buildworld import Array

from ..nn.layers import GRU, Dense, Layer, Parameters
from ..nn.matmul import padded
from .distributions import Categorical, Gaussian
from .features import COLOURS, FILTERS, SIDE, Features

CHANNELS = 32, 64


class Actor:
    """Two ReLU layers, with a CNN before them if it sees pictures, and a GRU between if it remembers.

    With either it knows more than the critic, so it has a value head for what the critic leaves unexplained.
    """

    def __init__(
        self, pictures: int, vectors: int, distribution: Categorical | Gaussian, units: int, recurrent: bool
    ) -> None:
        self.distribution, self.memory_units = distribution, units * recurrent
        self.has_value_head = recurrent or pictures > 0
        self._convolutions, channels, side = [], COLOURS, SIDE
        for filter_side, filters in zip(FILTERS, CHANNELS, strict=True) if pictures else ():
            # The filters do not overlap, so a convolution is a dense layer over patches.
            inputs = channels * filter_side**2
            self._convolutions.append(Dense(inputs, filters, inputs if self._convolutions else 0))
            channels, side = filters, side // filter_side
        seen = channels * side**2 if pictures else 0
        layers: dict[str, Layer] = {f"conv{at}": layer for at, layer in enumerate(self._convolutions, 1)}
        self._hidden1 = layers["hidden1"] = Dense(seen + vectors, units, seen)
        if recurrent:
            self._gru_input = layers["gru_input"] = Dense(units, 3 * units, units, relu=False)
            self._gru = layers["gru"] = GRU(units)
        self._hidden2 = layers["hidden2"] = Dense(units, units, units)
        self._output = layers["output"] = Dense(units, padded(distribution.width + 1), units, relu=False)
        self.parameters = Parameters(layers)

    def forward(self, features: Features, memory: Array, kept: Array) -> tuple[Array, Array]:
        """The outputs for features [T × N, ...], and the memory [N, H] after the last of the T steps.

        The distribution's come first, and then the value. `kept` [T, N] says where memory carries over.
        """
        seen, units = features
        if self._convolutions:
            for layer in self._convolutions:
                seen = layer.forward(seen.reshape(-1, layer.shapes["weight"][0]))
            units = np.concatenate([seen.reshape(len(units), -1), units], axis=1)
        units = self._hidden1.forward(units)
        if self.memory_units:
            remembered = self._gru.forward(self._gru_input.forward(units), memory, kept)
            units, memory = units + remembered, remembered[-len(memory) :].copy()  # a skip connection
        return self._output.forward(self._hidden2.forward(units)), memory

    def backward(self, grads: Array) -> None:
        grads = self._hidden2.backward(self._output.backward(grads))
        if self.memory_units:
            grads += self._gru_input.backward(self._gru.backward(grads))
        grads = self._hidden1.backward(grads)
        for layer in reversed(self._convolutions):
            grads = layer.backward(grads.reshape(-1, layer.shapes["weight"][1]))


class Critic:
    """Two ReLU layers. Its value is the first of its outputs."""

    def __init__(self, inputs: int, units: int) -> None:
        self._layers = {
            "hidden1": Dense(inputs, units, 0),
            "hidden2": Dense(units, units, units),
            "output": Dense(units, padded(1), units, relu=False),
        }
        self.parameters = Parameters(self._layers)

    def forward(self, units: Array) -> Array:
        for layer in self._layers.values():
            units = layer.forward(units)
        return units

    def backward(self, grads: Array) -> None:
        for layer in reversed(self._layers.values()):
            grads = layer.backward(grads)
