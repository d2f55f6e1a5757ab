"""Instructions to and from English."""

from collections.abc import Iterator
from functools import cache, reduce
from itertools import permutations
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import SettingError
from .goals import GOAL_BITS, GOALS
from .instructions import (
    ACROSS,
    APART,
    CLAUSE_LENGTH,
    CLOSE,
    INSTRUCTION_LENGTH,
    ON,
    PADDING,
    WORDS,
    Subgoal,
    checked_tokens,
    fitting_goals,
    language,
    steps_of,
    subgoal,
)
from .phrases import Phrase, phrases_of
from .physics import others
from .predicates import bits_of
from .rules import CUBES
from .words import goal_in_words

_CLAUSES = {
    CLOSE: "the {} cube close to the {} cube",
    ON: "the {} cube on the {} cube",
    ACROSS: "the {} cube across the other two",
}


def instruction_to_english(tokens: Any) -> str:
    """One instruction [9] as a sentence. Tokens that fit no goal are quoted, with _ for padding."""
    row = checked_tokens(tokens)
    if row.ndim != 1:
        raise SettingError(f"give one instruction at a time, not an array of shape {row.shape}")
    if not row.any():
        return "No words."
    if not fitting_goals(row).any():
        said = " ".join(WORDS[token] or "_" for token in np.trim_zeros(row, "b"))
        return f'The words "{said}" fit no goal.'
    if row[0] == APART:
        return "Put all the cubes apart."
    clauses = [clause for clause in row.reshape(-1, CLAUSE_LENGTH).tolist() if any(clause)]
    said = ", then ".join(_CLAUSES[how].format(WORDS[one], WORDS[other]) for one, how, other in clauses)
    return f"Put {said}."


@cache
def _bits(step: Subgoal) -> int:
    return int(bits_of("a subgoal", step.predicates()))


@cache
def _all_bits(steps: frozenset[Subgoal]) -> int:
    return reduce(or_, map(_bits, steps), 0)


@cache
def _completed(bits: int) -> int:
    """A pyramid's top needs its base, whether or not that was said."""
    for top in range(CUBES):
        if _bits(subgoal(ACROSS, top)) & ~bits == 0:
            bits |= _bits(subgoal(CLOSE, *others(top)))
    return bits


class _Reading(NamedTuple):
    """One way to take the phrases so far."""

    earlier: frozenset[Subgoal] = frozenset()
    """What was built before the last "then"."""
    sure: frozenset[Subgoal] = frozenset()
    """What is asked by the phrases that have one meaning."""
    chosen: tuple[frozenset[Subgoal], ...] = ()
    """The meaning that is taken for each of the others."""

    @property
    def asked(self) -> frozenset[Subgoal]:
        return self.sure.union(*self.chosen)

    def drops_a_phrase(self) -> bool:
        """Whether a phrase is taken to say nothing new, although its writer may have meant other cubes."""
        return any(
            _all_bits(self.sure.union(*self.chosen[:at], *self.chosen[at + 1 :])) == _all_bits(self.asked)
            for at in range(len(self.chosen))
        )

    def bits(self) -> int:
        return _completed(_all_bits(self.asked))

    def lifts_a_base(self) -> bool:
        covered = {each.cubes[1] for each in self.earlier if each.relation == ON}
        return any(each.relation == ON and each.cubes[0] in covered for each in self.asked - self.earlier)


def _continued(reading: _Reading, phrase: Phrase) -> Iterator[_Reading]:
    bases = {each.cubes[1] for each in reading.asked if each.relation == ON}
    meanings = {
        frozenset(subgoal(how, *(cubes[at] for at in places)) for how, *places in phrase.clauses)
        for cubes in permutations(range(CUBES))
        if all(cube in name.cubes for cube, name in zip(cubes, phrase.names, strict=False))
        and (cubes[1] in bases or not phrase.is_about_base)
    }
    earlier = reading.asked if phrase.is_later else reading.earlier
    for meaning in meanings:
        if len(meanings) == 1:
            yield _Reading(earlier, reading.sure | meaning, reading.chosen)
        else:
            yield _Reading(earlier, reading.sure, (*reading.chosen, meaning))


