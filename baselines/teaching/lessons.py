"""Lessons: signal, guess the goal, retry, practise.

The teacher's goals are read in two places only: to ask for a signal, and to say right or wrong.
"""

from typing import NamedTuple

import numpy as np

from buildworld import Array, Problem
from buildworld.stacking import GOALS

from .participants import TELLING, Demonstration, Episode, Participant, Signal
from .pursuit import Curriculum, pursue


class Exchange(NamedTuple):
    """How the signalling of N lessons ended."""

    signals: list[Signal]
    """The last of each lesson."""
    guesses: Array  # [N], the learner's last
    tries: Array  # [N]
    understood: Array  # [N], whether the last guess was right


def best_guesses(beliefs: Array, rng: np.random.Generator) -> Array:
    """Ties are drawn. They are taken to within rounding, as goals that are alike sum in other orders."""
    tied = beliefs >= beliefs.max(axis=1, keepdims=True) * (1 - 1e-9)
    return np.asarray((tied * rng.uniform(1, 2, beliefs.shape)).argmax(axis=1))


def converse(
    teacher: Participant,
    learner: Participant,
    goals: Array,
    modality: str,
    tries: int,
    horizon: int,
    rng: np.random.Generator,
) -> Exchange:
    """The learner guesses the goal that it finds likeliest, of those that it was not told are wrong."""
    last: dict[int, Signal] = {}
    guesses, tried = np.zeros(len(goals), np.int64), np.zeros((len(goals), len(GOALS)), np.bool_)
    understood = np.zeros(len(goals), np.bool_)
    for _ in range(tries):
        if not len(rows := np.flatnonzero(~understood)):
            break
        signals = teacher.signals(goals[rows], modality, horizon)
        guesses[rows] = best_guesses(np.where(tried[rows], -1, learner.beliefs(signals)), rng)
        understood[rows], tried[rows, guesses[rows]] = guesses[rows] == goals[rows], True
        learner.feedback(signals, guesses[rows], understood[rows])
        last.update(zip(rows.tolist(), signals, strict=True))
    return Exchange(list(last.values()), guesses, tried.sum(axis=1), understood)


def practise(
    problem: Problem,
    learner: Participant,
    goals: Array,
    rng: np.random.Generator,
    *,
    by_subgoals: bool = False,
) -> list[Episode]:
    """An episode for each goal. By subgoals, an episode's goal is the last subgoal pursued."""
    pursuit = learner.pursuit(rng.integers(2**32, size=len(goals)), practising=True)
    curriculum = Curriculum(pursuit, goals, problem.settings["match"])
    seeds = rng.integers(2**62, size=len(goals))
    scenes, actions = pursue(problem, seeds, goals, curriculum if by_subgoals else pursuit)
    pursued = (curriculum.pursued if by_subgoals else goals).tolist()
    return [Episode(*each, is_demonstration=False) for each in zip(scenes, actions, pursued, strict=True)]


def teach(
    problem: Problem,
    teacher: Participant,
    learner: Participant,
    goals: Array,
    modality: str,
    tries: int,
    seed: int,
) -> Exchange:
    """A lesson for each goal, all at once."""
    rng = np.random.default_rng(seed)
    exchange = converse(teacher, learner, goals, modality, tries, problem.horizon, rng)
    shown = [
        Episode(*signal, guess, is_demonstration=True)
        for signal, guess in zip(exchange.signals, exchange.guesses.tolist(), strict=True)
        if isinstance(signal, Demonstration)
    ]
    learner.learn(shown + practise(problem, learner, exchange.guesses, rng, by_subgoals=modality == TELLING))
    return exchange
