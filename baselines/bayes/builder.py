"""A builder's joint posterior over the architect's style, its code and the goal.

**The model.** In each move the architect means something, by its scheme: a good action (`COMMANDS`), whether
the last move was good (`FEEDBACK`), or "good" and otherwise a good action (`MIXED`). Its code turns that into
a symbol, with noise. The goal is new in each episode. At any move the partner may start afresh.

**The filter** is a beam of hypotheses. Each has a style, a *group* of goals, and a posterior over the code,
which is thus integrated out (Rao-Blackwellised). Goals stay in one group for as long as they would have made
the architect mean the same, so thousands of them need few hypotheses. A group splits where they part.

**The action** is the likeliest to be good, which also puts the leading goal to the test.
"""

from typing import NamedTuple

import numpy as np

from buildworld import Array, Model, Observation, kernel
from buildworld.conventions import is_good
from buildworld.extend import borrowed

from .codes import condition_dealt, condition_free
from .goals import Prospects, look_ahead

COMMANDS, FEEDBACK, MIXED = range(3)
GOOD, BAD, NOTHING = -3, -2, -1
"""The meanings that follow the actions."""
FREE = 0


class Style(NamedTuple):
    scheme: int
    synonyms: int
    """The symbols of each meaning in a dealt code, or `FREE`."""
    noise: float
    prior: float
    hazard: float
    """The probability in each move that such a partner starts afresh."""
    rest: float = 0.0
    """If not 0, what it sends while the goal holds is counted apart, from a Dirichlet prior this strong."""


STYLES = (
    Style(COMMANDS, 1, noise=0.003, prior=0.15, hazard=0.005),
    Style(COMMANDS, 1, noise=0.25, prior=0.1, hazard=0.002),
    Style(COMMANDS, 3, noise=0.01, prior=0.1, hazard=0.002),
    Style(FEEDBACK, 1, noise=0.003, prior=0.15, hazard=0.002),
    Style(FEEDBACK, 1, noise=0.25, prior=0.1, hazard=0.002),
    Style(MIXED, 1, noise=0.01, prior=0.1, hazard=0.002),
    Style(COMMANDS, FREE, noise=0.03, prior=0.08, hazard=0.0005, rest=2),
    Style(COMMANDS, FREE, noise=0.05, prior=0.08, hazard=0.0005, rest=30),
    Style(COMMANDS, FREE, noise=0.3, prior=0.08, hazard=0.0005, rest=30),
    Style(FEEDBACK, FREE, noise=0.1, prior=0.03, hazard=0.0005),
    Style(MIXED, FREE, noise=0.1, prior=0.03, hazard=0.0005),
)
RATE_PRIOR = 0.3, 1.0
"""The count and the exposure that a symbol of a free code starts with."""
GOAL_HAZARD = 0.003
"""After a symbol that was less likely than chance, the goals that were dropped return with this weight."""
BOREDOM = 0.1
"""What an action loses for each time that it was taken in this scene, while the goal seems unmet."""
BEAM, BEAM_ENTRIES, NEGLIGIBLE = 512, 2**21, 1e-5


class Codes(NamedTuple):
    """H posteriors over the code. See `codes`."""

    style: Array  # [H]
    owners: Array  # [H, K, M]
    counts: Array  # [H, M]
    exposure: Array  # [H, K]
    rest_counts: Array  # [H, M]

    def of(self, rows: Array) -> "Codes":
        return Codes(*(part.take(rows, axis=0) for part in self))


class Styles(NamedTuple):
    """The columns [S] of the styles that fit a channel."""

    scheme: Array
    synonyms: Array
    noise: Array
    prior: Array
    hazard: Array
    rest: Array
    capacity: Array
    """[S, K]: the symbols of each meaning, or in a free code 1 for each meaning that it has."""


def _fitting_styles(symbols: int, actions: int) -> Styles:
    meanings = np.zeros((3, actions + 3))
    meanings[[COMMANDS, MIXED], :actions] = meanings[[FEEDBACK, MIXED], GOOD] = meanings[FEEDBACK, BAD] = 1
    styles = [style for style in STYLES if style.synonyms * meanings[style.scheme].sum() <= symbols]
    scheme, synonyms, *others = (np.array(column) for column in zip(*styles, strict=True))
    capacity = meanings[scheme] * np.maximum(synonyms, 1)[:, None]
    capacity[:, NOTHING] = np.where(synonyms == FREE, 1, symbols - capacity.sum(axis=1))
    return Styles._make([scheme, synonyms, *others, capacity])


