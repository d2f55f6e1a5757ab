"""The two agents of an online run, whose cloning never starts afresh."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from buildworld import Array, Experience, Problem, Run, derive_seed

from ..abig.cloning.backprop import Backprop
from ..abig.cloning.clone import with_table
from ..abig.cloning.dataset import Dataset, Weigh
from ..abig.frames import Frame
from ..abig.variants import ABIG, restore, weights_of
from ..abig_plus.agents import BALANCES, sharpened
from ..abig_plus.variant import PLUS
from ..nn.network import Network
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


class Pair:
    """Each agent has a trainer of its own. The builder's never hears of a goal, a reward or a new task."""

    def __init__(self, problem: Problem, config: Config, seed: int) -> None:
        self._config = config
        fresh = {
            role: ABIG.make_builder(problem, config.at_play, derive_seed(seed, role)).network
            for role in problem.roles
        }
        self.trainers = {
            "architect": OnlineTrainer(fresh["architect"], config, config.architect_rate),
            "builder": OnlineTrainer(fresh["builder"], config, config.builder_rate, BALANCES[config.balance]),
        }
        self.builder = PLUS.make_builder(problem, config.at_play)
        self.start_task(problem)

    def start_task(self, problem: Problem) -> None:
        """Plan through this task's model from now on. All that was learned stays."""
        self.architect = PLUS.make_architect(problem, self._config.at_play)
        self._refresh()

    def _refresh(self) -> None:
        self.architect.network = self.trainers["architect"].network
        self.builder.network = sharpened(self.trainers["builder"].network, self._config.sharpening)

    def learn(self, played: Frame, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.trainers["architect"].learn(played.seen_by_architect, rng)
        self.trainers["builder"].learn(played.seen_by_builder, rng)
        self._refresh()

    def checkpoint(self) -> dict[str, Array]:
        return weights_of(**self.trainers)

    def resume(self, checkpoint: Mapping[str, Array]) -> None:
        for role, trainer in self.trainers.items():
            restore(role, trainer, checkpoint)
        self._refresh()

    def weights(self) -> dict[str, Array]:
        return weights_of(architect=self.architect, builder=self.builder)


def load(run: Run, problem: Problem, role: str, **changes: Any) -> Any:
    """A trained agent, which learns no more. `changes` are as for abig-plus."""
    at_play = Config(units=run.config["units"], simulations=run.config["simulations"]).at_play
    return PLUS.load(replace(run, config=vars(at_play)), problem, role, **changes)
