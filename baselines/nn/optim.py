"""Gradient descent with torch, on networks so small that its bookkeeping is much of the cost."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch.optim.adam import adam

from buildworld import SettingError


@contextmanager
def one_thread() -> Iterator[None]:
    """Layers this small are slower on more, and their sums would depend on the machine's core count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise SettingError(f"device={device!r} cannot be used: {str(error).splitlines()[0]}") from None


class Adam:
    """Torch's fused function, because its optimiser class's bookkeeping costs as much as the update."""

    def __init__(self, weights: Sequence[torch.Tensor]) -> None:
        self._weights = list(weights)
        self._means, self._squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
        self._counts = [each.new_zeros(()) for each in weights]

    @property
    def state(self) -> list[torch.Tensor]:
        """All that it remembers. Write into these to resume."""
        return [*self._means, *self._squares, *self._counts]

    def descend(self, loss: torch.Tensor, rate: float) -> None:
        self.step(torch.autograd.grad(loss, self._weights), rate)

    def step(self, gradients: Sequence[torch.Tensor], rate: float) -> None:
        with torch.no_grad():
            adam(
                *(self._weights, list(gradients), self._means, self._squares, [], self._counts),
                fused=True,
                amsgrad=False,
                maximize=False,
                lr=rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0.0,
            )
