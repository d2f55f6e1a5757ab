"""Conventions that methods invented, as integer networks. `studies/freeze_partners.py` makes them.

The integers are held in float64, where sums and products below 2**53 are exact in any order, fused or not.
So a matrix product is quick, and is the same on any processor and in any batch.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Observation
from ..core.checks import one_of
from ..core.errors import UnfitError
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER
from .halves import Half, Listener, Speaker, draw_among, draw_below, draw_weighted
from .progress import every_step

SPLITS = ("practice", "test")
TRAINED_ON = "BuildWorld-v0", {"size": [5, 6], "blocks": 3, "view": "vector", "messages": 18}
ONE = 2**10
"""Stands for 1 in inputs, weights, units and logits."""
CERTAIN = 2**24
"""Stands for 1 in probabilities and values."""
DISCOUNT = 19, 20
"""ABIG's 0.95."""
MAX_MOVES = 1024


class IntegerNetwork(NamedTuple):
    """Two hidden ReLU layers of H units over F features and a one-hot of S symbols, with A logits."""

    features: Array  # [F, H]
    symbols: Array  # [S, H], with the first bias
    hidden: Array  # [H, H]
    hidden_bias: Array  # [H]
    output: Array  # [H, A]
    output_bias: Array  # [A]

    def weights(self, features: Array, symbols: Array) -> Array:
        """The softmax before it is normalised, [N, K, A], for features [N, F] and symbols [N or 1, K]."""
        first = np.floor(np.rint(features.astype(np.float64) * ONE) @ self.features / ONE)
        units = np.maximum(first[:, None] + self.symbols[symbols], 0).reshape(-1, len(self.hidden))
        units = np.maximum(np.floor(units @ self.hidden / ONE) + self.hidden_bias, 0)
        logits = (np.floor(units @ self.output / ONE) + self.output_bias).astype(np.int64)
        weights = _exponentials().take(logits.max(axis=1, keepdims=True) - logits, mode="clip")
        return np.asarray(weights.reshape(len(features), symbols.shape[1], -1))

    def sample(self, features: Array, symbols: Array, streams: Array) -> Array:
        return draw_weighted(self.weights(features, symbols[:, None])[:, 0], streams)


def _powers(numerator: int, denominator: int, count: int) -> Array:
    """Those of a fraction from the 0th on, where `CERTAIN` is 1."""
    powers = [CERTAIN << 64]
    for _ in range(count - 1):
        powers.append(powers[-1] * numerator // denominator)
    return np.array([power >> 64 for power in powers])


@cache
def _exponentials() -> Array:
    """exp(-i / ONE), by Padé's approximant, until it is 0."""
    return _powers(2 * ONE - 1, 2 * ONE + 1, 17 * ONE)


@cache
def _leaf_values() -> Array:
    """By moves to go, the discounted return of a builder that obeys from then on."""
    kept, whole = DISCOUNT
    return np.asarray(_powers(kept, whole, MAX_MOVES) * whole // (whole - kept))


@cache
def pairs(method: str, split: str) -> list[Mapping[str, IntegerNetwork]]:
    """Each pair's network for each role."""
    path = files(__package__) / "networks" / f"{method}-{split}.npz"
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        layers = {
            role: [stored[f"{role}.{name}"].astype(np.float64) for name in IntegerNetwork._fields]
            for role in (ARCHITECT, BUILDER)
        }
        count = len(stored["seeds"])
    return [
        {role: IntegerNetwork(*(layer[pair] for layer in layers[role])) for role in layers}
        for pair in range(count)
    ]


class _Learned(Half):
    """Each trial has one of the split's pairs, whose symbols are dealt afresh."""

    def __init__(self, problem: Problem, seed: int, method: str, split: str = "practice") -> None:
        (id, trained), settings = TRAINED_ON, problem.settings
        fits = problem.id == id and not problem.own_code
        if not fits or any(settings[name] != value for name, value in trained.items()):
            described = ", ".join(f"{name}={value}" for name, value in trained.items())
            raise UnfitError(f"the frozen {method} plays only {id}'s own tasks, with {described}")
        self._source = method, one_of("split", split, SPLITS)
        super().__init__(problem, seed)

    def _meaning_count(self) -> int:
        return self._problem.messages

    def _forget(self, streams: Array) -> None:
        chosen = draw_below(len(pairs(*self._source)), streams)
        self._rows_of_pair = {int(pair): np.flatnonzero(chosen == pair) for pair in np.unique(chosen)}

    def _by_pair(self, role: str, choose: Callable[..., Array], *arrays: Array) -> Array:
        """`choose(network, *arrays, streams)` for the rows of each pair."""
        choices = np.empty(len(self._rows), np.int64)
        for pair, rows in self._rows_of_pair.items():
            network, streams = pairs(*self._source)[pair][role], self._rng[rows]
            choices[rows] = choose(network, *(array[rows] for array in arrays), streams)
            self._rng[rows] = streams
        return choices


class NetworkBuilder(_Learned, Listener):
    def _answer(self, scenes: Array, meanings: Array) -> Array:
        return self._by_pair(BUILDER, IntegerNetwork.sample, scenes, meanings)


class NetworkArchitect(_Learned, Speaker):
    """Samples its message from the scene, the goal and the builder's last action."""

    def _mean(self, observations: Observation) -> Array:
        features = np.hstack([observations["scene"], observations["goal"]])
        return self._by_pair(ARCHITECT, IntegerNetwork.sample, features, observations["builder_action"])


class PlanningArchitect(_Learned, Speaker):
    """Its network models the builder. It plans by expectimax, `depth` moves deep, with ABIG's leaf values."""

    def __init__(
        self, problem: Problem, seed: int, method: str, split: str = "practice", depth: int = 1
    ) -> None:
        super().__init__(problem, seed, method, split)
        self._depth = depth

    def _message_values(self, network: IntegerNetwork, states: Array, depth: int) -> Array:
        model, (kept, whole) = self._problem.model, DISCOUNT
        following = every_step(model, states)[0]
        moves = model.moves_to_go(following).astype(np.int64)
        if depth == 1:
            values = _leaf_values().take(np.maximum(moves, 1), mode="clip")
        else:
            values = self._message_values(network, following, depth - 1).max(axis=1) * kept // whole
        values = (values + CERTAIN * (moves == 0)).reshape(len(states), 1, -1)
        weights = network.weights(model.builder_scene(states), np.arange(self._problem.messages)[None])
        return np.asarray((weights * values).sum(axis=2) // weights.sum(axis=2))

    def _plan(self, network: IntegerNetwork, states: Array, streams: Array) -> Array:
        """As ABIG does, the first message that is within a millionth of the best."""
        values = self._message_values(network, states, self._depth)
        best = values.max(axis=1, keepdims=True)
        tied = values >= best - best // 10**6
        # At the goal ABIG's tree search scatters over the ties, where its one-step lookahead does not.
        scatters = (self._problem.model.moves_to_go(states) == 0) & (self._depth > 1)
        return np.where(scatters, draw_among(tied, streams), tied.argmax(axis=1))

    def _mean(self, observations: Observation) -> Array:
        return self._by_pair(ARCHITECT, self._plan, self._problem.model.from_observation(observations))
