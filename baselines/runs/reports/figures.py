"""Small multiples: a panel for each environment, and in it a colour for each way of training."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from .groups import Factor, Group

# Okabe and Ito's hues, each with a shape of its own for readers who cannot tell them apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#44348c", "#56b4e9", "#626c7c")
MARKERS = "osD^vPX*"
INK, MUTED, LINE = "#1e2533", "#626c7c", "#e3e7ed"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label is the user's text, whatever dollar signs it has
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "figure.constrained_layout.wspace": 0.07,
    "figure.constrained_layout.hspace": 0.07,
    "grid.color": LINE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
    "legend.frameon": False,
}
WIDTH = 11  # inches
MAX_COLUMNS = 4
RATE_LIMITS = (-0.04, 1.04)
_LETTERS_AN_INCH = 10


def _count(groups: Sequence[Group], factors: Sequence[Factor]) -> int:
    return len({group.label(factors) for group in groups})


def _line_factors(groups: Sequence[Group]) -> list[Factor]:
    """What colours stand for. Panels stand for the rest."""
    factors = list(groups[0].names)
    lines = [factor for factor in factors if factor[0] == "config"]
    if not lines:
        first = factors[:1]
        lines = [
            each for each in factors if _count(groups, [*first, each]) > _count(groups, first)
        ] or factors
    while _count(groups, lines) > len(COLOURS):
        lines = lines[1:]
    return lines


def wrapped(label: str, inches: float) -> str:
    """Broken between settings, and cut short where one setting alone is too long."""
    room = int(inches * _LETTERS_AN_INCH)
    lines: list[str] = []
    for part in label.split(", "):
        if lines and len(lines[-1]) + len(part) + 2 <= room:
            lines[-1] += f", {part}"
        else:
            lines.append(part if len(part) <= room else f"{part[: room // 2]}…{part[1 - room // 2 :]}")
    return "\n".join(lines)


class _Multiples:
    """A figure with its panels and legend in place."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._factors = _line_factors(groups)
        rest = [factor for factor in groups[0].names if factor not in self._factors]
        self.lines = list(dict.fromkeys(group.label(self._factors) for group in groups))
        self.panels: dict[str, list[Group]] = {}
        for group in groups:
            self.panels.setdefault(group.label(rest), []).append(group)

    def line_of(self, group: Group) -> int:
        return self.lines.index(group.label(self._factors))

    def figure(self, height: float, xlabel: str, ylabel: str = "") -> tuple[Figure, list[Axes]]:
        """`height` is a panel's, in inches."""
        rows = math.ceil(len(self.panels) / MAX_COLUMNS)
        columns = math.ceil(len(self.panels) / rows)
        width = WIDTH if columns > 1 else 0.65 * WIDTH
        titles = [wrapped(title, width / columns - 0.2) for title in self.panels]
        labels = [wrapped(line, width - 1) for line in self.lines]
        across = max(1, min(len(labels), int(width * _LETTERS_AN_INCH / (max(map(len, labels)) + 4))))
        text_lines = rows * _tallest(titles) + math.ceil(len(labels) / across) * _tallest(labels)
        figure = Figure((width, rows * height + 0.2 * text_lines), layout="constrained")
        panels: list[Axes] = []
        for index, title in enumerate(titles):
            first = panels[0] if panels else None
            axes = figure.add_subplot(rows, columns, index + 1, sharey=first, title=title, xlabel=xlabel)
            axes.tick_params(labelleft=index % columns == 0)
            axes.set_ylabel(ylabel if index % columns == 0 else "")
            panels.append(axes)
        if len(labels) > 1:
            keys = [Line2D([], [], color=COLOURS[line], marker=MARKERS[line]) for line in range(len(labels))]
            figure.legend(keys, labels, loc="outside upper left", ncols=across)
        return figure, panels


def _tallest(texts: Sequence[str]) -> int:
    return max(text.count("\n") + 1 for text in texts)


def _mark(axes: Axes, line: int, x: float, y: float, **bar: Any) -> None:
    axes.errorbar(x, y, color=COLOURS[line], marker=MARKERS[line], markersize=5, linewidth=1.4, **bar)


def _margins(group: Group) -> list[list[float]]:
    value, low, high = group.success
    return [[max(value - low, 0)], [max(high - value, 0)]]


@matplotlib.rc_context(STYLE)
def scores_figure(groups: Sequence[Group]) -> Figure:
    """Each seed's final success as a dot, under the mean and its interval."""
    layout = _Multiples(groups)
    figure, panels = layout.figure(0.75 + 0.33 * len(layout.lines), "success")
    for axes, members in zip(panels, layout.panels.values(), strict=True):
        for group in members:
            line, rates = layout.line_of(group), group.scores()
            _mark(axes, line, group.success.value, line, xerr=_margins(group))
            axes.plot(rates, np.full(len(rates), line + 0.28), ".", color=COLOURS[line], alpha=0.45, mew=0)
        axes.set(xlim=RATE_LIMITS, ylim=(len(layout.lines) - 0.4, -0.5), yticks=[])
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
        axes.grid(axis="x")
    return figure


def _draw_finals(axes: Axes, layout: _Multiples, members: Sequence[Group]) -> None:
    """A strip beside the curves, where a group that never trained has a place too."""
    strip = axes.inset_axes(
        (0.84, 0, 0.16, 1), sharey=axes, facecolor="#f3f5f8", xlim=(-0.8, len(layout.lines) - 0.2)
    )
    strip.set_xticks([(len(layout.lines) - 1) / 2], ["final"])
    strip.tick_params(labelleft=False, bottom=False)
    strip.grid(axis="y")
    for group in members:
        line = layout.line_of(group)
        _mark(strip, line, line, group.success.value, yerr=_margins(group))
        if "success" not in group.curves:
            axes.axhline(group.success.value, color=COLOURS[line], linestyle=":", linewidth=1.4)


@matplotlib.rc_context(STYLE)
def curves_figure(groups: Sequence[Group], metric: str) -> Figure:
    layout = _Multiples(groups)
    figure, panels = layout.figure(2.5 if len(layout.panels) > 1 else 3.2, "episodes", metric)
    for axes, members in zip(panels, layout.panels.values(), strict=True):
        end = 1.0
        for group in members:
            if (curve := group.curves.get(metric)) is not None:
                line, end = layout.line_of(group), max(end, curve.episodes[-1])
                colour = COLOURS[line]
                every = math.ceil(len(curve.episodes) / 6)
                axes.fill_between(
                    curve.episodes, curve.low, curve.high, color=colour, alpha=0.16, linewidth=0
                )
                axes.plot(
                    curve.episodes, curve.mean, f"{MARKERS[line]}-", color=colour, ms=3.5, markevery=every
                )
        ticks = np.asarray(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]).tick_values(0, end))
        axes.set_xticks(ticks[ticks <= end])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlim(0, end * (1.25 if metric == "success" else 1.03))
        axes.grid(axis="y")
        if metric == "success":
            axes.set_ylim(RATE_LIMITS)
            _draw_finals(axes, layout, members)
    return figure