def _quoted(phrases: list[Phrase]) -> str:
    return " and ".join(dict.fromkeys(repr(phrase.words) for phrase in phrases))


def _goals_meant(phrases: list[Phrase]) -> list[int]:
    readings = {_Reading()}
    for at, phrase in enumerate(phrases):
        said, before = repr(phrase.words), _quoted(phrases[:at])
        readings = {each for reading in readings for each in _continued(reading, phrase)}
        if not readings and phrase.is_about_base:
            raise SettingError(f"{said} needs a stack before it, with another cube as its base")
        if not readings:
            raise SettingError(f"{said} cannot be built: it names one cube twice")
        readings = {each for each in readings if (each.bits() & ~GOAL_BITS == 0).any()}
        if not readings:
            raise SettingError(f"{said} contradicts {before}: no arrangement of the cubes has all of these")
        readings = {each for each in readings if not each.lifts_a_base()}
        if not readings:
            raise SettingError(
                f"{said} cannot be built after {before}: it moves a cube that has another on it. "
                "Start from the bottom"
            )
        readings = {each for each in readings if not each.drops_a_phrase()}
        if not readings:
            raise SettingError(
                f"{said} and {before} can be built only if one repeats another. Name the cubes in full"
            )
    found = {each: goal for each in readings for goal in np.flatnonzero(each.bits() == GOAL_BITS).tolist()}
    if not found:
        raise SettingError(
            f"{_quoted(phrases)} make none of the {len(GOALS)} goals: "
            "in each, a cube that is close to the top of a stack is close to its base too"
        )
    # As among tokens, clauses that are just a goal's subgoals mean that goal, and no looser reading.
    literal = {goal for each, goal in found.items() if each.asked == set(steps_of(goal))}
    goals = literal or set(found.values())
    most = max(len(steps_of(goal)) for goal in goals)  # other readings make a clause say nothing new
    return sorted(goal for goal in goals if len(steps_of(goal)) == most)


def _word_for_word(phrases: list[Phrase]) -> Array:
    """The clauses as they were typed, with padding for a cube that is not named by one attribute."""
    tokens = []
    for phrase in phrases:
        names = [name.token or PADDING for name in phrase.names] + [PADDING] * CUBES
        for how, first, *second in phrase.clauses:
            tokens += [names[first], how, names[second[0]] if second else PADDING]
    return np.array((tokens + [PADDING] * INSTRUCTION_LENGTH)[:INSTRUCTION_LENGTH])


@cache
def _fitting_just(goals: tuple[int, ...]) -> Array:
    known = language()
    return np.asarray(known.instructions[(known.fits == np.isin(np.arange(len(GOALS)), goals)).all(axis=1)])


def _nearest(instructions: Array, typed: Array) -> Array:
    """The one that keeps most words of the typed clauses, and then most of their order."""
    clauses = instructions.reshape(len(instructions), -1, 1, CLAUSE_LENGTH)
    kept = (clauses == typed.reshape(-1, CLAUSE_LENGTH)).sum(axis=3).max(axis=2).sum(axis=1)
    return np.array(instructions[(kept + (instructions == typed).mean(axis=1)).argmax()])


def instruction_from_english(text: str) -> Array:
    """The tokens [9] that fit just the goals that the text can mean, in its own words as far as they can be.

    English that is unknown, contradictory or impossible to build raises a `SettingError` that quotes it.
    """
    phrases = phrases_of(text)
    apart, rest = ([each for each in phrases if bool(each.clauses) == joins] for joins in (False, True))
    if apart and rest:
        raise SettingError(f"{_quoted(apart)} contradicts {_quoted(rest)}: it means that no cubes are close")
    if apart:
        return np.array([APART] + [PADDING] * (INSTRUCTION_LENGTH - 1))
    goals = _goals_meant(phrases)
    exact = _fitting_just(tuple(goals))
    if not len(exact):
        meanings = ", or ".join(repr(goal_in_words(goal)) for goal in goals)
        raise SettingError(
            f"{_quoted(phrases)} may mean {meanings}, and no tokens mean just those. Name the cubes in full"
        )
    return _nearest(exact, _word_for_word(phrases))
