"""Notes on walks that are measured, but may not be what a reader takes them for."""

from collections.abc import Iterator, Sequence

from buildworld.maze import STEPS_A_SECOND

from ..walks.walk import PERSON, UNKNOWN, Walk, plain_id
from .scores import Score, counted, split


def _on_endings(scores: Sequence[Score]) -> Iterator[str]:
    kept = counted(scores)
    left_out = [score.walk for score in scores if not score.is_counted]
    if false_starts := sum(not walk.finished for walk in left_out):
        yield (
            f"False starts: {false_starts}. Each was cut off and walked again, so only the tidy table has "
            "it, with finished = 0."
        )
    if again := [walk for walk in left_out if walk.finished]:
        sittings = dict.fromkeys(
            walk.participant + f" in {walk.sitting}" * bool(walk.sitting) for walk in again
        )
        yield (
            f"Walks of a phase and maze that the person had finished before: {len(again)}, by "
            f"{', '.join(sittings)}. The first counts, so only the tidy table has these, with counted = 0."
        )
    if any(score.limits for score in kept):
        yield (
            "Sittings of one protocol had different time limits, and are kept apart. A limit is in actions, "
            f"of which a person has {STEPS_A_SECOND} a second."
        )
    if unfinished := sum(not score.walk.finished for score in kept):
        yield (
            f"Unfinished walks: {unfinished}. They are used as far as they go, except for explorer groups, "
            "and have finished = 0."
        )
    if still := sum(score.walk.cells == 0 and score.walk.source == PERSON for score in kept):
        yield f"People's walks that never leave the start: {still}. They are counted."
    if onward := sum(score.cells_to_goal not in (None, score.walk.cells) for score in kept):
        yield f"Walks that go on after the gummy: {onward}. Coverage and consistency count all their cells."


def _on_tables(walks: Sequence[Walk]) -> Iterator[str]:
    """A log is checked against its maze, but a CSV's moves can be traced in any layout."""
    tabulated = [walk for walk in walks if walk.view is None]
    if bumping := sum(walk.actions is not None and walk.actions[-1] > walk.cells for walk in tabulated):
        yield (
            f"Walks of a CSV with a move into a wall: {bumping}. Such a move goes nowhere. If the walkers "
            "could not make one, check the layouts."
        )
    for stage in dict.fromkeys(walk.stage for walk in tabulated if walk.stage.kind == "blocked"):
        if "X" not in stage.layout.to_ascii():
            cells = ", ".join(map(str, stage.layout.blocked))
            yield f"The layout {stage.maze} has no X, so its blocked phase is taken to wall {cells}."


def _on_names(scores: Sequence[Score]) -> Iterator[str]:
    walks = [score.walk for score in scores]
    if unknown := sum(walk.source == UNKNOWN for walk in walks):
        yield f"Walks that do not say who made them: {unknown}. They are not counted as people's."
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(walk.participant for walk in walks if walk.source == PERSON):
        if (other := spellings.setdefault(plain_id(name), name)) != name:
            yield f"The ids {other} and {name} differ only in case, encoding or zeros, and count as two."
    for (_, maze), same in split(scores, lambda score: (score.part, score.walk.stage.maze)).items():
        if len({score.walk.stage.layout for score in same}) > 1:
            yield f"Different layouts are called maze {maze} in one phase, and their walks are pooled."


def cautions(scores: Sequence[Score]) -> list[str]:
    notes = *_on_endings(scores), *_on_tables([score.walk for score in scores]), *_on_names(scores)
    return list(dict.fromkeys(notes))
