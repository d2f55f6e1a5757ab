"""Each walk's measures, with its place among the others."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from buildworld import Array
from buildworld.maze import (
    chance_consistency,
    choice_consistency,
    coverage_curve,
    explorer_groups,
    steps_to_goal,
)

from ..walks.walk import PERSON, Walk, sittings_of

ACTIONS_A_CELL = 5  # in first person

Key = TypeVar("Key", bound=Hashable)


class Reading(NamedTuple):
    """The measures of a walk's first `cells`."""

    cells: int
    coverage: float
    scored: int
    consistent: dict[str, int]
    chance: dict[str, float]


class Part(NamedTuple):
    """A phase of a protocol, in whichever maze."""

    protocol: str
    phase: str
    kind: str

    def __str__(self) -> str:
        return f"{self.protocol}: {self.phase}" if self.protocol else self.phase


@dataclass(eq=False)
class Score:
    walk: Walk
    unit: Hashable = None
    """What intervals count: the participant, or an agent's maze."""
    group: str | None = None
    is_false_start: bool = False
    """Cut off, where the same walker finished that phase and maze another time. No summary counts it."""
    peers: list["Score"] = field(default_factory=list)
    """For a walk that is not a person's, the people's in the same phase and maze."""
    _readings: dict[int, Reading] = field(default_factory=dict)

    @property
    def part(self) -> Part:
        stage = self.walk.stage
        return Part(stage.protocol, stage.phase, stage.kind)

    @cached_property
    def curve(self) -> Array:
        return coverage_curve(self.walk.stage.walked, self.walk.path)

    def reading(self, cells: int) -> Reading:
        cells, layout = min(cells, self.walk.cells), self.walk.stage.walked
        if cells not in self._readings:
            choices = choice_consistency(layout, self.walk.path[: cells + 1])
            consistent = {search: counts.consistent for search, counts in choices.items()}
            self._readings[cells] = Reading(
                cells,
                float(self.curve[cells]),
                choices["dfs"].scored,
                consistent,
                chance_consistency(layout, cells),
            )
        return self._readings[cells]

    @property
    def whole(self) -> Reading:
        return self.reading(self.walk.cells)

    @property
    def paced(self) -> list[Reading]:
        """Cut to the length of each person's walk there, or with none, to as many cells as one can cross."""
        if self.walk.source == PERSON:
            return [self.whole]
        lengths = [peer.walk.cells for peer in self.peers] or [self.walk.stage.limit // ACTIONS_A_CELL]
        return list(map(self.reading, lengths))

    @cached_property
    def cells_to_goal(self) -> int | None:
        stage = self.walk.stage
        steps = None if stage.kind == "free" else steps_to_goal(stage.walked, self.walk.path)
        return None if steps is None else steps.cells

    @property
    def reached(self) -> bool | None:
        """None in a phase with no gummy."""
        return None if self.walk.stage.kind == "free" else self.cells_to_goal is not None

    @property
    def actions_to_goal(self) -> int | None:
        actions, cells = self.walk.actions, self.cells_to_goal
        return None if actions is None or cells is None else int(actions[cells])

    @property
    def seconds_to_goal(self) -> float | None:
        seconds, cells = self.walk.seconds, self.cells_to_goal
        return None if seconds is None or cells is None else float(seconds[cells])


def split(scores: Iterable[Score], key: Callable[[Score], Key]) -> dict[Key, list[Score]]:
    """In the order of first appearance."""
    parts: dict[Key, list[Score]] = {}
    for score in scores:
        parts.setdefault(key(score), []).append(score)
    return parts


def by_walker(scores: Iterable[Score]) -> dict[str, list[Score]]:
    return split(scores, lambda score: score.walk.walker)


def by_protocol(scores: Iterable[Score]) -> dict[str, list[Score]]:
    return split(scores, lambda score: score.walk.stage.protocol)


def by_part(scores: Iterable[Score]) -> dict[Part, list[Score]]:
    """Protocol by protocol, each in the order of its phases."""
    ordered = (sorted(each, key=lambda s: s.walk.stage.phase_index) for each in by_protocol(scores).values())
    return split((score for each in ordered for score in each), lambda score: score.part)


def first_of(scores: Iterable[Score], kind: str | None = None) -> list[Score]:
    """Those of the first phase, or of the first of a kind.

    A free phase and the goal phase right after it come before the others of their kinds, such as a practice.
    """
    parts = by_part(scores)
    pairs = (pair for pair in pairwise(parts) if (pair[0].kind, pair[1].kind) == ("free", "goal"))
    paired = [part for pair in pairs if pair[0].protocol == pair[1].protocol and kind for part in pair]
    return next((parts[part] for part in (*paired, *parts) if kind in (None, part.kind)), [])


def grouped_by(scores: Sequence[Score]) -> list[Score]:
    """Of one protocol's walks, those whose coverage decides the explorer groups.

    One that was cut off would pass for a low explorer's, and move the borders of everyone's groups.
    """
    return [score for score in first_of(scores, "free") or first_of(scores) if score.walk.finished]


def _place_units(own: Sequence[Score]) -> None:
    """A sitting may begin with a practice in one fixed maze, so an agent's unit is all of its mazes."""
    scores = {score.walk: score for score in own}
    sittings = sittings_of(scores)
    mazes = [frozenset(walk.stage.layout for walk in sitting) for sitting in sittings]
    one_maze = len(set(mazes)) == 1
    for sitting, its_mazes in zip(sittings, mazes, strict=True):
        for walk in sitting:
            agents_unit = walk.sitting_key if one_maze else its_mazes
            scores[walk].unit = walk.participant if walk.source == PERSON else agents_unit


def _mark_false_starts(own: Sequence[Score]) -> None:
    for tries in split(own, lambda score: (score.walk.participant, score.walk.stage)).values():
        for score in tries if any(each.walk.finished for each in tries) else ():
            score.is_false_start = not score.walk.finished


def counted(scores: Iterable[Score]) -> list[Score]:
    return [score for score in scores if not score.is_false_start]


def scored(walks: Sequence[Walk]) -> list[Score]:
    """People come first."""
    scores = [Score(walk) for walk in sorted(walks, key=lambda walk: walk.source != PERSON)]
    for own in by_walker(scores).values():
        _place_units(own)
        _mark_false_starts(own)
        for same in by_protocol(own).values():
            units = split(grouped_by(same), lambda score: score.unit)
            coverages = [float(np.mean([score.curve[-1] for score in each])) for each in units.values()]
            groups = dict(zip(units, explorer_groups(coverages), strict=True))
            for score in same:
                score.group = groups.get(score.unit)
    for together in split(counted(scores), lambda score: (score.part, score.walk.stage.layout)).values():
        people = [score for score in together if score.walk.source == PERSON]
        for score in together[len(people) :]:
            score.peers = people
    return scores
