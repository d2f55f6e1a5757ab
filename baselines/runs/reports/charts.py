"""Charts of any numbers, in the style of the report's own figures. Findings draw with these."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from buildworld import Array

from .curves import Curve
from .figures import COLOURS, INK, MARKERS, MAX_COLUMNS, RATE_LIMITS, STYLE, WIDTH, wrapped

SHADES = "Blues"
MAX_TICKS = 12

Panels = Mapping[str, Mapping[str, Curve]]
"""By the panel's title and the line's label. A curve's `episodes` are whatever lies along x."""


def _look(line: int) -> dict[str, Any]:
    dashes = ("-", "--", ":")[line // len(COLOURS) % 3]
    return {"color": COLOURS[line % len(COLOURS)], "marker": MARKERS[line % len(MARKERS)], "ls": dashes}


@matplotlib.rc_context(STYLE)
def line_chart(panels: Panels, xlabel: str, ylabel: str, *, scale: str = "linear") -> Figure:
    """Means in their bands. A label has one colour in all panels."""
    lines = list(dict.fromkeys(label for curves in panels.values() for label in curves))
    rows = math.ceil(len(panels) / MAX_COLUMNS)
    columns = math.ceil(len(panels) / rows)
    width = min(WIDTH, 2.4 + 3.6 * columns)
    labels = [wrapped(label, width - 1) for label in lines]
    across = max(1, min(len(labels), int(width * 13 / (max(map(len, labels)) + 6))))
    figure = Figure((width, 2.9 * rows + 0.2 * math.ceil(len(labels) / across)), layout="constrained")
    for index, (title, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1, sharey=figure.axes[0] if index else None)
        axes.set(title=wrapped(title, width / columns - 0.2), xlabel=xlabel, xscale=scale)
        axes.set_ylabel(ylabel if index % columns == 0 else "")
        axes.grid(axis="y")
        for label, (x, mean, low, high) in curves.items():
            look = _look(lines.index(label))
            axes.fill_between(x, low, high, color=look["color"], alpha=0.14, linewidth=0)
            axes.plot(x, mean, **look, ms=4, markevery=math.ceil(len(x) / MAX_TICKS))
        ticks = np.unique(np.concatenate([curve.episodes for curve in curves.values()]))
        if len(ticks) <= MAX_TICKS and xlabel != "episodes":
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.minorticks_off()
        elif xlabel == "episodes":
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if ylabel == "success":
            axes.set_ylim(RATE_LIMITS)
    if len(labels) > 1:
        keys = [Line2D([], [], **_look(line)) for line in range(len(labels))]
        figure.legend(keys, labels, loc="outside upper left", ncols=across)
    return figure


def shade(axes: Axes, shares: Array, *, written: bool = False, least: float = 0.0) -> Any:
    """A heat map from 0 to 1. Where it is `written`, each share from `least` up stands in its cell."""
    image = axes.imshow(shares, SHADES, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelcolor=INK)
    for row, column in np.argwhere(shares >= least) if written else ():
        colour = "white" if shares[row, column] > 0.6 else INK
        axes.text(column, row, f"{shares[row, column]:.2f}", ha="center", va="center", color=colour, size=8)
    return image


@matplotlib.rc_context(STYLE)
def matrix_chart(shares: Array, rows: Sequence[str], columns: Sequence[str], xlabel: str) -> Figure:
    rows, columns = [wrapped(label, 4) for label in rows], [wrapped(label, 1.4) for label in columns]
    widest, longest = (max(map(len, "\n".join(labels).split("\n"))) for labels in (columns, rows))
    size = 0.8 + 0.075 * longest + len(columns) * max(0.6, 0.075 * widest), 0.9 + 0.42 * len(rows)
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot(xlabel=xlabel)
    shade(axes, shares, written=True)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(columns) - 0.5, "white")
    axes.vlines(np.arange(1, len(columns)) - 0.5, -0.5, len(rows) - 0.5, "white")
    return figure