def _blank_codes(capacity: Array, symbols: int) -> Codes:
    owners = (capacity / capacity.sum(axis=1, keepdims=True)).astype(np.float32)
    counts = np.full((len(capacity), symbols), RATE_PRIOR[0], np.float32)
    exposure = np.full_like(owners, RATE_PRIOR[1])
    return Codes(np.arange(len(capacity)), owners[..., None].repeat(symbols, 2), counts, exposure, 0 * counts)


@kernel("bayes")
def _hear(codes: Codes, styles: Styles, meant: Array, holds: Array, symbol: int) -> Array:
    """Update each code in place, given P(meaning) [H, K]. Returns the probabilities [H] of the symbol."""
    codes, styles, meant = borrowed(codes), borrowed(styles), borrowed(meant)
    rows, meanings, symbols = codes.owners.shape
    evidence, weights, scratch = np.empty(rows), np.empty(meanings), np.empty(symbols, np.float32)
    for h in range(rows):
        style = codes.style[h]
        synonyms, noise, capacity = styles.synonyms[style], styles.noise[style], styles.capacity[style]
        if holds[h] and styles.rest[style] > 0:
            counts, prior = codes.rest_counts[h], styles.rest[style]
            evidence[h] = (counts[symbol] + prior / symbols) / (counts.sum() + prior)
            counts[symbol] += 1
        elif synonyms != FREE:
            for k in range(meanings):
                weights[k] = (1 - noise) * meant[h, k] / synonyms + noise / symbols
            evidence[h] = condition_dealt(codes.owners[h], capacity, symbol, weights, scratch)
        else:
            slip = noise / capacity.sum()
            for k in range(meanings):
                weights[k] = (1 - noise) * meant[h, k] + slip * capacity[k]
            counts, exposure = codes.counts[h], codes.exposure[h]
            evidence[h] = condition_free(codes.owners[h], counts, exposure, symbol, weights, scratch)
    return evidence


def _meanings(good: Array, was_good: Array) -> Array:
    """P(meaning) [schemes, G, K]."""
    meant = np.zeros((3, len(good), good.shape[1] + 3))
    meant[COMMANDS, :, :GOOD] = good / good.sum(axis=1, keepdims=True)
    meant[MIXED] = meant[COMMANDS] * ~was_good[:, None]
    meant[FEEDBACK, :, GOOD] = meant[MIXED, :, GOOD] = was_good
    meant[FEEDBACK, :, BAD] = ~was_good
    return meant


