"""Typed English, split into phrases that each relate some cubes.

Each word or fixed expression becomes one letter, and a phrase is a pattern of those letters.
"""

import re
from typing import NamedTuple

from ..core.errors import SettingError
from .instructions import ACROSS, CLOSE, CUBE_WORDS, ON, WORDS
from .rules import CUBES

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


class Name(NamedTuple):
    cubes: tuple[int, ...]
    """Those that it may mean."""
    token: int | None
    """None where it is more than one attribute."""


class Phrase(NamedTuple):
    words: str
    names: tuple[Name, ...]
    """They mean different cubes."""
    clauses: Clauses
    is_later: bool
    """Whether "then" puts it after all that came before."""
    is_about_base: bool
    """Whether its second cube is "the base" of a stack."""


def _name(words: str) -> Name:
    tokens = {WORDS.index(word) for word in words.split() if word in WORDS}
    fit = (
        tokens <= set(CUBE_WORDS[cube]) if tokens else words.split()[1] == str(cube) for cube in range(CUBES)
    )
    cubes = tuple(cube for cube, fits in enumerate(fit) if fits)
    if not cubes:
        raise SettingError(f"{words!r} names no cube: 0 is striped blue, 1 is plain red and 2 is plain blue")
    return Name(cubes, tokens.pop() if len(tokens) == 1 else None)


def _plain(text: str) -> str:
    """Lower case, with one space between words, and a comma for whatever ends a clause."""
    if not isinstance(text, str):
        raise SettingError(f"an instruction in English must be text, not {text!r}")
    if len(text) > LONGEST_TEXT:
        raise SettingError(f"an instruction has at most {LONGEST_TEXT:,} characters, not {len(text):,}")
    text = re.sub(r"(?m)^\W*\d+[.)]", " then ", text.casefold().replace("&", " and "))  # a numbered list
    text = re.sub(r"[-=]+>|\u2192", " then ", text)
    text = re.sub(r"[.;:!?/|\r\n\u2013\u2014\u2022]|\s[-*]+\s", ",", text)
    return " ".join(re.findall(r"[^\W_]+(?:['\u2019][^\W_]+)?|,", text))


def phrases_of(text: str) -> list[Phrase]:
    plain = _plain(text)
    lexemes = [each for each in _LEXEME.finditer(plain) if each.lastgroup != "filler"]
    if strange := dict.fromkeys(repr(each[0]) for each in lexemes if each.lastgroup == "unknown"):
        raise SettingError(f"unknown words in the instruction: {', '.join(strange)}. Write as in {EXAMPLE!r}")
    letters = "".join(str(each.lastgroup) for each in lexemes)
    phrases, end = [], 0

    def words(start: int, stop: int) -> str:
        return plain[lexemes[start].start() : lexemes[stop - 1].end()].replace(" ,", ",")

    while rest := letters[end:].lstrip(_BREAKS):
        start = len(letters) - len(rest)
        for form, clauses in _FORMS.items():
            if match := re.match(f"{form}(?=[{_BREAKS}]|$)", rest):
                stop = start + match.end()
                names = tuple(_name(each[0]) for each in lexemes[start:stop] if each.lastgroup == "N")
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
