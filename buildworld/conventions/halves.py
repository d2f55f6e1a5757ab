"""What all conventions share: a half works with meanings, and a code deals those to symbols.

Every draw here is made in integers or with one exactly rounded product, so it is the same on any processor.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Discrete

from ..agents.protocol import BatchAgent, row_count
from ..core.arrays import Array, Observation
from ..core.errors import AgentError, UnfitError
from ..core.jit.compiler import kernel
from ..core.problem import Problem
from ..core.rng import Stream, derive_seed, seeded_streams, uniforms


@kernel("conventions")
def draw_weighted(weights: Array, streams: Array) -> Array:
    """A column for each row, with a probability in proportion to its int64 weight."""
    columns = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        left = Stream(streams, row).integers(weights[row].sum())
        while columns[row] < weights.shape[1] - 1 and left >= weights[row, columns[row]]:
            left -= weights[row, columns[row]]
            columns[row] += 1
    return columns


def draw_among(allowed: Array, streams: Array) -> Array:
    """One of the true columns of each row."""
    return draw_weighted(allowed.astype(np.int64), streams)


def draw_below(count: int, streams: Array) -> Array:
    return (uniforms(streams) * count).astype(np.int64)


@kernel("conventions")
def _shuffled(streams: Array, messages: int) -> tuple[Array, Array]:
    """A permutation for each stream, and its inverse. The last entry, which is no message, stays in place."""
    symbols = np.empty((len(streams), messages + 1), np.int64)
    meanings = np.empty((len(streams), messages + 1), np.int64)
    for row in range(len(streams)):
        for meaning in range(messages + 1):
            other = Stream(streams, row).integers(meaning + 1) if meaning < messages else meaning
            symbols[row, meaning] = symbols[row, other]
            symbols[row, other] = meaning
        for meaning in range(messages + 1):
            meanings[row, symbols[row, meaning]] = meaning
    return symbols, meanings


class Code:
    """Deals a symbol to each meaning, once for a trial."""

    DEALS = 1
    SPANS_EPISODES = False

    def __init__(self, problem: Problem, streams: Array) -> None:
        deals = [_shuffled(streams, problem.messages) for _ in range(self.DEALS)]
        self.symbols, self.meanings = np.stack(deals, axis=1)  # each [deals, N, messages + 1]

    def deal_in_force(self, scenes: Array, episode: int, move: int) -> Array | int:
        return 0


class DriftingCode(Code):
    """Is dealt again at some move of the second or third episode."""

    DEALS = 2
    SPANS_EPISODES = True

    def __init__(self, problem: Problem, streams: Array) -> None:
        super().__init__(problem, streams)
        self._horizon = problem.horizon
        self._change = problem.horizon + draw_below(2 * problem.horizon, streams)

    def deal_in_force(self, scenes: Array, episode: int, move: int) -> Array:
        return (episode * self._horizon + move >= self._change).astype(np.int64)


class ContextualCode(Code):
    """Has one deal while something is held, and another otherwise."""

    DEALS = 2

    def __init__(self, problem: Problem, streams: Array) -> None:
        if problem.world.holding is None or problem.world.architect_scene_space is not None:
            raise UnfitError(f"this code depends on what is held, which {problem.id} does not show to both")
        super().__init__(problem, streams)
        self._holding = problem.world.holding

    def deal_in_force(self, scenes: Array, episode: int, move: int) -> Array:
        return np.asarray(self._holding(scenes), np.int64)


class Half(BatchAgent):
    """One role of a convention. Two halves match if they have the same `seed` and the same trial's seeds.

    Until `begin_trial` is called, every row is in the trial of seed 0.
    """

    def __init__(self, problem: Problem, seed: int, code: type[Code] = Code) -> None:
        if not problem.has_channel or not isinstance(problem.world.action_space, Discrete):
            raise UnfitError("a convention needs a channel of symbols, and a builder with discrete actions")
        if problem.timing != "turns":
            raise UnfitError("a convention needs timing='turns': its builder answers within the move")
        self._problem, self._actions = problem, int(problem.world.action_space.n)
        if problem.messages < (needed := self._meaning_count()):
            raise UnfitError(f"this convention needs {needed} symbols here, and messages={problem.messages}")
        self._salt, self._code_type = np.uint64(derive_seed(seed, "convention")), code
        self._is_in_trial = False
        self._deal([0])

    @property
    def remembers(self) -> bool:
        return self._code.SPANS_EPISODES

    @abstractmethod
    def _meaning_count(self) -> int:
        """Meanings are numbered from 0. The symbols that are dealt to higher numbers mean nothing."""

    def _forget(self, streams: Array) -> None:
        """At the start of a trial. Both halves get the same streams."""

    def _begin_episode(self) -> None:
        """At the start of each episode."""

    @abstractmethod
    def _act(self, observations: Observation, deal: Array | int) -> Array: ...

    def _deal(self, seeds: Sequence[int] | Array) -> None:
        streams = seeded_streams(np.array(seeds, np.uint64) ^ self._salt)
        self._code, self._rows = self._code_type(self._problem, streams), np.arange(len(streams))
        self._episode, self._move, self._streams = -1, 0, None
        self._forget(streams)

    def begin_trial(self, seeds: Sequence[int] | Array) -> None:
        """Become a new stranger in each row. A reset follows before each episode."""
        if np.ndim(seeds) != 1 or np.asarray(seeds).dtype.kind not in "iu" or np.min(seeds) < 0:
            raise AgentError(f"begin_trial needs a list of seeds from 0 up, one for each row, not {seeds!r}")
        self._deal(seeds)
        self._is_in_trial = True

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        if len(seeds) != len(self._rows):
            if self._is_in_trial:
                raise AgentError(f"{len(self._rows)} trials were begun, and {len(seeds)} episodes are reset")
            self._deal([0] * len(seeds))
        super().reset_batch(seeds)
        self._episode, self._move = self._episode + 1, 0
        self._begin_episode()

    def act_batch(self, observations: Observation) -> Array:
        if self._streams is None:
            self.reset_batch(range(row_count(observations)))
        self._rng = self.streams(row_count(observations))
        deal = self._code.deal_in_force(observations["scene"], self._episode, self._move)
        answers = self._act(observations, deal)
        self._move += 1
        return answers


class Speaker(Half):
    """An architect's half."""

    @abstractmethod
    def _mean(self, observations: Observation) -> Array:
        """A meaning for each row."""

    def _act(self, observations: Observation, deal: Array | int) -> Array:
        return np.asarray(self._code.symbols[deal, self._rows, self._mean(observations)])


class Listener(Half):
    """A builder's half."""

    @abstractmethod
    def _answer(self, scenes: Array, meanings: Array) -> Array:
        """An action for each row. The meaning of no message is `problem.messages`."""

    def _act(self, observations: Observation, deal: Array | int) -> Array:
        meanings = self._code.meanings[deal, self._rows, observations["message"]]
        return self._answer(observations["scene"], meanings)