class InferringBuilder:
    def __init__(self, model: Model, goals: Array, goal_prior: Array, symbols: int, actions: int) -> None:
        self._model, self._goals, self._goal_prior = model, goals, goal_prior
        self._symbols, self._actions = symbols, actions
        self._styles = _fitting_styles(symbols, actions)
        self._blanks = _blank_codes(self._styles.capacity, symbols)
        self._beam = max(len(STYLES), min(BEAM, BEAM_ENTRIES // self._blanks.owners[0].size))
        self._hash = np.random.default_rng(0).integers(2**62, size=actions + 3)
        self._codes, self._weights = self._blanks, self._styles.prior / self._styles.prior.sum()

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._scene = b""
        self._taken: dict[bytes, Array] = {}

    def act(self, observation: Observation) -> int:
        scene, symbol = observation["scene"], int(observation["message"])
        was_good = self._see(scene) if self._scene else self._begin(scene)
        self._scene = scene.tobytes()
        if symbol < self._symbols and self._update(symbol, was_good) < 1 / self._symbols:
            self._revive(scene)
        return self._choose()

    def _look_ahead(self, scene: Array, goals: Array) -> Prospects:
        return look_ahead(self._model, scene, self._goals.take(goals, axis=0), self._actions)

    def _begin(self, scene: Array) -> Array:
        """Keep the codes, and put all goals into one group. No move has been good yet."""
        prospects = self._look_ahead(scene, np.arange(len(self._goals)))
        self._possible = prospects.unmet()
        self._live = np.flatnonzero(self._possible)
        """The goals that are still supposed. `_prospects` and `_group_of_goal` have a row for each."""
        self._prospects, self._group_of_goal = prospects.of(self._live), np.zeros_like(self._live)
        self._group = np.zeros(len(self._weights), np.int64)
        """Of each hypothesis."""
        return np.zeros(len(self._live), np.bool_)

    def _see(self, scene: Array) -> Array:
        """Returns whether the last move was good, for each live goal."""
        before = self._prospects.moves_to_go
        if scene.tobytes() != self._scene:
            self._prospects = self._look_ahead(scene, self._live)
        return np.asarray(is_good(before, self._prospects.moves_to_go))

    def _update(self, symbol: int, was_good: Array) -> float:
        """Returns the probability that the symbol had."""
        good, holds, old = self._prospects.good, self._prospects.moves_to_go == 0, self._group_of_goal
        keys = np.column_stack([good, was_good, holds, old]) @ self._hash
        _, members, new = np.unique(keys, return_index=True, return_inverse=True)
        prior, origins = self._goal_prior[self._live], old[members]
        self._branch(origins, np.bincount(new, prior) / np.bincount(old, prior)[origins])

        members = members[self._group]
        meant = _meanings(good[members], was_good[members])
        meant = meant[self._styles.scheme[self._codes.style], np.arange(len(members))]
        joint = self._weights * _hear(self._codes, self._styles, meant, holds[members], symbol)
        evidence, self._weights = joint.sum() / self._weights.sum(), joint / joint.sum()

        kept = (np.bincount(self._group, self._weights, len(origins)) > self._floor(self._weights))[new]
        self._live, self._group_of_goal, self._prospects = (
            self._live[kept],
            new[kept],
            self._prospects.of(kept),
        )
        return float(evidence)

    @staticmethod
    def _floor(weights: Array) -> float:
        return float(NEGLIGIBLE * weights.max())

    def _branch(self, origins: Array, shares: Array) -> None:
        """Group i is now the share `shares[i]` of the old group `origins[i]`. Each also gets blank codes."""
        parents, groups = np.nonzero(self._group[:, None] == origins)
        weights = self._weights[parents] * shares[groups]
        afresh = np.bincount(groups, weights * self._styles.hazard[self._codes.style[parents]], len(origins))
        styles, blank_groups = np.divmod(np.arange(len(self._styles.prior) * len(origins)), len(origins))
        weights = np.concatenate([weights, self._styles.prior[styles] * afresh[blank_groups]])
        parents = np.concatenate([parents, len(self._weights) + styles])

        kept = np.flatnonzero(weights > self._floor(weights))
        if len(kept) > self._beam:
            kept = kept[np.argsort(-weights[kept], kind="stable")[: self._beam]]
        self._codes = Codes(*map(np.concatenate, zip(self._codes, self._blanks, strict=True))).of(
            parents[kept]
        )
        self._group, self._weights = np.concatenate([groups, blank_groups])[kept], weights[kept]

    def _revive(self, scene: Array) -> None:
        """The goals that were dropped become a new group, under the codes as they stand."""
        dropped = self._possible.copy()
        dropped[self._live] = False
        weights = self._weights * GOAL_HAZARD * self._goal_prior[dropped].sum() / self._goal_prior.sum()
        parents, goals = np.flatnonzero(weights > self._floor(self._weights)), np.flatnonzero(dropped)
        if len(parents):
            group, prospects = self._group.max() + 1, self._look_ahead(scene, goals)
            self._live = np.concatenate([self._live, goals])
            self._prospects = Prospects(*map(np.concatenate, zip(self._prospects, prospects, strict=True)))
            self._group_of_goal = np.concatenate([self._group_of_goal, np.full(len(goals), group)])
            self._codes = self._codes.of(np.concatenate([np.arange(len(weights)), parents]))
            self._group = np.concatenate([self._group, np.full(len(parents), group)])
            self._weights = np.concatenate([self._weights, weights[parents]])

    def _choose(self) -> int:
        prior, groups = self._goal_prior[self._live], self._group_of_goal
        posterior = (
            prior * np.bincount(self._group, self._weights)[groups] / np.bincount(groups, prior)[groups]
        )
        taken = self._taken.setdefault(self._scene, np.zeros(self._actions))
        unmet = posterior @ (self._prospects.moves_to_go > 0)
        values = posterior @ self._prospects.good - BOREDOM * unmet * taken
        action = int(np.argmax(values + 1e-9 * self._rng.random(self._actions)))
        taken[action] += 1
        return action
