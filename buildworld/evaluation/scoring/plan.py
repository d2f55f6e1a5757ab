"""Which trials of a suite are played, in what order, and with which seeds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...conventions import SPLITS, SUITES, Scenario, Suite, TrialSeeds
from ...core.arrays import Array
from ...core.checks import one_of, whole_number
from ...core.errors import SettingError
from ...core.rng import MAX_SEED

SUITE = "first-contact-v0"
MAX_TRIALS = 10_000


class Trial(NamedTuple):
    scenario: str
    number: int


def sealed(episode_seeds: Array, purpose: str) -> Array:
    """A 32-bit seed for each episode, from which no search gets back to the episode's own.

    The hash of `agent_seeds` can be run backwards, given the seeds of two episodes in a row.
    """
    digests = (
        hashlib.blake2s(f"{purpose} {seed}".encode(), digest_size=4) for seed in episode_seeds.tolist()
    )
    return np.array([int.from_bytes(digest.digest()) for digest in digests], np.int64)


@dataclass(frozen=True)
class Plan:
    suite_name: str
    role: str
    split: str
    seed: int
    names: tuple[str, ...]
    """Of the scenarios, in the suite's order."""
    trials: int

    @classmethod
    def checked(
        cls, suite: str, role: str, split: str, seed: int, names: Sequence[str] | None, trials: int | None
    ) -> Self:
        """With no `names` or `trials`, those of the whole split."""
        chosen = SUITES[one_of("suite", suite, SUITES)]
        offered = [each.name for each in chosen.scenarios_for(role, one_of("split", split, SPLITS))]
        names = [names] if isinstance(names, str) else offered if names is None else list(names)
        if not names:
            raise SettingError("the list of scenarios is empty: leave it out to play them all")
        for scenario in map(chosen.scenario, names):
            if role not in scenario.roles:
                raise SettingError(f"the scenario {scenario.name} is for the {scenario.roles[0]} only")
            if scenario.name not in offered:
                raise SettingError(f"{scenario.name} is an unseen scenario, which only the test split has")
        trials = chosen.trials if trials is None else whole_number("trials", trials, 1, MAX_TRIALS)
        seed = whole_number("seed", seed, 0, MAX_SEED)
        return cls(suite, role, split, seed, tuple(name for name in offered if name in names), trials)

    @property
    def suite(self) -> Suite:
        return SUITES[self.suite_name]

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        return {name: self.suite.scenario(name) for name in self.names}

    @cached_property
    def seeds(self) -> dict[str, TrialSeeds]:
        return {
            name: self.suite.seeds(scenario, self.split, self.seed, self.trials)
            for name, scenario in self.scenarios.items()
        }

    def __reduce__(self) -> tuple[object, ...]:
        return Plan, (self.suite_name, self.role, self.split, self.seed, self.names, self.trials)

    def trials_of(self, name: str) -> list[Trial]:
        return [Trial(name, number) for number in range(self.trials)]

    def shuffled(self) -> list[Trial]:
        """All trials, in an order that says nothing of their scenarios."""
        trials = [trial for name in self.names for trial in self.trials_of(name)]
        places = sealed(np.concatenate([seeds.episodes[:, 0] for seeds in self.seeds.values()]), "order")
        return [trials[at] for at in np.argsort(places, kind="stable")]

    @property
    def _cuts(self) -> list[str]:
        whole = len(self.suite.scenarios_for(self.role, self.split))
        parts = (len(self.names), whole, "scenarios"), (self.trials, self.suite.trials, "trials")
        return [f"{count} of {full} {what}" for count, full, what in parts if count < full]

    @property
    def is_reduced(self) -> bool:
        return bool(self._cuts)

    @property
    def departures(self) -> list[str]:
        """How this differs from the run that is reported, and that the scoreboard takes."""
        candidates = {
            f"reduced: {' and '.join(self._cuts)}": self.is_reduced,
            f"extended: {self.trials} trials": self.trials > self.suite.trials,
            f"{self.split} split": self.split != "test",
            f"seed {self.seed}": self.seed != 0,
        }
        return [label for label, applies in candidates.items() if applies]
