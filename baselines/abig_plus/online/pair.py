"""The two agents of an online run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from buildworld import Array, Problem, Run, derive_seed

from ...abig.frames import Frame
from ...abig.parts import load_variant, make_architect, make_builder, restore, weights_of
from ..agents import sharpened
from ..balance import BALANCES
from ..variant import PLUS
from .config import Config
from .learner import Learner


class Pair:
    """Each agent has a learner of its own. The builder's never hears of a goal, a reward or a new task."""

    def __init__(self, problem: Problem, config: Config, seed: int) -> None:
        self._config = config
        fresh = {
            role: make_builder(problem, config.at_play, derive_seed(seed, role)).network
            for role in problem.roles
        }
        self.learners = {
            "architect": Learner(fresh["architect"], config, config.architect_rate),
            "builder": Learner(fresh["builder"], config, config.builder_rate, BALANCES[config.balance]),
        }
        self.builder = make_builder(problem, config.at_play, 0, PLUS)
        self.take_up(problem)

    def take_up(self, problem: Problem) -> None:
        """Plan through this task's model from now on. All that was learned stays."""
        self.architect = make_architect(problem, self._config.at_play, PLUS)
        self._refresh()

    def _refresh(self) -> None:
        self.architect.network = self.learners["architect"].network
        self.builder.network = sharpened(self.learners["builder"].network, self._config.sharpening)

    def learn(self, played: Frame, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.learners["architect"].learn(played.seen_by_architect, rng)
        self.learners["builder"].learn(played.seen_by_builder, rng)
        self._refresh()

    def checkpoint(self) -> dict[str, Array]:
        return weights_of("architect", self.learners["architect"]) | weights_of(
            "builder", self.learners["builder"]
        )

    def resume(self, checkpoint: Mapping[str, Array]) -> None:
        for role, learner in self.learners.items():
            restore(role, learner, checkpoint)
        self._refresh()

    def weights(self) -> dict[str, Array]:
        return weights_of("architect", self.architect) | weights_of("builder", self.builder)


def load(run: Run, problem: Problem, role: str, **changes: Any) -> Any:
    """A trained agent, which learns no more. `changes` are as for abig-plus."""
    at_play = Config(units=run.config["units"], simulations=run.config["simulations"]).at_play
    return load_variant(PLUS, replace(run, config=vars(at_play)), problem, role, changes)
