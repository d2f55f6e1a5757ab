"""`bayes`: an agent that works out a stranger by Bayesian inference, in either role.

It is told nothing of its partner. It keeps a posterior over the partner's *style* (commands, feedback or
both, with or without noise and synonyms) and *code* (what each symbol means), which lasts from one episode to
the next. Each hypothesis is weighed by the probability that it gave to what the partner then did, and a new
hypothesis with a blank code starts at every move, so a partner who changes is followed.

| Module | Posterior |
|---|---|
| `codes` | over one code, given the style and the goal |
| `builder` | over style, code and goal, for a builder that has the `rules` |
| `decoding` | over a code of commands alone, for a builder that sees only a part of the world |
| `architect`, `listeners` | over how the builder answers each symbol |
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from buildworld import Agent, Array, BatchAgent, Observation, Problem, Rulebook, Shipped

from ..prober import require_dialogue
from .architect import InferringArchitect
from .builder import InferringBuilder
from .decoding import DecodingBuilder

MAX_GOALS = 4096
"""Of more than these, the agent supposes only a sample."""


class Bayes(BatchAgent):
    """Each row is an agent of its own, with a partner of its own."""

    remembers = True

    def __init__(self, problem: Problem, role: str) -> None:
        require_dialogue("bayes", problem)
        self.rules = Rulebook(problem) if Rulebook.fits(problem) else None
        symbols, actions = problem.messages, problem.no_action()
        self._new_row: Callable[[], Agent]
        if self.rules is None and role == "architect":
            self._new_row = partial(InferringArchitect, problem.model, None, symbols, actions)
        elif self.rules is None:
            self._new_row = partial(DecodingBuilder, symbols, actions)
        else:
            goals, counts = (part[:MAX_GOALS] for part in self.rules.goal_counts())
            if role == "architect":
                self._new_row = partial(InferringArchitect, problem.model, goals, symbols, actions)
            else:
                self._new_row = partial(InferringBuilder, self.rules.model, goals, counts, symbols, actions)
        self._rows: list[Agent] = []

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        if len(seeds) != len(self._rows):
            self._rows = [self._new_row() for _ in seeds]
        for row, seed in zip(self._rows, seeds, strict=True):
            row.reset(int(seed))

    def act_batch(self, observations: Observation) -> Array:
        if len(observations["scene"]) != len(self._rows):
            self.reset_batch(range(len(observations["scene"])))
        rows = enumerate(self._rows)
        return np.array([row.act({key: part[at] for key, part in observations.items()}) for at, row in rows])


BAYES = Shipped(Bayes, "infers a stranger's style and code, and as the builder the goal", on_request=True)
