"""The two agents of an online run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from buildworld import Array, Problem, Run, derive_seed

from ...abig.frames import Frame
from ...abig.variants import load_variant, make_architect, make_builder, restore, weights_of
from ..agents import sharpened
from ..balance import BALANCES
from ..variant import PLUS
from .config import Config
from .trainer import OnlineTrainer


class Pair:
    """Each agent has a trainer of its own. The builder's never hears of a goal, a reward or a new task."""

    def __init__(self, problem: Problem, config: Config, seed: int) -> None:
        self._config = config
        fresh = {
            role: make_builder(problem, config.at_play, derive_seed(seed, role)).network
            for role in problem.roles
        }
        self.trainers = {
            "architect": OnlineTrainer(fresh["architect"], config, config.architect_rate),
            "builder": OnlineTrainer(fresh["builder"], config, config.builder_rate, BALANCES[config.balance]),
        }
        self.builder = make_builder(problem, config.at_play, 0, PLUS)
        self.start_task(problem)

    def start_task(self, problem: Problem) -> None:
        """Plan through this task's model from now on. All that was learned stays."""
        self.architect = make_architect(problem, self._config.at_play, PLUS)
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
    return load_variant(PLUS, replace(run, config=vars(at_play)), problem, role, changes)
