"""Adam, compiled, over a network whose weights are views of one vector."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from buildworld import Array, unchecked_rule

from .matmul import aligned_zeros

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
NEGLIGIBLE = np.float32(1e-30)  # smaller numbers count as 0, before they turn denormal and slow
ZERO = np.float32(0)


class AdamState(NamedTuple):
    """Adam's vectors, each with an entry for every weight."""

    weights: Array
    grads: Array
    means: Array
    squares: Array
    rates: Array

    @classmethod
    def zeros(cls, shapes: Sequence[tuple[int, ...]]) -> "AdamState":
        return cls(*(aligned_zeros(sum(map(math.prod, shapes))) for _ in cls._fields))


def views(vector: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return list(map(np.reshape, np.split(vector, ends[:-1]), shapes))


@unchecked_rule
def adam_step(adam: AdamState, step: int) -> None:
    """Also clears the gradients."""
    weights, grads, means, squares, rates = adam
    unbias_mean = np.float32(1 / (1 - BETA1**step))
    unbias_root = np.float32(1 / math.sqrt(1 - BETA2**step))
    for at in range(len(weights)):
        grad = grads[at]
        mean = np.float32(BETA1) * means[at] + np.float32(1 - BETA1) * grad
        square = np.float32(BETA2) * squares[at] + np.float32(1 - BETA2) * grad * grad
        weights[at] -= rates[at] * unbias_mean * mean / (np.sqrt(square) * unbias_root + np.float32(EPSILON))
        means[at] = mean if abs(mean) > NEGLIGIBLE else ZERO
        squares[at] = square if square > NEGLIGIBLE else ZERO
        grads[at] = ZERO
