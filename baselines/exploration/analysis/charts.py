"""Coverage over time, and the figure that sums a study up beside the children's published figures."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from buildworld import Array, Estimate
from buildworld.extend import bounded_interval

from ...runs.reports.figures import COLOURS, INK, MUTED, STYLE, WIDTH
from ..walks.walk import PEOPLE
from . import published
from .contrasts import conditions
from .estimates import CELLS_TO_GOAL, Measure, arrivals, chance, consistency, middle
from .scores import Score, by_part, by_protocol, by_walker, first_of, split

_POINTS = 121
_FILLS = ("full", "none", "left")
_CHILDREN: dict[str, Any] = {"color": MUTED, "linestyle": (0, (4, 3)), "linewidth": 0.9}


def shortened(text: str, room: int = 40) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= room else f"{text[: room // 2]}…{text[1 - room // 2 :]}"


def colours_of(scores: Sequence[Score]) -> dict[str, str]:
    hues = cycle(COLOURS)
    return {walker: INK if walker == PEOPLE else next(hues) for walker in by_walker(scores)}


def _clock(score: Score, timed: bool) -> Array:
    seconds = score.walk.seconds
    return seconds if timed and seconds is not None else np.arange(len(score.curve))


def _curves(axes: Axes, scores: Sequence[Score], colours: Mapping[str, str], timed: bool = False) -> None:
    """A walk that has ended keeps its last coverage."""
    ends = [
        _clock(score, timed)[-1] if timed else max(each.cells for each in score.paced) for score in scores
    ]
    x = np.linspace(0, max(*ends, 1), _POINTS)
    x = x if timed else np.unique(x.round())
    for walker, own in by_walker(scores).items():
        units = np.array(
            [
                np.mean(
                    [each.curve[np.searchsorted(_clock(each, timed)[1:], x, "right")] for each in same], 0
                )
                for same in split(own, lambda score: score.unit).values()
            ]
        )
        mean, low, high = np.array(list(map(bounded_interval, units.T))).T
        if len(units) > 1:
            axes.fill_between(x, low, high, color=colours[walker], alpha=0.14, linewidth=0)
        axes.plot(x, mean, color=colours[walker], linewidth=2.2 if walker == PEOPLE else 1.4)
    axes.set(xlim=(0, x[-1]), ylim=(0, 1.03), xlabel="seconds" if timed else "cells entered")
    axes.grid(axis="y")


def _legend(figure: Figure, colours: Mapping[str, str], children: bool = False) -> None:
    keys = [Line2D([], [], color=colour, linewidth=2.5) for colour in colours.values()]
    labels = [*map(shortened, colours), *[f"{published.CHILDREN}, in their own mazes"] * children]
    across = max(1, int(figure.get_figwidth() * 12 / (np.mean(list(map(len, labels))) + 4)))
    keys += [Line2D([], [], **_CHILDREN)] * children
    figure.legend(keys, labels, loc="outside upper left", ncols=across, columnspacing=1.2, handlelength=1.6)


@matplotlib.rc_context(STYLE)
def coverage_figure(scores: Sequence[Score], timed: bool = False) -> Figure:
    """A panel for each phase. With `timed`, only the walks that have times."""
    colours = colours_of(scores)
    parts = by_part([score for score in scores if not timed or score.walk.seconds is not None])
    columns, rows = min(3, len(parts)), math.ceil(len(parts) / 3)
    figure = Figure((WIDTH if columns > 1 else 0.6 * WIDTH, 0.4 + 2.7 * rows), layout="constrained")
    for at, (part, members) in enumerate(parts.items()):
        axes = figure.add_subplot(rows, columns, at + 1, title=shortened(str(part)))
        axes.set_ylabel("" if at % columns else "coverage")
        _curves(axes, members, colours, timed)
    shown = {score.walk.walker for members in parts.values() for score in members}
    _legend(figure, {walker: colour for walker, colour in colours.items() if walker in shown})
    return figure


def _dots(
    axes: Axes, series: Mapping[str, Sequence[Score]], measure: Measure, colours: Mapping[str, str]
) -> None:
    """A row for each walker, and in it a mark for each series."""
    keys, series = [], dict(list(series.items())[: len(_FILLS)])
    for at, (members, fill) in enumerate(zip(series.values(), _FILLS, strict=False)):
        keys.append(Line2D([], [], color=INK, marker="o", fillstyle=fill, linestyle=""))  # type: ignore[arg-type]
        for walker, own in by_walker(members).items():
            y = list(colours).index(walker) + 0.34 * (at - (len(series) - 1) / 2)
            value = measure.mean(own)
            if isinstance(value, Estimate):
                axes.plot([max(value.low, 1e-3), value.high], [y, y], color=colours[walker], linewidth=1.2)
            if (x := middle(value)) is not None:
                look: dict[str, Any] = {"fillstyle": fill, "markerfacecoloralt": "white", "markersize": 5}
                axes.plot([x], [y], "o", color=colours[walker], **look)
            if measure is not CELLS_TO_GOAL:
                axes.plot([middle(chance(paced=True).mean(own)) or np.nan], [y], "|", color=INK, markersize=6)
            elif not all(score.reached for score in own):
                margin = axes.get_yaxis_transform()
                axes.text(1.01, y, arrivals(own) or "", color=MUTED, transform=margin, va="center", size=7)
    labels = [shortened(name, 20) for name in series]
    if measure is CELLS_TO_GOAL:
        means = [middle(measure.mean(own)) for each in series.values() for own in by_walker(each).values()]
        known = [mean for mean in means if mean] + list(published.STEPS.values())
        axes.set(xscale="log", xlim=(min(known) / 1.6, max(known) * 1.8))
        axes.set_xlabel("cells to the gummy, among the walks that reached it")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        keys, labels = [*keys, Line2D([], [], color=INK, marker="|", linestyle="")], [*labels, "chance"]
    axes.set_yticks(range(len(colours)), [shortened(walker, 24) for walker in colours])
    axes.set_ylim(len(colours) - 0.4, -1.1)
    axes.grid(axis="x")
    tight: dict[str, Any] = {"borderaxespad": 0, "handletextpad": 0, "columnspacing": 0.6}
    axes.legend(keys, labels, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(keys), **tight)


def _children(axes: Axes, figures: Mapping[str, float], labels: Sequence[tuple[float, str, str]]) -> None:
    for value in figures.values():
        axes.axvline(value, **_CHILDREN)
    for x, label, side in labels:
        axes.text(x, -0.8, f" {label} ", ha=side, va="center", color=MUTED, size=7.5)


@matplotlib.rc_context(STYLE)
def study_figure(scores: Sequence[Score]) -> Figure:
    """The protocol with a free phase, or else the first, and dense against sparse where they are there."""
    colours, pairs = colours_of(scores), conditions(scores)
    explored = first_of(scores, "free") or first_of(scores)
    same = by_protocol(scores)[explored[0].part.protocol]
    phases = {part.phase: members for part, members in by_part(same).items()}
    sought = {name: members for name, members in phases.items() if members[0].part.kind != "free"}
    panels = 2 + bool(sought) + bool(pairs)
    height = 0.5 + math.ceil(panels / 2) * max(2.8, 1.1 + 0.32 * len(colours))
    figure = Figure((WIDTH, height), layout="constrained")

    def panel(title: str) -> Axes:
        return figure.add_subplot(math.ceil(panels / 2), 2, len(figure.axes) + 1, title=title)

    axes = panel(f"Coverage, {shortened(explored[0].part.phase, 20)} phase")
    _curves(axes, explored, colours)
    for group, share in published.COVERAGE.items() if explored[0].part.kind == "free" else ():
        axes.axhline(share, **_CHILDREN)
        axes.text(
            1.01, share, group, transform=axes.get_yaxis_transform(), va="center", color=MUTED, size=7.5
        )
    axes, main = panel("DFS consistency"), [explored, first_of(same, "goal") or explored]
    _dots(axes, {each[0].part.phase: each for each in main}, consistency(paced=True), colours)
    axes.set_xlabel("share of the scored steps")
    free, goal = published.CONSISTENCY.values()
    _children(axes, published.CONSISTENCY, [(free, "free", "right"), (goal, "goal", "left")])
    if sought:
        _dots(axes := panel("Steps to the gummy"), sought, CELLS_TO_GOAL, colours)
        low, _, high = published.STEPS.values()
        _children(axes, published.STEPS, [(high, "high", "right"), (low, "medium, low", "left")])
    if pairs:
        firsts = {side[0].part.protocol: first_of(side) for side in pairs[0]}
        _dots(panel("With and without apples"), firsts, CELLS_TO_GOAL, colours)
    _legend(figure, colours, children=True)
    return figure
