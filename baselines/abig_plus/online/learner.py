"""Cloning that never starts afresh."""

from collections.abc import Mapping

import numpy as np

from buildworld import Array

from ...abig import Experience
from ...abig.backprop import Backprop
from ...abig.cloning import Weigh, with_table
from ...abig.lessons import Lesson
from ...nn.network import Network
from .config import Config


class Learner(Backprop):
    """One network, one optimiser and one window of the latest moves, for a whole run."""

    def __init__(self, fresh: Network, config: Config, rate: float, weigh: Weigh | None = None) -> None:
        size = config.window
        scenes, emphasis = np.zeros((size, len(fresh.features)), np.float32), np.ones(size, np.float32)
        window = Lesson(scenes, np.zeros(size, np.int64), np.zeros(size, np.int64), emphasis)
        super().__init__(fresh, window, config.batch, rate, config.table_rate)
        self._config, self._weigh, self._seen = config, weigh, 0

    @property
    def network(self) -> Network:
        return with_table(*self.learned())

    def learn(self, experience: Experience, rng: np.random.Generator) -> None:
        """The new moves replace the oldest, and then batches are drawn from the whole window."""
        window, config = self._lesson, self._config
        places = (self._seen + np.arange(len(experience.actions))) % config.window
        for column, new in zip(window, experience, strict=False):
            column[places] = new.reshape(len(places), *column.shape[1:])
        self._seen += len(places)
        filled = min(self._seen, config.window)
        if self._weigh is not None:
            window.emphasis[:filled] = self._weigh(window.messages[:filled], window.actions[:filled])
        self.study(rng.integers(filled, size=config.updates * config.batch))

    def _arrays(self) -> dict[str, Array]:
        return self._adam._asdict() | self._lesson._asdict()

    def weights(self) -> dict[str, Array]:
        """All that resuming needs."""
        return self._arrays() | {"counts": np.array([self._steps, self._seen])}

    def load_weights(self, weights: Mapping[str, Array]) -> None:
        for name, array in self._arrays().items():
            array[...] = weights[name]
        self._steps, self._seen = map(int, weights["counts"])
