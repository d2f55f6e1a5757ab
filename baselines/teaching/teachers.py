"""The teachers: a goal-conditioned policy that demonstrates, with a speaker that instructs."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import buildworld
from buildworld import Array, Problem, Run, Stream, derive_seed, kernel, one_of
from buildworld.extend import seeded_streams
from buildworld.stacking import GOALS, goal_index

from ..gcrl.agent import ID, Policy, load as load_policy, run_with_actor
from ..gcrl.views import ACTIONS
from ..nn.network import under_prefix, with_prefix
from .learners import Learner
from .participants import MODALITIES, SHOWING, TELLING, Demonstration, Signal
from .pursuit import Pursuit, pursue
from .speech import SPEAKERS, LiteralListener, Speaker

ENDLESS = 2**32
"""Demonstrations a goal, for a teacher that never repeats one."""
PREFIX = "teacher"
"""Of its weights, in a run of lessons."""


@kernel("teachers")
def _normals(streams: Array) -> Array:
    """[N, 4], by the Box-Muller transform. An episode has its own stream, so is the same in any batch."""
    normals = np.empty((len(streams), ACTIONS), np.float32)
    for row, at in np.ndindex(normals.shape):
        rng = Stream(streams, row)
        normals[row, at] = math.sqrt(-2 * math.log(1 - rng.random())) * math.cos(math.tau * rng.random())
    return normals


class Teacher(Learner):
    """It can infer goals as a literal learner does. It has a fixed set of demonstrations for each goal."""

    def __init__(
        self, policy: Policy, speaker: Speaker, problem: Problem, demonstrations: int = ENDLESS, seed: int = 0
    ) -> None:
        super().__init__(policy, LiteralListener(), problem.settings["match"])
        self.speaker, self._problem, self._demonstrations = speaker, problem, demonstrations
        self._starts, self._noises = derive_seed(seed, "tables"), derive_seed(seed, "noises")
        self.reset(seed)

    def with_demonstrations(self, demonstrations: int, seed: int) -> "Teacher":
        return Teacher(self.policy, self.speaker, self._problem, demonstrations, seed)

    def pursue_batch(self, seeds: Array, practising: bool = False) -> Pursuit:
        """It draws its actions, as a learner's likelihood assumes."""
        streams = seeded_streams(seeds)
        return lambda scenes, goals: self.policy.actions(scenes, GOALS[goals], _normals(streams))

    def signal(self, goal: Any, modality: str = SHOWING) -> Signal:
        return self.signal_batch(np.array([goal_index(goal)]), modality)[0]

    def signal_batch(self, goals: Array, modality: str = SHOWING) -> Sequence[Signal]:
        if one_of("modality", modality, MODALITIES) == TELLING:
            return [self.speaker.say(goal, self._rng) for goal in goals.tolist()]
        # A demonstration is played again from its number, so a set of any size takes no memory.
        numbers = self._rng.integers(self._demonstrations, size=len(goals)) * len(GOALS) + goals
        pursuit = self.pursue_batch(self._noises + numbers)
        played = pursue(self._problem, self._starts + numbers, goals, pursuit)
        return [Demonstration(*each) for each in zip(*played, strict=True)]

    def weights(self) -> dict[str, Array]:
        speaker = np.array([self.speaker.rationality, *self.speaker.colour_odds])
        return with_prefix(PREFIX, self.policy.weights() | {"speaker": speaker})


def stored_teacher(weights: Mapping[str, Array], problem: Problem) -> Teacher:
    """The one whose `weights()` are among these."""
    own = under_prefix(PREFIX, weights)
    rationality, *odds = own["speaker"].tolist()
    return Teacher(Policy(len(own["bias1"]), own), Speaker(rationality, tuple(odds)), problem)


def teacher_run(spec: str | os.PathLike[str]) -> Run:
    """The speakers that prefer a kind of word demonstrate as the naive teacher does."""
    return run_with_actor("teacher", "naive" if spec in SPEAKERS and spec != "pedagogical" else spec)


def load_teacher(spec: str | os.PathLike[str], problem: Problem | None = None) -> Teacher:
    """A pretrained teacher, or the actor of a run folder, which speaks pedagogically if it earned a bonus."""
    run = teacher_run(spec)
    by_training = "pedagogical" if run.config.get("bonus") else "naive"
    speaker = SPEAKERS[spec if isinstance(spec, str) and spec in SPEAKERS else by_training]
    return Teacher(load_policy(run), speaker, problem or buildworld.make(ID).problem)
