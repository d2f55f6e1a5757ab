"""Instructions to and from English."""

from collections.abc import Iterator
from functools import cache
from itertools import permutations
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
    subgoal,
    subgoals_of,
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


class _Reading(NamedTuple):
    """One way to take the phrases so far."""

    earlier: frozenset[Subgoal] = frozenset()
    """What was built before the last "then"."""
    asked: frozenset[Subgoal] = frozenset()

    def bits(self) -> int:
        """A pyramid's top needs its base, whether or not that was said."""
        bits = 0
        for each in self.asked:
            bits |= _bits(each)
        for top in range(CUBES):
            if _bits(subgoal(ACROSS, top)) & ~bits == 0:
                bits |= _bits(subgoal(CLOSE, *others(top)))
        return bits

    def lifts_a_base(self) -> bool:
        covered = {each.cubes[1] for each in self.earlier if each.relation == ON}
        return any(each.relation == ON and each.cubes[0] in covered for each in self.asked - self.earlier)


def _continued(reading: _Reading, phrase: Phrase) -> Iterator[_Reading]:
    bases = {each.cubes[1] for each in reading.asked if each.relation == ON}
    for cubes in permutations(range(CUBES)):
        is_named = all(cube in name.cubes for cube, name in zip(cubes, phrase.names, strict=False))
        if is_named and (cubes[1] in bases or not phrase.is_about_base):
            asked = {subgoal(how, *(cubes[at] for at in places)) for how, *places in phrase.clauses}
            yield _Reading(reading.asked if phrase.is_later else reading.earlier, reading.asked | asked)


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
    goals = np.flatnonzero(np.isin(GOAL_BITS, [each.bits() for each in readings])).tolist()
    if not goals:
        raise SettingError(
            f"{_quoted(phrases)} make none of the {len(GOALS)} goals: "
            "in each, a cube that is close to the top of a stack is close to its base too"
        )
    most = max(len(subgoals_of(goal)) for goal in goals)  # other readings make a clause say nothing new
    return [goal for goal in goals if len(subgoals_of(goal)) == most]


def _word_for_word(phrases: list[Phrase]) -> Array:
    """The clauses as they were typed, with padding for a cube that is not named by one attribute."""
    tokens = []
    for phrase in phrases:
        names = [name.token or PADDING for name in phrase.names] + [PADDING] * CUBES
        for how, first, *second in phrase.clauses:
            tokens += [names[first], how, names[second[0]] if second else PADDING]
    return np.array((tokens + [PADDING] * INSTRUCTION_LENGTH)[:INSTRUCTION_LENGTH])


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
    typed = _word_for_word(phrases)
    is_simple = all(len(phrase.clauses) == 1 for phrase in phrases)
    if is_simple and len(phrases) * CLAUSE_LENGTH <= len(typed) and fitting_goals(typed).any():
        return typed
    goals, known = _goals_meant(phrases), language()
    exact = known.instructions[(known.fits == np.isin(np.arange(len(GOALS)), goals)).all(axis=1)]
    if not len(exact):
        meanings = ", or ".join(repr(goal_in_words(goal)) for goal in goals)
        raise SettingError(
            f"{_quoted(phrases)} may mean {meanings}, and no tokens mean just those. Name the cubes in full"
        )
    return _nearest(exact, typed)
