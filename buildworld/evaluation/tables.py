"""One table, in each of the forms that people paste into. Text stays text in all of them."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..core.checks import one_of
from .statistics import Estimate

Cell = str | int | float | Estimate | None

_MATHEMATICAL = {
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "≤": r"\leq",
    "≥": r"\geq",
    "°": r"^\circ",
    "µ": r"\mu",
}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{sign: f"${command}$" for sign, command in _MATHEMATICAL.items()},
    "–": "--",
    "…": r"\dots{}",
}


def _shown(cell: Cell) -> str:
    if isinstance(cell, str):
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell)
    return "-" if cell is None else f"{cell:.3f}" if isinstance(cell, float | Estimate) else str(cell)


def _escaped(cell: Cell, escape: Callable[[str], str]) -> str:
    return escape(_shown(cell)) if isinstance(cell, str) else _shown(cell)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", html.escape(text, quote=False))


def _inert(cell: Cell) -> object:
    """A spreadsheet takes text that starts with one of these signs for a formula."""
    if not isinstance(cell, str):
        return cell
    return "'" + _shown(cell) if _shown(cell).lstrip().startswith(("=", "+", "-", "@")) else _shown(cell)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    def formatted(self, form: str) -> str:
        """`form` is table, csv, markdown, latex or html."""
        forms = ("table", "csv", "markdown", "latex", "html")
        return str(getattr(self, "_" + one_of("format", form, forms))())

    def _cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[_escaped(cell, escape) for cell in row] for row in (self.header, *self.rows)]

    def _table(self) -> str:
        header, *rows = cells = self._cells(str)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [header, ["-" * width for width in widths], *rows]
        aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*aligned, *([""] if self.notes else []), *map(_shown, self.notes)])

    def _markdown(self) -> str:
        header, *rows = self._cells(_markdown)
        lines = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows)]
        return "\n\n".join(["\n".join(lines), *(_escaped(note, _markdown) for note in self.notes)])

    def _latex(self) -> str:
        header, *rows = (" & ".join(line) + r" \\" for line in self._cells(_latex))
        body = [rf"\begin{{tabular}}{{{'l' * len(self.header)}}}", r"\hline", header, r"\hline", *rows]
        notes = ["% " + _escaped(note, _latex) for note in self.notes]
        return "\n".join([*body, r"\hline", r"\end{tabular}", *notes])

    def _html(self) -> str:
        header, *rows = self._cells(html.escape)
        lines = ["".join(f"<th>{cell}</th>" for cell in header)]
        lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
        notes = [f"<p>{_escaped(note, html.escape)}</p>" for note in self.notes]
        return "\n".join(["<table>", *(f"<tr>{line}</tr>" for line in lines), "</table>", *notes])

    def _csv(self) -> str:
        """Numbers stay numbers, so an estimate takes three columns. The notes are left out."""
        columns: list[Sequence[Cell]] = []
        for name, *cells in zip(self.header, *self.rows, strict=True):
            if any(isinstance(cell, Estimate) for cell in cells):
                parts = [cell if isinstance(cell, Estimate) else (cell, None, None) for cell in cells]
                columns += zip((name, f"{name} low", f"{name} high"), *parts, strict=True)
            else:
                columns.append([name, *cells])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            map(_inert, row) for row in zip(*columns, strict=True)
        )
        return text.getvalue().rstrip("\n")
