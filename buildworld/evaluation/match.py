"""Playing the rows of a comparison, from where its journal stands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.problem import Problem
from .journal import Journal
from .lineup import Entry
from .rollouts import AgentFailedError, Episodes, rollouts


@dataclass(frozen=True)
class Match:
    """The episodes that every entry plays."""

    problem: Problem
    seeds: Array
    warmup_seeds: Array
    errors_fail: bool
    journal: Journal
    first_errors: dict[str, AgentFailedError] = field(default_factory=dict)
    """With `errors_fail`, the first of each entry."""
    _warmed: set[tuple[str, int]] = field(default_factory=set)

    def _script(self, entry: Entry, pair: int, first: int) -> dict[str, Array]:
        if not (entry.shuffled and entry.control_of):
            return {}
        # Each episode hears the one before it, so that asking for more episodes changes none.
        donors = np.abs(np.arange(first, len(self.seeds)) - 1)
        script = self.journal.column("messages", entry.control_of.name, pair)[donors]
        return {"script": script, "script_seeds": self.seeds[donors]}

    def _rollouts(self, entry: Entry, pair: int, seeds: Array, **script: Any) -> Iterator[Episodes]:
        architect = entry.architects[pair].agent if entry.architects else None
        on_error = partial(self.first_errors.setdefault, entry.name) if self.errors_fail else None
        return rollouts(
            self.problem, architect, entry.builders[pair].agent, seeds, on_error=on_error, **script
        )

    def _warm_up(self, entry: Entry, pair: int) -> None:
        """A control needs it too where its pair was scored by an earlier process."""
        if entry.kind == "pair" and (entry.name, pair) not in self._warmed:
            self._warmed.add((entry.name, pair))
            for _ in self._rollouts(entry, pair, self.warmup_seeds):
                pass

    def play(self, entry: Entry, pair: int, record: Callable[[Episodes], None] | None) -> Iterator[int]:
        """Yields how many more episodes are done, from those in the journal on."""
        done = min(self.journal.count(entry.name, pair), len(self.seeds))
        yield done
        if done == len(self.seeds):
            return
        self._warm_up(entry.control_of or entry, pair)
        for episodes in self._rollouts(entry, pair, self.seeds[done:], **self._script(entry, pair, done)):
            if record is not None:  # first, so that the file never lacks an episode that the journal has
                record(episodes)
            self.journal.add(entry.name, pair, episodes)
            yield len(episodes.seeds)
