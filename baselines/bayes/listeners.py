"""The three families of builders that the architect supposes: commanded, judged, and creatures of habit.

Letters: M symbols, A actions, K meanings, G supposed goals (the first is the true one), H hypotheses.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from buildworld import Array, kernel
from buildworld.extend import borrowed

from .codes import condition_dealt

ENTROPY, VALUE = -2, -1
"""The columns of a forecast that follow the actions."""
SILENT, PRAISED, BLAMED = range(3)
"""What a builder may have been told of its last move."""
LENIENCY = 0.01
"""The weight that a simulated builder leaves to a goal for each verdict that contradicts it."""


class Situation:
    def __init__(self, scene: Array, good: Array, was_good: Array | None) -> None:
        """`good` [G, A] marks the good actions. `was_good` [G] is None before the first move."""
        self.scene, self.good, self.was_good = scene, good, was_good

    @cached_property
    def agreement(self) -> Array:
        """[3, G]: the factor by which each verdict weighs each goal."""
        agreement = np.ones((3, len(self.good)), np.float32)
        if self.was_good is not None:
            agreement[PRAISED, ~self.was_good] = agreement[BLAMED, self.was_good] = LENIENCY
        return agreement

    def policy(self, beliefs: Array, sharpness: Any, slip: Any) -> Array:
        """P(action) [3, A, H] after each verdict, for builders with these weights [G, H] over the goals.

        Each takes the action that is good for most of its goals: here, a softmax of that share.
        """
        votes = (self.agreement[:, None] * self.good.T) @ beliefs / (self.agreement @ beliefs)[:, None]
        probs = np.exp(sharpness * (votes - votes.max(axis=1, keepdims=True)))
        return np.asarray(probs * ((1 - slip) / probs.sum(axis=1, keepdims=True)) + slip / votes.shape[1])


def entropy(probs: Array, axis: int = -1) -> Array:
    return np.asarray(-(probs * np.log(np.maximum(probs, 1e-30))).sum(axis=axis))


def _with_entropy_and_value(probs: Array, values: Array) -> Array:
    return np.concatenate([probs, entropy(probs)[..., None], values[..., None]], axis=-1)


class Family(ABC):
    weights: Array
    """[H]. Those of all families sum to 1."""

    @abstractmethod
    def forecast(self, situation: Situation) -> Array:
        """[M, A + 2]: for each symbol, the weighted sums of P(action), of its entropy, and of the value."""

    @abstractmethod
    def update(self, situation: Situation, symbol: int, action: int) -> None:
        """After `forecast`: multiply the weights by the probability of this answer, and learn from it."""

    @abstractmethod
    def renew(self) -> None:
        """After each move, drop hypotheses and add fresh ones."""

    @abstractmethod
    def begin_episode(self, goals: int) -> None: ...

    def simulates(self) -> bool:
        """Whether it needs any goal but the true one for the rest of this episode."""
        return False


class Obedience(NamedTuple):
    synonyms: Any
    noise: Any
    prior: Any
    mixed: Any = False
    """Whether it also has a symbol for "good", and unless it is commanded goes by the goal that it infers."""


OBEDIENCES = (
    Obedience(1, noise=0.005, prior=0.2),
    Obedience(1, noise=0.3, prior=0.1),
    Obedience(3, noise=0.01, prior=0.1),
    Obedience(1, noise=0.01, prior=0.1, mixed=True),
)
GOOD, NOTHING = -2, -1
"""The meanings that follow the actions."""
MIXED_SHARPNESS, MIXED_SLIP = 8, 0.1
HAZARD, BEAM, NEGLIGIBLE = 0.005, 32, 1e-5


@kernel("bayes")
def _answered(owners: Array, capacity: Array, symbol: int, likelihood: Array) -> Array:
    evidence, scratch = np.empty(len(owners)), np.empty(owners.shape[2], np.float32)
    owners, capacity, likelihood = borrowed(owners), borrowed(capacity), borrowed(likelihood)
    for h in range(len(owners)):
        evidence[h] = condition_dealt(owners[h], capacity[h], symbol, likelihood[h], scratch)
    return evidence


class Commanded(Family):
    """Builders that obey a dealt code. A hypothesis is a style and the move at which the code was dealt."""

    def __init__(self, symbols: int, actions: int, sees_world: bool) -> None:
        styles = Obedience(*map(np.array, zip(*OBEDIENCES, strict=True)))
        fits = (styles.synonyms * actions + styles.mixed <= symbols) & (sees_world | ~styles.mixed)
        self._styles = styles = Obedience(*(column[fits] for column in styles))
        self._capacity = np.zeros((fits.sum(), actions + 2))
        self._capacity[:, :actions], self._capacity[:, GOOD] = styles.synonyms[:, None], styles.mixed
        self._capacity[:, NOTHING] = symbols - self._capacity.sum(axis=1)
        self._blanks = (self._capacity / symbols)[..., None].repeat(symbols, axis=2).astype(np.float32)
        self._answers = np.full((*self._capacity.shape, actions), 1 / actions)
        """P(action) [styles, K, A]."""
        self._answers[:, :actions] += (1 - styles.noise[:, None, None]) * (np.eye(actions) - 1 / actions)
        self._owners, self._style = self._blanks.copy(), np.arange(fits.sum())
        self.weights = styles.prior.copy()

    def begin_episode(self, goals: int) -> None:
        self._agreement = np.ones((3, self._blanks.shape[2], goals))
        """[3, M, G]: how this episode's uses of a symbol weigh each goal, if the symbol is each verdict."""
        self._add(self._styles.mixed)

    def simulates(self) -> bool:
        return bool(self._styles.mixed[self._style].any())

    def forecast(self, situation: Situation) -> Array:
        if self.simulates():
            # The best mixed hypothesis stands for all. To such a builder a command is also a blame.
            best = np.argmax(self._styles.mixed[self._style])
            owners = self._owners[best]
            verdicts = np.array([owners[NOTHING], owners[GOOD], owners[:GOOD].sum(axis=0)])
            beliefs = np.log((verdicts[..., None] * self._agreement).sum(axis=0)).sum(axis=0)
            policy = situation.policy(np.exp(beliefs - beliefs.max())[:, None], MIXED_SHARPNESS, MIXED_SLIP)
            self._answers[self._style[best], [NOTHING, GOOD]] = policy[[SILENT, PRAISED], :, 0]
        outcomes = _with_entropy_and_value(self._answers, self._answers @ situation.good[0])[self._style]
        return np.tensordot(self._owners, outcomes * self.weights[:, None, None], ([0, 1], [0, 1]))

    def update(self, situation: Situation, symbol: int, action: int) -> None:
        likelihood = self._answers[self._style, :, action]
        self.weights *= _answered(self._owners, self._capacity[self._style], symbol, likelihood)
        if self.simulates():
            agreement = self._agreement[:, symbol] * situation.agreement
            self._agreement[:, symbol] = np.maximum(agreement / agreement.max(axis=1, keepdims=True), 1e-30)

    def renew(self) -> None:
        self._add(~self._styles.mixed)

    def _add(self, styles: Array) -> None:
        """Give each of these styles a blank code, and keep the best hypotheses, in order."""
        weights = np.concatenate([self.weights, HAZARD * self._styles.prior * styles])
        kept = np.argsort(-weights, kind="stable")[: min(BEAM, np.count_nonzero(weights > NEGLIGIBLE))]
        self._owners = np.concatenate([self._owners, self._blanks])[kept]
        self._style, self.weights = np.concatenate([self._style, np.arange(len(styles))])[kept], weights[kept]


