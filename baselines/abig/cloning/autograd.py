"""Cloning's updates by torch's autograd, for devices that compiled code cannot reach."""

import torch
from torch.nn.functional import cross_entropy

from buildworld import Array

from ...nn.network import Network
from ...nn.optim import Adam, one_thread
from .dataset import Dataset


class Autograd:
    """A `Trainer` on any of torch's devices."""

    def __init__(
        self,
        fresh: Network,
        dataset: Dataset,
        batch: int,
        learning_rate: float,
        table_rate: float,
        device: str,
    ) -> None:
        self._dataset = [torch.tensor(column, device=device) for column in dataset]
        self._layers = [torch.tensor(layer, device=device, requires_grad=True) for layer in fresh]
        self._table = torch.zeros(len(fresh.symbols), len(fresh.bias3), device=device, requires_grad=True)
        self._adams = Adam(zip(Network._fields, self._layers, strict=True)), Adam([("table", self._table)])
        self._batch, self._device = batch, device
        self._learning_rate, self._table_rate = learning_rate, table_rate

    def _logits(self, moves: torch.Tensor) -> torch.Tensor:
        features, symbols, bias1, hidden, bias2, output, bias3 = self._layers
        scenes, messages = self._dataset[0][moves], self._dataset[1][moves]
        units = torch.addmm(bias1 + symbols[messages], scenes, features).relu_()
        return torch.addmm(bias3 + self._table[messages], torch.addmm(bias2, units, hidden).relu_(), output)

    def train_epoch(self, moves: Array) -> None:
        actions, sample_weights = self._dataset[2:]
        with one_thread():
            for batch in torch.split(torch.as_tensor(moves, device=self._device), self._batch):
                losses = cross_entropy(self._logits(batch), actions[batch], reduction="none")
                loss = (sample_weights[batch] * losses).mean()
                *grads, table_grads = torch.autograd.grad(loss, [*self._layers, self._table])
                self._adams[0].apply_gradients(grads, self._learning_rate)
                self._adams[1].apply_gradients([table_grads], self._table_rate)

    def logits(self, moves: Array) -> Array:
        with one_thread(), torch.no_grad():
            return self._logits(torch.as_tensor(moves, device=self._device)).cpu().numpy()

    def learned(self) -> tuple[Network, Array]:
        *layers, table = (each.detach().cpu().numpy().copy() for each in (*self._layers, self._table))
        return Network(*layers), table
