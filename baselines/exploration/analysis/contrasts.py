"""The three contrasts of Kosoy et al. (2020), for each walker that has the phases for them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from buildworld import Table
from buildworld.maze import GROUPS

from ..walks.walk import PERSON
from . import published
from .estimates import (
    ACTIONS_TO_GOAL,
    CELLS,
    CELLS_TO_GOAL,
    REACHED,
    above_chance,
    arrivals,
    chance,
    consistency,
    coverage,
    middle,
)
from .scores import Score, by_protocol, by_walker, first_of, grouped_by, split

_STEPS = {"cells to it": CELLS_TO_GOAL, "actions to it": ACTIONS_TO_GOAL, "cells, arrived or not": CELLS}


def _courses(scores: Sequence[Score]) -> Iterator[tuple[str, str, list[Score]]]:
    for protocol, same in by_protocol(scores).items():
        for walker, own in by_walker(same).items():
            yield protocol, walker, own


def steps_by_group(scores: Sequence[Score]) -> Table:
    rows: list[Sequence[Any]] = []
    any_free, notes = bool(first_of(scores, "free")), []
    people = [score for score in scores if score.walk.source == PERSON]
    for protocol, walker, own in _courses(scores if any_free else people or scores):
        if not (goal := first_of(own, "goal")) or (any_free and not first_of(own, "free")):
            continue
        explored, sought = (split(each, lambda score: score.group) for each in (grouped_by(own), goal))
        for group in filter(explored.__contains__, GROUPS):
            members, covered = sought.get(group, []), coverage().mean(explored[group])
            about = protocol, walker, group, len(CELLS.values(explored[group])), middle(covered)
            rows.append((*about, arrivals(members), *(measure.mean(members) for measure in _STEPS.values())))
        if "high" in sought and "low" in sought:
            gaps = (measure.difference(sought["high"], sought["low"]) for measure in _STEPS.values())
            rows.append((protocol, walker, "high − low", None, None, None, *gaps))
    if rows and any_free:
        for group in GROUPS:
            figures = published.COVERAGE[group], None, str(published.STEPS[group]), None, None
            rows.append((None, published.CHILDREN, group, None, *figures))
    elif rows:
        notes = ["With no free phase, the groups come from these same walks, so longer walks rank higher."]
    return Table(("protocol", "walker", "group", "n", "coverage", "reached the gummy", *_STEPS), rows, notes)


def free_against_goal(scores: Sequence[Score]) -> Table:
    rows: list[Sequence[Any]] = []
    for protocol, walker, own in _courses(scores):
        if (free := first_of(own, "free")) and (goal := first_of(own, "goal")):
            levels = [(consistency().mean(each), middle(chance().mean(each))) for each in (free, goal)]
            gaps = (measure.difference(goal, free) for measure in (consistency(), above_chance()))
            rows.append(
                (protocol, walker, len(consistency().values(free + goal)), *levels[0], *levels[1], *gaps)
            )
    if rows:
        free_level, goal_level = published.CONSISTENCY.values()
        figures = free_level, None, goal_level, None, round(goal_level - free_level, 4), None
        rows.append((None, published.CHILDREN, None, *figures))
    levels_named = "free", "free chance", "goal", "goal chance"
    return Table(("protocol", "walker", "n", *levels_named, "goal − free", "the same, less chance"), rows)


def _are_alike(one: Sequence[Score], other: Sequence[Score]) -> bool:
    """Their first phases have one name, and the phases of one name have one time limit."""
    ours, theirs = ({each.part.phase: each.walk.stage.limit for each in side} for side in (one, other))
    same_limits = all(theirs.get(phase, limit) == limit for phase, limit in ours.items())
    return same_limits and first_of(one)[0].part.phase == first_of(other)[0].part.phase


def conditions(scores: Sequence[Score]) -> list[tuple[list[Score], list[Score]]]:
    """The walks of a protocol with apples and of one without, where they are alike in all else."""
    protocols = list(by_protocol(scores).values())
    dense = [same for same in protocols if any(score.walk.stage.apples for score in same)]
    return [
        (one, other)
        for one, other in product(dense, protocols)
        if other not in dense and _are_alike(one, other)
    ]


def _dense_rows(dense: list[Score], sparse: list[Score]) -> Iterator[Sequence[Any]]:
    everyone_arrived = all(score.reached for score in dense + sparse)
    for name, measure in {"coverage": coverage(), "reached the gummy": REACHED, **_STEPS}.items():
        units = " and ".join(str(len(measure.values(each))) for each in (dense, sparse))
        gap = measure.difference(dense, sparse)
        if measure is REACHED and gap is not None:
            yield name, units, arrivals(dense), arrivals(sparse), None if everyone_arrived else gap
        elif measure.values(dense + sparse) and not (measure is CELLS and everyone_arrived):
            yield name, units, measure.mean(dense), measure.mean(sparse), gap


def dense_against_sparse(scores: Sequence[Score]) -> Table:
    rows: list[Sequence[Any]] = []
    for pair in conditions(scores):
        names = " − ".join(side[0].part.protocol for side in pair)
        sides = [split(side, lambda score: (score.walk.walker, score.part.phase)) for side in pair]
        for key in filter(sides[1].__contains__, sides[0]):
            rows += [(names, *key, *row) for row in _dense_rows(sides[0][key], sides[1][key])]
    return Table(("protocols", "walker", "phase", "measure", "n", "dense", "sparse", "dense − sparse"), rows)
