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
        self._convolutions: list[Dense] = []
        channels, side = COLOURS, SIDE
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


class SymmetricActor:
    """One small recurrent actor for each symbol, all with the same weights.

    It learns once what holds for every symbol, as a stranger's code is dealt at random. Each copy gets the
    `shared` columns, its own one of the `symbols` columns, and their product. A listener acts as the copy of
    the symbol that it hears. A speaker takes one logit from each copy, and the mean of their values.
    """

    has_value_head = True

    def __init__(
        self, shared: Array, symbols: Array, distribution: Categorical | Gaussian, units: int, speaks: bool
    ) -> None:
        self.distribution, self.memory_units = distribution, len(symbols) * units
        self._shared, self._symbols, self._speaks = shared, symbols, speaks
        self._copy = Actor(0, 2 * len(shared) + 1, distribution, units, recurrent=True)
        self.parameters = self._copy.parameters

    def forward(self, features: Features, memory: Array, kept: Array) -> tuple[Array, Array]:
        shared, marks = features.vectors[:, self._shared], features.vectors[:, self._symbols]
        (count, copies), width = marks.shape, shared.shape[1]
        self._marked = np.arange(count), marks.argmax(axis=1)  # a first or a padding step may have no mark
        inputs = np.zeros((count, copies, 2 * width + 1), np.float32)
        inputs[..., :width], inputs[..., -1] = shared[:, None], marks
        inputs[(*self._marked, slice(width, -1))] = shared * marks[self._marked][:, None]
        outputs, after = self._copy.forward(
            Features(features.pictures, inputs.reshape(count * copies, -1)),
            memory.reshape(len(memory) * copies, -1),
            kept.repeat(copies, axis=1),
        )
        self._outputs = outputs = outputs.reshape(count, copies, -1)
        if self._speaks:
            own = np.concatenate([outputs[..., 0], outputs[..., 1].mean(axis=1, keepdims=True)], axis=1)
        else:
            own = outputs[self._marked]
        return own, after.reshape(len(memory), -1)

    def backward(self, grads: Array) -> None:
        outputs = self._outputs
        outputs.fill(0)
        if self._speaks:
            outputs[..., 0], outputs[..., 1] = grads[:, :-1], grads[:, -1:] / outputs.shape[1]
        else:
            outputs[self._marked] = grads
        self._copy.backward(outputs.reshape(-1, outputs.shape[2]))


AnyActor = Actor | SymmetricActor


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
