"""Gradient descent with torch, on networks so small that its bookkeeping is much of the cost."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from torch.optim.adam import adam

from buildworld import Array, SettingError

from .network import with_prefix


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

    def __init__(self, parameters: Iterable[tuple[str, torch.Tensor]]) -> None:
        self._names, self._weights = map(list, zip(*parameters, strict=True))
        self._means, self._squares = ([torch.zeros_like(each) for each in self._weights] for _ in range(2))
        self._counts = [each.new_zeros(()) for each in self._weights]

    @property
    def steps(self) -> float:
        return float(self._counts[0])

    def state_dict(self) -> dict[str, torch.Tensor]:
        """Under torch's names. These are its own tensors: write into them to resume."""
        kinds = {"exp_avg": self._means, "exp_avg_sq": self._squares, "step": self._counts}
        return {
            f"{name}.{kind}": tensor
            for kind, tensors in kinds.items()
            for name, tensor in zip(self._names, tensors, strict=True)
        }

    def step(self, loss: torch.Tensor, learning_rate: float) -> None:
        self.apply_gradients(torch.autograd.grad(loss, self._weights), learning_rate)

    def apply_gradients(self, grads: Sequence[torch.Tensor], learning_rate: float) -> None:
        with torch.no_grad():
            adam(
                *(self._weights, list(grads), self._means, self._squares, [], self._counts),
                fused=True,
                amsgrad=False,
                maximize=False,
                lr=learning_rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0.0,
            )


class TrainState:
    """Named networks and optimisers, to and from the plain arrays of a checkpoint."""

    def __init__(self, prefix: str, **parts: torch.nn.Module | Adam) -> None:
        self._prefix = prefix
        self._tensors: dict[str, torch.Tensor] = {}
        for name, part in parts.items():
            self._tensors |= with_prefix(f"{prefix}.{name}", part.state_dict())

    def checkpoint(self) -> dict[str, Array]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors.items()}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        """Format 1 has no names, and numbers the tensors in this order: `sac.0`, `sac.1`, ..."""
        for index, (name, tensor) in enumerate(self._tensors.items()):
            tensor.copy_(torch.tensor(checkpoint[name if name in checkpoint else f"{self._prefix}.{index}"]))
