"""What is measured of a course of lessons. No test gives feedback, or counts against the budget."""

from collections.abc import Mapping, Sequence

import numpy as np

from buildworld import Array, Problem, derive_seed
from buildworld.stacking import ACHIEVED, GOALS

from ..gcrl.inference import succeeded
from ..gcrl.scores import by_class
from .learners import Learner
from .lessons import best_guesses, practise
from .participants import SHOWING, Demonstration, Participant, Signal
from .pursuit import drawn_goals, pursue

TEST_EPISODES, FINAL_STARTS, FINAL_SIGNALS = 350, 40, 700
"""For a point of the curve; for each goal at the end; and for each accuracy at the end."""


def _endings(problem: Problem, learner: Participant, goals: Array, seed: int) -> tuple[Array, Array]:
    """Success [N] and the last predicates [N, 9], when the learner is simply given the goals."""
    rng = np.random.default_rng(seed)
    pursuit = learner.pursuit(rng.integers(2**32, size=len(goals)))
    last = pursue(problem, rng.integers(2**62, size=len(goals)), goals, pursuit)[0][:, -1]
    return succeeded(last, GOALS[goals], problem.settings["match"]), last[:, ACHIEVED:]


def success_now(problem: Problem, learner: Participant, seed: int) -> dict[str, float]:
    """On the same drawn episodes each time, by the environment's rule and if all predicates must match."""
    goals = drawn_goals(problem, derive_seed(seed, "test goals"), TEST_EPISODES)
    success, achieved = _endings(problem, learner, goals, derive_seed(seed, "test"))
    exact = success & (achieved == GOALS[goals]).all(axis=1)
    return {"success": float(success.mean()), "success_exact": float(exact.mean())}


def success_by_class(problem: Problem, learner: Participant, seed: int) -> dict[str, float]:
    goals = np.repeat(np.arange(len(GOALS)), FINAL_STARTS)
    success, achieved = _endings(problem, learner, goals, derive_seed(seed, "goals"))
    return by_class(success.reshape(len(GOALS), -1), achieved.reshape(len(GOALS), FINAL_STARTS, -1))


def area(rows: Sequence[Mapping[str, float]], axis: str, end: float, metric: str = "success") -> float:
    """100 times the mean success from 0 to `end`, with straight lines between the tests."""
    moments, success = np.array([(row[axis], row[metric]) for row in rows]).T
    within = np.append(moments[moments < end], end)
    return float(100 * np.trapezoid(np.interp(within, moments, success), within) / end)


def inference_scores(
    problem: Problem, teacher: Participant | None, learner: Participant, modalities: Sequence[str], seed: int
) -> dict[str, float]:
    """Each accuracy is the share of first guesses that are right."""
    goals = drawn_goals(problem, derive_seed(seed, "inference goals"), FINAL_SIGNALS)
    rng = np.random.default_rng(derive_seed(seed, "inference"))

    def accuracy(reader: Participant, signals: Sequence[Signal]) -> float:
        return float(np.mean(best_guesses(reader.beliefs(signals), rng) == goals))

    scores = {}
    for modality in modalities if teacher else ():
        assert teacher is not None
        signals = teacher.signals(goals, modality, problem.horizon)
        scores[f"accuracy_{modality}"] = accuracy(learner, signals)
        if modality == SHOWING:
            endings = np.array([signal[0][-1, ACHIEVED:] for signal in signals])
            scores["ambiguity"] = float((endings != GOALS[goals]).any(axis=1).mean())
            if hasattr(teacher.agent, "infer"):
                scores["teacher_own_goal"] = accuracy(teacher, signals)
    # A learner of the user's that was only ever told may be unable to read a demonstration.
    if SHOWING in modalities or isinstance(learner.agent, Learner):
        own = [Demonstration(*episode[:2]) for episode in practise(problem, learner, goals, rng)]
        scores["own_goal"] = accuracy(learner, own)
    return scores