class Inference(NamedTuple):
    sharpness: Any
    slip: Any
    loss: Any
    """The probability that a verdict does not reach it."""
    prior: Any


INFERENCES = (Inference(40, slip=0.02, loss=0.0, prior=0.1), Inference(15, slip=0.05, loss=0.2, prior=0.1))
HONESTY = 0.5
"""The value of a true verdict, and the cost of a false one, in good moves."""
EPISODE_HAZARD, NEGLIGIBLE_PAIR = 0.01, 1e-8


class Judged(Family):
    """Builders that infer the goal from feedback. A hypothesis is a style and the symbols for good and bad.

    Each is simulated: it has the weights over the goals that such a builder would have by now.
    """

    def __init__(self, symbols: int) -> None:
        self._symbols = np.arange(symbols)
        style, *code = np.nonzero(np.broadcast_to(1 - np.eye(symbols), (len(INFERENCES), symbols, symbols)))
        self._all_codes, self._all_styles = np.array(code), np.array(INFERENCES, np.float32)[style].T
        self._prior = Inference(*self._all_styles).prior.astype(float) / (symbols * (symbols - 1))
        self._live, self.weights = np.arange(len(style)), self._prior.copy()

    def begin_episode(self, goals: int) -> None:
        weights = EPISODE_HAZARD * self._prior
        weights[self._live] += self.weights
        self._live, self.weights = np.arange(len(weights)), weights
        self._beliefs = np.full((goals, len(weights)), 1 / goals, np.float32)

    def simulates(self) -> bool:
        return len(self._live) > 0

    def forecast(self, situation: Situation) -> Array:
        forecast = np.zeros((len(self._symbols), situation.good.shape[1] + 2))
        if not self.simulates():
            return forecast
        style = Inference(*self._all_styles[:, self._live])
        policy = situation.policy(self._beliefs, style.sharpness, style.slip)
        self._policy = policy = policy + style.loss * (policy[SILENT] - policy)
        outcomes = np.concatenate([policy, entropy(policy, axis=1)[:, None]], axis=1)
        named = (self._all_codes[:, self._live, None] == self._symbols) * self.weights[:, None]  # [2, H, M]
        changes = ((outcomes[PRAISED:] - outcomes[SILENT]) @ named).sum(axis=0)
        forecast[:, :VALUE] = outcomes[SILENT] @ self.weights + changes.T
        if situation.was_good is not None:
            praises, blames = named.sum(axis=1)
            forecast[:, VALUE] = HONESTY * (praises - blames if situation.was_good[0] else blames - praises)
        return forecast

    def update(self, situation: Situation, symbol: int, action: int) -> None:
        if not self.simulates():
            return
        good, bad = self._all_codes[:, self._live] == symbol
        verdicts, policy = PRAISED * good + BLAMED * bad, self._policy[:, action]
        likelihood = np.take_along_axis(policy, verdicts[None], axis=0)[0]
        self.weights *= likelihood
        told = np.flatnonzero(verdicts)
        lost = (
            Inference(*self._all_styles[:, self._live[told]]).loss * policy[SILENT, told] / likelihood[told]
        )
        before = self._beliefs[:, told]
        after = before * situation.agreement[verdicts[told]].T
        self._beliefs[:, told] = np.maximum(lost * before + (1 - lost) * after / after.sum(axis=0), 1e-20)

    def renew(self) -> None:
        if not (kept := self.weights > NEGLIGIBLE_PAIR).all():
            self._live, self.weights, self._beliefs = (
                self._live[kept],
                self.weights[kept],
                self._beliefs[:, kept],
            )


