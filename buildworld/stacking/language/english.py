"""Instructions to and from English.

Typed English is first split into phrases: each word or fixed expression becomes one letter, and a phrase is a
pattern of those letters. Every reading of the phrases is then tried against the goals.
"""

import re
from collections.abc import Iterator
from functools import cache, reduce
from itertools import permutations
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import SettingError
from ..goals import GOAL_BITS, GOALS, bits_of, goal_in_words
from ..state import CUBES, others
from .instructions import (
    ACROSS,
    APART,
    CLAUSE_LENGTH,
    CLOSE,
    CUBE_WORDS,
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

LONGEST_TEXT = 1000
EXAMPLE = "put the red cube on the striped cube, then the blue cube on the red one"

_ATTRIBUTE, _CUBE, _CUBES = "(striped|plain|red|blue)", "(cube|block|one)", "(cubes|blocks|ones)"
_NEAR = "(close to|close|next to|near to|near|beside|alongside)"
_LEXICON = {  # the first that matches wins
    "N": rf"{_ATTRIBUTE}( {_ATTRIBUTE})*( {_CUBE})?|(cube|block) \d+",
    "T": f"{_NEAR} (each other|one another)|(close )?together|side by side",
    "C": _NEAR,
    "O": "on top of|on to|onto|on|upon|atop|above|over",
    "U": "under|underneath|below|beneath",
    "X": "across",
    "A": "(far )?apart|(far |far away |away )from (each other|one another)",
    "L": f"all( of)?( the)?( three| 3)?( {_CUBES})?|((three|3) )?{_CUBES}|everything",
    "B": f"(both( of)?( the)? )?(other (two|2)|two others?|others|them)( {_CUBES})?|both( {_CUBES})?",
    "S": "base|bottom( one| cube| block)?",
    "t": "then|next|after that|afterwards|finally",
    "a": "and",
    "p": ",|with|first|now|put|place|stack|move|set|bring|keep|leave",
    "filler": "the|an|a|another|other|each|is|are|goes|go|should be|must be|please",
    "unknown": r"\S+",
}
_LEXEME = re.compile("|".join(rf"(?P<{letter}>{words})(?= |$)" for letter, words in _LEXICON.items()))
_BREAKS = "tap"

Clauses = tuple[tuple[int, ...], ...]
"""Each is a relation and its cubes: 0 is the phrase's first name. Past its names come the unnamed cubes."""
_FORMS: dict[str, Clauses] = {
    "L?A": (),
    "LT": ((CLOSE, 0, 1), (CLOSE, 0, 2), (CLOSE, 1, 2)),
    "Np?Np?aNT": ((CLOSE, 0, 1), (CLOSE, 0, 2), (CLOSE, 1, 2)),
    "NaNT": ((CLOSE, 0, 1),),
    "NaNCN": ((CLOSE, 0, 2), (CLOSE, 1, 2)),
    "NC(B?NaN|B)": ((CLOSE, 0, 1), (CLOSE, 0, 2)),
    "N[OX]B?NaN": ((CLOSE, 1, 2), (ACROSS, 0)),
    "N(XB?|OB)": ((ACROSS, 0),),
    "NONON": ((ON, 1, 2), (ON, 0, 1)),
    "NON": ((ON, 0, 1),),
    "NUN": ((ON, 1, 0),),
    "NC[NS]": ((CLOSE, 0, 1),),
}


class Mention(NamedTuple):
    cubes: tuple[int, ...]
    """Those that it may mean."""
    token: int | None
    """None where it is more than one attribute."""


class Phrase(NamedTuple):
    words: str
    names: tuple[Mention, ...]
    """They mean different cubes."""
    clauses: Clauses
    is_later: bool
    """Whether "then" puts it after all that came before."""
    is_about_base: bool
    """Whether its second cube is "the base" of a stack."""


def _mention(words: str) -> Mention:
    tokens = {WORDS.index(word) for word in words.split() if word in WORDS}
    fit = (
        tokens <= set(CUBE_WORDS[cube]) if tokens else words.split()[1] == str(cube) for cube in range(CUBES)
    )
    cubes = tuple(cube for cube, fits in enumerate(fit) if fits)
    if not cubes:
        raise SettingError(f"{words!r} names no cube: 0 is striped blue, 1 is plain red and 2 is plain blue")
    return Mention(cubes, tokens.pop() if len(tokens) == 1 else None)


def _normalised(text: str) -> str:
    """Lower case, with one space between words, and a comma for whatever ends a clause."""
    if not isinstance(text, str):
        raise SettingError(f"an instruction in English must be text, not {text!r}")
    if len(text) > LONGEST_TEXT:
        raise SettingError(f"an instruction has at most {LONGEST_TEXT:,} characters, not {len(text):,}")
    text = re.sub(r"(?m)^\W*\d+[.)]", " then ", text.casefold().replace("&", " and "))  # a numbered list
    text = re.sub(r"[-=]+>|\u2192", " then ", text)
    text = re.sub(r"[.;:!?/|\r\n\u2013\u2014\u2022]|\s[-*]+\s", ",", text)
    return " ".join(re.findall(r"[^\W_]+(?:['\u2019][^\W_]+)?|,", text))


def _phrases_of(text: str) -> list[Phrase]:
    normalised = _normalised(text)
    lexemes = [each for each in _LEXEME.finditer(normalised) if each.lastgroup != "filler"]
    if strange := dict.fromkeys(repr(each[0]) for each in lexemes if each.lastgroup == "unknown"):
        raise SettingError(f"unknown words in the instruction: {', '.join(strange)}. Write as in {EXAMPLE!r}")
    letters = "".join(str(each.lastgroup) for each in lexemes)
    phrases, end = [], 0

    def words(start: int, stop: int) -> str:
        return normalised[lexemes[start].start() : lexemes[stop - 1].end()].replace(" ,", ",")

    while rest := letters[end:].lstrip(_BREAKS):
        start = len(letters) - len(rest)
        for form, clauses in _FORMS.items():
            if match := re.match(f"{form}(?=[{_BREAKS}]|$)", rest):
                stop = start + match.end()
                names = tuple(_mention(each[0]) for each in lexemes[start:stop] if each.lastgroup == "N")
                phrases.append(
                    Phrase(words(start, stop), names, clauses, "t" in letters[end:start], "S" in match[0])
                )
                end = stop
                break
        else:
            unread = words(start, start + len(re.split("[tp]", rest)[0].rstrip("a")))
            raise SettingError(f"{unread!r} does not say where a cube goes. Write as in {EXAMPLE!r}")
    if not phrases:
        raise SettingError(f"the instruction {text!r} says nothing. Write as in {EXAMPLE!r}")
    return phrases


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
    phrases = _phrases_of(text)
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
