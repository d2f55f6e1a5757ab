"""From the rows of one walk to its cells."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from buildworld import Array
from buildworld.maze import Layout

from .sheet import Row, RowError, Sheet

_OFFSETS = {"up north": (-1, 0), "down south": (1, 0), "left west": (0, -1), "right east": (0, 1)}
_MOVES = {
    name: offset
    for names, offset in _OFFSETS.items()
    for name in (*names.split(), names[0], f"arrow{names.split()[0]}")
}
_BETWEEN = re.compile(r"[\s,;:|>()\[\]'\"]+")
NOT_KNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".")
"""As R, pandas, Excel, SPSS and people write a missing value."""
_NUMBERS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
"""By the decimal mark. Thousands may be set apart by the other."""

Item = str | tuple[float, float]
"""A move's name, or a cell."""


class Trace(NamedTuple):
    cells: Array
    lines: list[int]
    """The line that each cell comes from."""
    by_action: bool
    seconds: Array | None


def number(line: int, name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e15:
        raise RowError(line, f"the {name} must be a number, not {text[:40]!r}")
    return int(value) if value.is_integer() else value


def times_of(sheet: Sheet) -> dict[int, float]:
    """The seconds that are known, by line. The column's other values say how to read one like 1,200."""
    texts = {row.line: row.values.get("seconds", "") for row in sheet.rows}
    texts = {line: text for line, text in texts.items() if text.casefold() not in NOT_KNOWN}
    marks = {line: [mark for mark in _NUMBERS if _NUMBERS[mark].fullmatch(texts[line])] for line in texts}
    usual = {each[0] for each in marks.values() if len(each) == 1}
    times = {}
    for line, text in texts.items():
        with sheet.noting():
            if len(marks[line]) > 1 and "," in text and len(usual) != 1:
                raise RowError(line, "a comma in the seconds may mark thousands or decimals: use a point")
            if marks[line]:
                mark = next(iter(usual)) if len(marks[line]) > len(usual) == 1 else marks[line][0]
                text = re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", ".")
            times[line] = number(line, "seconds", text)
    return times


def items_of(row: Row) -> Sequence[Item]:
    if "path" not in row.values:
        y, x = (number(row.line, name, row.values[name]) for name in ("row", "column"))
        return [(y, x)]
    words = _BETWEEN.sub(" ", row.values["path"]).split()
    if words and re.fullmatch(r"-?[\d.]+", words[0]):
        numbers = [number(row.line, "row or column of a cell", word) for word in words]
        if len(numbers) % 2:
            raise RowError(row.line, "a cell is two numbers, row and column, and a move is a word like up")
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    moves: list[str] = []
    for word in words:
        spelt = [word.lower()] if word.lower() in _MOVES else list(word.lower())
        if not _MOVES.keys() >= set(spelt):
            raise RowError(
                row.line,
                f"unknown move {word[:40]!r}. Moves are on the map: up, down, left and right, their first "
                "letters, or north, south, west and east",
            )
        moves += spelt
    return moves


def trace(rows: Sequence[tuple[Row, Sequence[Item]]], layout: Layout, times: Mapping[int, float]) -> Trace:
    """A move into a wall goes nowhere."""
    for row in (row for row, items in rows[1:-1] if not items):
        raise RowError(row.line, "a step in the middle of a walk has no move or cell: fill it in, or drop it")
    steps = [(row, item) for row, items in rows for item in items]
    by_action = not steps or isinstance(steps[0][1], str)
    here = layout.start
    cells: list[tuple[float, float]] = [here] if by_action else []
    for row, item in steps:
        if isinstance(item, str) != by_action:
            raise RowError(row.line, "this walk has both moves and cells: give one or the other")
        if isinstance(item, str):
            there = here[0] + _MOVES[item][0], here[1] + _MOVES[item][1]
            item = here = there if layout.is_floor(there) else here
        cells.append(item)
    lines = [rows[0][0].line] * by_action + [row.line for row, _ in steps]
    seconds = None
    if steps and all(row.line in times and len(items) == 1 for row, items in rows if items):
        seconds = np.array([0] * by_action + [times[row.line] for row, _ in steps], float)
        for at in np.flatnonzero(np.diff(seconds, prepend=0) < 0)[:1]:
            raise RowError(lines[at], "the seconds go back: they must count up from the start of the walk")
    return Trace(np.array(cells), lines, by_action, seconds)