class Habit(NamedTuple):
    anywhere: Any
    """How much an earlier answer counts in any scene."""
    nearby: Any
    """How much more it counts in the same scene. This fades with the squared distance between the two."""
    optimism: Any
    """How far a symbol that was never tried is valued above chance, where 1 is a sure good move."""
    prior: Any


HABITS = Habit(1, nearby=0, optimism=0.9, prior=0.1), Habit(0.05, nearby=2, optimism=0.6, prior=0.1)
BANDWIDTH = 0.3
"""As a share of the mean squared distance to the earlier scenes."""
HABIT_HAZARD, MEMORY = 0.001, 512


class Habitual(Family):
    """Builders with any policy, such as a network's: Dirichlet counts of the answers to each symbol."""

    def __init__(self, symbols: int, actions: int) -> None:
        self._shape, self._habits = (symbols, actions), Habit(*np.array(HABITS, float).T)
        self._scenes: Array | None = None
        self._cells = np.zeros(0, np.int64)
        """For each earlier scene, symbol × A + action."""
        self.weights = self._habits.prior.copy()

    def begin_episode(self, goals: int) -> None:
        pass

    def forecast(self, situation: Situation) -> Array:
        habits, (symbols, actions) = self._habits, self._shape
        nearness = np.zeros(0)
        if self._scenes is not None:
            distances = np.square(self._scenes - situation.scene).sum(axis=1)
            nearness = np.exp(-distances / (BANDWIDTH * distances.mean() + 1e-12))
        everywhere, near = (np.bincount(self._cells, each, symbols * actions) for each in (None, nearness))
        counts = (np.outer(habits.anywhere, everywhere) + np.outer(habits.nearby, near)).reshape(
            -1, *self._shape
        )
        totals = counts.sum(axis=2) + 1
        self._probs = (counts + 1 / actions) / totals[..., None]
        values = (
            self._probs @ situation.good[0]
            + habits.optimism[:, None] * (1 - situation.good[0].mean()) / totals
        )
        return np.tensordot(self.weights, _with_entropy_and_value(self._probs, values), 1)

    def update(self, situation: Situation, symbol: int, action: int) -> None:
        self.weights *= self._probs[:, symbol, action]
        scene = situation.scene[None].astype(np.float32)
        self._scenes = scene if self._scenes is None else np.concatenate([self._scenes, scene])[-MEMORY:]
        self._cells = np.append(self._cells, symbol * self._shape[1] + action)[-MEMORY:]

    def renew(self) -> None:
        self.weights += HABIT_HAZARD * self._habits.prior
