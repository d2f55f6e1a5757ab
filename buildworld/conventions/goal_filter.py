"""Inferring the goal from feedback on one's moves."""

import numpy as np

from ..agents.rulebook import Rulebook
from ..core.arrays import Array
from ..core.errors import UnfitError
from ..core.jit.compiler import kernel
from ..core.rng import Stream
from .progress import good_actions, is_good

VOTERS = 32
"""The most goals that choose a row's action."""
MAX_DUE = 2**15
"""The most goals that are put to a test at once, which bounds the memory."""
MAX_MISSING = 0.01
"""The share of episodes whose goal may be missing from the sample, by Good and Turing's estimate."""
RULED_OUT = 2**30


@kernel("conventions")
def _due(errors: Array, tested: Array, heard: Array, rows: Array) -> tuple[Array, Array]:
    """Within `rows`, the goals that have the fewest errors so far and a verdict still to meet."""
    due, count = np.empty((2, MAX_DUE), np.int64), 0
    for row in rows:
        fewest = errors[row].min()
        for goal in range(errors.shape[1]):
            if errors[row, goal] == fewest and tested[row, goal] < heard[row] and count < MAX_DUE:
                due[0, count], due[1, count] = row, goal
                count += 1
    return due[0, :count], due[1, :count]


@kernel("conventions")
def _voters(errors: Array, streams: Array) -> tuple[Array, Array]:
    """Each row's goals with the fewest errors, or `VOTERS` of them at even steps from a drawn offset."""
    voters, count = np.empty((2, len(errors) * VOTERS), np.int64), 0
    for row in range(len(errors)):
        fewest, tied = errors[row].min(), 0
        for goal in range(errors.shape[1]):
            tied += errors[row, goal] == fewest
        credit = Stream(streams, row).integers(tied)
        for goal in range(errors.shape[1]):
            if errors[row, goal] == fewest:
                credit += min(VOTERS, tied)
                if credit >= tied:
                    voters[0, count], voters[1, count] = row, goal
                    credit, count = credit - tied, count + 1
    return voters[0, :count], voters[1, :count]


class GoalFilter:
    """For each of N episodes, finds the goals that contradict the fewest verdicts on its moves.

    A goal meets its next verdict only while it is among the best. So thousands of goals cost a few tests
    each, and one that a wrong verdict set back still returns.
    """

    def __init__(self, rules: Rulebook) -> None:
        self._rules = rules
        self.goals, counts = rules.goal_counts()
        if np.count_nonzero(counts == 1) > MAX_MISSING * counts.sum():
            raise UnfitError(f"a builder of feedback lists the goals, and there are over {len(counts):,}")

    def _moves_to_go(self, scenes: Array, goals: Array) -> Array:
        return self._rules.model.moves_to_go(self._rules.states(scenes, goals))

    def begin(self, scenes: Array) -> None:
        """From the first scenes, which never meet their goals."""
        self._moves = np.stack([self._moves_to_go(scene, self.goals) for scene in scenes])
        """[N, G], the moves to go after the last move on which each goal was tested."""
        self.errors = np.where(self._moves == 0, RULED_OUT, 0).astype(np.int32)
        """[N, G]. Each row's least values are exact, and the others are lower bounds."""
        self._tested, self._heard = np.zeros_like(self.errors), np.zeros(len(scenes), np.int64)
        scene = scenes.dtype, scenes.shape[1:]
        verdict = [("before", *scene), ("after", *scene), ("was_good", np.bool_), ("follows", np.bool_)]
        self._verdicts, self._last_scenes = np.zeros((len(scenes), 1), verdict), scenes.copy()

    def hear(self, rows: Array, before: Array, after: Array, was_good: Array) -> None:
        """In the given rows, a verdict on the move between two scenes. The arrays have all N rows."""
        if self._heard.max() == self._verdicts.shape[1]:
            self._verdicts = np.hstack([self._verdicts, self._verdicts])
        follows = (before == self._last_scenes).reshape(len(before), -1).all(axis=1)
        verdict = {"before": before, "after": after, "was_good": was_good, "follows": follows}
        for name, values in verdict.items():
            self._verdicts[name][rows, self._heard[rows]] = values[rows]
        self._last_scenes[rows] = after[rows]
        self._heard[rows] += 1
        while len((due := _due(self.errors, self._tested, self._heard, rows))[0]):
            self._test(*due)

    def _test(self, rows: Array, columns: Array) -> None:
        """Put each of these goals to its next verdict."""
        due, goals = (rows, columns), self.goals[columns]
        verdicts, before = self._verdicts[rows, self._tested[due]], self._moves[due]
        if (skips := ~verdicts["follows"]).any():
            before[skips] = self._moves_to_go(verdicts["before"][skips], goals[skips])
        self._moves[due] = after = self._moves_to_go(verdicts["after"], goals)
        self.errors[due] += is_good(before, after) != verdicts["was_good"]
        self._tested[due] += 1

    def favoured_actions(self, scenes: Array, streams: Array) -> Array:
        """A mask [N, A] of the actions that are good for most of the best goals."""
        rows, goals = _voters(self.errors, streams)
        good = good_actions(self._rules.model, self._rules.states(scenes[rows], self.goals[goals]))
        votes = np.add.reduceat(good, np.searchsorted(rows, np.arange(len(scenes))), dtype=np.int64)
        return np.asarray(votes == votes.max(axis=1, keepdims=True))
