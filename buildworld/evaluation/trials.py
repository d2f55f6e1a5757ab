"""Playing trials: in each, fresh agents play a few episodes in order, and may learn from one to the next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..agents.protocol import Agent
from ..core.arrays import Array
from ..core.problem import Problem
from .rollouts import Episodes, OnError, Rollout, Script, batch_size, in_batches


@dataclass(frozen=True)
class Trials:
    """K trials of E episodes. Agents that play batches are given a trial in each row."""

    problem: Problem
    new_architect: Callable[[], Agent | None]
    new_builder: Callable[[], Agent]
    batched: bool
    seeds: Array  # [K, E]
    warmup_seeds: Array  # [K, W], which the architect plays even where it is muted afterwards
    muted: bool = False
    script: Script | None = None
    """[K, E, ...], which a muted builder hears instead."""

    def _play(self, rollout: Rollout, trials: slice, on_error: OnError | None) -> Episodes:
        seeds, warmup_seeds = self.seeds[trials], self.warmup_seeds[trials]
        architect = self.new_architect() if warmup_seeds.size or not self.muted else None
        builder = self.new_builder()
        rollout.seat(architect, builder)
        for episode_seeds in warmup_seeds.T:
            rollout.play(episode_seeds, None, self.batched, on_error)
        rollout.seat(None if self.muted else architect, builder)
        by_episode = [
            rollout.play(seeds[:, at], self.script and self.script.of((trials, at)), self.batched, on_error)
            for at in range(seeds.shape[1])
        ]
        return Episodes.joined(by_episode).of(np.arange(seeds.size).reshape(seeds.shape[::-1]).T.ravel())

    def played(self, on_error: OnError | None = None) -> Iterator[Episodes]:
        """Whole trials, one after another, handed over as soon as they finish."""
        rollout = Rollout(self.problem)
        size = batch_size(self.problem, self.seeds.shape[1]) if self.batched else 1
        yield from in_batches(lambda *given: self._play(rollout, *given), len(self.seeds), size, on_error)
