"""The first-contact suites: their scenarios, splits, partners and seeds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from ..agents.protocol import Shipped
from ..core.arrays import Array
from ..core.checks import one_of, whole_number
from ..core.games import game_of
from ..core.problem import Problem
from ..core.registry import problem_of
from ..core.rng import agent_seeds, derive_seed
from ..core.world import ARCHITECT, BUILDER, ROLES
from . import named
from .halves import Half
from .learned import SPLITS

MAX_TRIALS = 1_000_000


@dataclass(frozen=True, eq=False)
class Scenario:
    """A convention in a world."""

    name: str
    tags: tuple[str, ...]
    convention: Shipped = field(repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)
    id: str = "BuildWorld-v0"
    matched_as: Shipped | None = field(default=None, repr=False)
    """The convention of the matched pair, where the partner has no other half."""

    @property
    def roles(self) -> tuple[str, ...]:
        """Those that the agent under test may take."""
        return tuple(role for role in ROLES if _other(role) in self.convention.roles)

    @property
    def unseen(self) -> bool:
        """Whether it is kept out of the practice split."""
        return "unseen" in self.tags

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self.id, self.settings)

    def _half(self, convention: Shipped, role: str, split: str) -> Half:
        one_of("split", split, SPLITS)
        arguments = {"split": split} if "learned" in self.tags else {}
        return cast(Half, convention.load(self.problem, role, **arguments))

    def partner(self, role: str, split: str) -> Half:
        """A fresh partner for an agent that plays `role`."""
        return self._half(self.convention, _other(one_of(f"in {self.name}, role", role, self.roles)), split)

    def matched(self, split: str) -> tuple[Half, Half]:
        """A fresh architect and builder, which work together in trials of the same seeds."""
        convention = self.matched_as or self.convention
        return self._half(convention, ARCHITECT, split), self._half(convention, BUILDER, split)


def _other(role: str) -> str:
    return BUILDER if role == ARCHITECT else ARCHITECT


class TrialSeeds(NamedTuple):
    partners: Array
    """[trials], for `begin_trial`."""
    episodes: Array
    """[trials, episodes]"""


@dataclass(frozen=True, eq=False)
class Suite:
    name: str
    scenarios: tuple[Scenario, ...] = field(repr=False)
    trials: int
    episodes: int = 4
    """In each trial."""

    def scenario(self, name: str) -> Scenario:
        by_name = {each.name: each for each in self.scenarios}
        return by_name[one_of("scenario", name, by_name)]

    def scenarios_for(self, role: str, split: str) -> tuple[Scenario, ...]:
        role, has_unseen = one_of("role", role, ROLES), one_of("split", split, SPLITS) == "test"
        return tuple(
            each for each in self.scenarios if role in each.roles and (has_unseen or not each.unseen)
        )

    def seeds(self, scenario: Scenario, split: str, seed: int = 0, trials: int | None = None) -> TrialSeeds:
        """No two scenarios, splits or seeds share any. Fewer trials are the first of more."""
        trials = self.trials if trials is None else whole_number("trials", trials, 1, MAX_TRIALS)
        purpose = "first contact", one_of("split", split, SPLITS), scenario.name
        episodes = derive_seed(seed, *purpose, "episodes") + np.arange(trials * self.episodes)
        partners = derive_seed(seed, *purpose, "partners") + np.arange(trials)
        return TrialSeeds(partners, episodes.reshape(trials, self.episodes))

    def play(self, scenario: Scenario, architect: Any, builder: Any, seeds: TrialSeeds) -> Array:
        """Whether the goal held [trials, episodes, moves], for two agents that take a trial in each row.

        Only a convention's half is given the partners' seeds.
        """
        problem, agents = scenario.problem, {ARCHITECT: architect, BUILDER: builder}
        game = game_of(problem, len(seeds.partners))
        held = np.zeros((*seeds.episodes.shape, problem.horizon), np.bool_)
        for agent in agents.values():
            if isinstance(agent, Half):
                agent.begin_trial(seeds.partners)
        for episode, episode_seeds in enumerate(seeds.episodes.T):
            game.reset(episode_seeds)
            for role, agent in agents.items():
                agent.reset_batch(agent_seeds(episode_seeds, role))
            for move in range(problem.horizon):
                for role, agent in agents.items():
                    game.step({role: agent.act_batch(game.observe(role))})
                held[:, episode, move] = game.holds
        return held


_PATTERNS = {"task": "shape", "shape": 3, "size": (5, 6), "blocks": 3, "horizon": 60}
_TABLE = {"control": "skills", "match": "exact", "horizon": 20}

_SCENARIOS = (
    Scenario("commands", ("commands",), named.COMMANDS),
    Scenario("synonyms", ("commands",), named.SYNONYMS),
    Scenario("feedback", ("feedback",), named.FEEDBACK),
    Scenario("mixed", ("feedback",), named.MIXED),
    Scenario("noisy-commands", ("robustness",), named.COMMANDS, {"noise": 0.3}),
    Scenario("noisy-feedback", ("robustness",), named.FEEDBACK, {"noise": 0.2}),
    Scenario("drift", ("robustness",), named.DRIFT),
    Scenario("rare", ("robustness",), named.COMMANDS, {"message_every": 3}),
    Scenario("patterns", ("scale",), named.COMMANDS, _PATTERNS),
    Scenario("patterns-feedback", ("scale",), named.FEEDBACK, _PATTERNS),
    Scenario("table", ("worlds",), named.COMMANDS, _TABLE, "FetchStack-v0"),
    Scenario("table-feedback", ("worlds",), named.FEEDBACK, _TABLE, "FetchStack-v0"),
    Scenario("maze", ("worlds",), named.COMMANDS, {"view": "cells"}, "GuidedMaze-v0"),
    Scenario("relative", ("unseen",), named.RELATIVE),
    Scenario("contextual", ("unseen",), named.CONTEXTUAL),
    Scenario("lagging", ("unseen",), named.LAGGING),
    Scenario("abig", ("learned",), named.FROZEN_ABIG),
    Scenario("abig-plus", ("learned",), named.FROZEN_ABIG_PLUS),
    Scenario("mappo", ("learned",), named.FROZEN_MAPPO),
    Scenario("learner", ("unseen",), named.FROZEN_NOVICE, matched_as=named.COMMANDS),
)
_MINI = {"commands", "feedback", "mixed", "noisy-commands", "drift"}
_MINI |= {"patterns", "table", "maze", "relative", "abig-plus"}

SUITES = {
    suite.name: suite
    for suite in (
        Suite("first-contact-v0", _SCENARIOS, trials=100),
        Suite("first-contact-mini-v0", tuple(each for each in _SCENARIOS if each.name in _MINI), trials=3),
    )
}
