"""How a protocol changes over a run."""

import sys
from typing import Any

import numpy as np
from tqdm import tqdm

from buildworld import Array, Problem

from .measures import UncopyableError, measure, sample_scenes


class History:
    """The builder's measures in each iteration, always on the same scenes."""

    def __init__(self, problem: Problem, seed: int, done: int, stored: Array | None, progress: bool) -> None:
        self._problem, self._seed, self._warns = problem, seed, progress
        self._scenes = sample_scenes(problem, seed)
        self._unknown = np.full((problem.messages, int(problem.no_action())), np.nan, np.float32)
        self.protocols = np.tile(self._unknown, (done, 1, 1)) if stored is None else stored[:done]

    def add(self, builder: Any) -> dict[str, float]:
        try:
            bits, protocol = measure(builder, self._problem, self._scenes, self._seed)
        except UncopyableError as error:
            if self._warns:
                tqdm.write(str(error), sys.stderr)
            bits, protocol, self._warns = {}, self._unknown, False
        self.protocols = np.concatenate([self.protocols, protocol[None]])
        return {name: round(value, 5) + 0.0 for name, value in bits.items()}
