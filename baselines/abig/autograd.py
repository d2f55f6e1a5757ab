"""Cloning's updates by torch's autograd, for devices that compiled code cannot reach."""

import torch
from torch.nn.functional import cross_entropy

from buildworld import Array

from ..nn.network import Network
from ..nn.optim import Adam, one_thread
from .lessons import Lesson


class Autograd:
    """A `Pupil` on any of torch's devices."""

    def __init__(
        self, fresh: Network, lesson: Lesson, batch: int, rate: float, table_rate: float, device: str
    ) -> None:
        self._lesson = [torch.tensor(column, device=device) for column in lesson]
        self._layers = [torch.tensor(layer, device=device, requires_grad=True) for layer in fresh]
        self._table = torch.zeros(len(fresh.symbols), len(fresh.bias3), device=device, requires_grad=True)
        self._adams = Adam(self._layers), Adam([self._table])
        self._batch, self._rate, self._table_rate, self._device = batch, rate, table_rate, device

    def _logits(self, moves: torch.Tensor) -> torch.Tensor:
        features, symbols, bias1, hidden, bias2, output, bias3 = self._layers
        scenes, messages = self._lesson[0][moves], self._lesson[1][moves]
        units = torch.addmm(bias1 + symbols[messages], scenes, features).relu_()
        return torch.addmm(bias3 + self._table[messages], torch.addmm(bias2, units, hidden).relu_(), output)

    def study(self, moves: Array) -> None:
        actions, emphasis = self._lesson[2:]
        with one_thread():
            for batch in torch.split(torch.as_tensor(moves, device=self._device), self._batch):
                losses = emphasis[batch] * cross_entropy(
                    self._logits(batch), actions[batch], reduction="none"
                )
                *slopes, table_slopes = torch.autograd.grad(losses.mean(), [*self._layers, self._table])
                self._adams[0].step(slopes, self._rate)
                self._adams[1].step([table_slopes], self._table_rate)

    def logits(self, moves: Array) -> Array:
        with one_thread(), torch.no_grad():
            return self._logits(torch.as_tensor(moves, device=self._device)).cpu().numpy()

    def learned(self) -> tuple[Network, Array]:
        *layers, table = (each.detach().cpu().numpy().copy() for each in (*self._layers, self._table))
        return Network(*layers), table
