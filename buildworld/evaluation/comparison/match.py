"""Playing the rows of a comparison, each with fresh agents, from where its journal stands."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.problem import Problem
from ..rollouts import AgentFailedError, Episodes, OnError, Script, rollouts
from ..trials import Trials
from .journal import Journal
from .lineup import Entry


@dataclass(frozen=True)
class Match:
    """The episodes that every entry plays."""

    problem: Problem
    seeds: Array
    """[episodes], or [trials, episodes]."""
    warmup_seeds: Array
    """Likewise."""
    errors_fail: bool
    journal: Journal
    first_errors: dict[str, AgentFailedError] = field(default_factory=dict)
    """With `errors_fail`, the first of each entry."""

    def _script(self, entry: Entry, pair: int) -> Script | None:
        """Each episode hears the one before it, so that asking for more episodes changes none."""
        if not (entry.shuffled and entry.control_of):
            return None
        numbers = np.arange(self.seeds.size).reshape(self.seeds.shape)
        # Within its own trial, as another trial's architect may have come to another code.
        donors = numbers.take(np.abs(np.arange(self.seeds.shape[-1]) - 1), axis=-1)
        messages = self.journal.column("messages", entry.control_of.name, pair)
        return Script(messages[donors], self.seeds.ravel()[donors])

    def _trials(self, entry: Entry, pair: int, done: int, on_error: OnError | None) -> Iterator[Episodes]:
        architect, builder = entry.teacher(pair), entry.builders[pair]
        script, left = self._script(entry, pair), slice(done // self.seeds.shape[1], None)
        trials = Trials(
            self.problem,
            architect.fresh if architect else lambda: None,
            builder.fresh,
            batched=builder.plays_batches and (architect is None or architect.plays_batches),
            seeds=self.seeds[left],
            warmup_seeds=self.warmup_seeds[left, : 0 if entry.kind == "baseline" else None],
            muted=entry.kind == "control",
            script=script and script.of(left),
        )
        return trials.played(on_error)

    def _episodes(self, entry: Entry, pair: int, done: int, on_error: OnError | None) -> Iterator[Episodes]:
        teacher, player = entry.teacher(pair), entry.builders[pair]
        warmup_seeds = self.warmup_seeds[: 0 if entry.kind == "baseline" else None]
        architect = teacher.fresh() if teacher and (entry.architects or len(warmup_seeds)) else None
        builder = player.fresh()
        deque(rollouts(self.problem, architect, builder, warmup_seeds, on_error=on_error), maxlen=0)
        script = self._script(entry, pair)

        def played(episodes: slice) -> Iterator[Episodes]:
            messages, script_seeds = script.of(episodes) if script else (None, None)
            return rollouts(
                self.problem,
                architect if entry.architects else None,
                builder,
                self.seeds[episodes],
                script=messages,
                script_seeds=script_seeds,
                on_error=on_error,
            )

        if player.learns:  # it must have lived through the stored episodes to go on from them
            deque(played(slice(done)), maxlen=0)
        return played(slice(done, None))

    def stored(self, entry: Entry, pair: int) -> int:
        return min(self.journal.count(entry.name, pair), self.seeds.size)

    def play(self, entry: Entry, pair: int, record: Callable[[Episodes], None] | None) -> Iterator[int]:
        """Yields how many more episodes are done, from those in the journal on."""
        done = self.stored(entry, pair)
        yield done
        if done == self.seeds.size:
            return
        on_error = partial(self.first_errors.setdefault, entry.name) if self.errors_fail else None
        for episodes in (self._trials if self.seeds.ndim == 2 else self._episodes)(
            entry, pair, done, on_error
        ):
            if record is not None:  # first, so that the file never lacks an episode that the journal has
                record(episodes)
            self.journal.add(entry.name, pair, episodes)
            yield len(episodes.seeds)
