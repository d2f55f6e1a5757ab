"""Cloning that never starts afresh."""

from collections.abc import Mapping

import numpy as np

from buildworld import Array, Experience

from ...abig.cloning.backprop import Backprop
from ...abig.cloning.clone import with_table
from ...abig.cloning.dataset import Dataset, Weigh
from ...nn.network import Network
from .config import Config


class OnlineTrainer(Backprop):
    """One network, one optimiser and one window of the latest moves, for a whole run."""

    def __init__(
        self, fresh: Network, config: Config, learning_rate: float, weigh: Weigh | None = None
    ) -> None:
        size = config.window
        scenes, sample_weights = np.zeros((size, len(fresh.features)), np.float32), np.ones(size, np.float32)
        window = Dataset(scenes, np.zeros(size, np.int64), np.zeros(size, np.int64), sample_weights)
        super().__init__(fresh, window, config.batch, learning_rate, config.table_rate)
        self._config, self._weigh, self._seen = config, weigh, 0

    @property
    def network(self) -> Network:
        return with_table(*self.learned())

    def learn(self, experience: Experience, rng: np.random.Generator) -> None:
        """The new moves replace the oldest, and then batches are drawn from the whole window."""
        window, config = self._dataset, self._config
        places = (self._seen + np.arange(len(experience.actions))) % config.window
        for column, new in zip(window, experience, strict=False):
            column[places] = new.reshape(len(places), *column.shape[1:])
        self._seen += len(places)
        filled = min(self._seen, config.window)
        if self._weigh is not None:
            window.sample_weights[:filled] = self._weigh(window.messages[:filled], window.actions[:filled])
        self.train_epoch(rng.integers(filled, size=config.updates * config.batch))

    def _arrays(self) -> dict[str, Array]:
        arrays = self._adam._asdict() | self._dataset._asdict()  # each update works out the others anew
        return {name: arrays[name] for name in ("weights", "means", "squares", *Experience._fields)}

    def weights(self) -> dict[str, Array]:
        """All that resuming needs."""
        return self._arrays() | {"counts": np.array([self._steps, self._seen])}

    def load_weights(self, weights: Mapping[str, Array]) -> None:
        for name, array in self._arrays().items():
            array[...] = weights[name]
        self._steps, self._seen = map(int, weights["counts"])
