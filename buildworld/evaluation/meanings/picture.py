"""A trial's meanings as a picture: a row for each symbol, and a mark for each move."""

from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .. import charts

MAX_ROWS = 24
LETTERS_ACROSS = 150


def _colour(reading: int, actions: int) -> Any:
    if reading == actions:
        return charts.MUTED
    return (
        charts.COLOURS[reading]
        if actions < len(charts.COLOURS)
        else matplotlib.colormaps["tab20"](reading % 20)
    )


def _look(action: int, actions: int) -> dict[str, Any]:
    return {
        "color": _colour(action, actions),
        "marker": charts.MARKERS[action % len(charts.MARKERS)],
        "ls": "",
    }


@matplotlib.rc_context(charts.STYLE)
def meanings_figure(meanings: Any) -> Figure:
    """`meanings` is a `Meanings`. Of many symbols, those that were heard most are drawn."""
    heard, actions, moves = meanings.heard, len(meanings.action_names), len(meanings.heard)
    common = sorted(meanings.symbols, key=lambda symbol: -np.count_nonzero(heard == symbol))[:MAX_ROWS]
    symbols = [symbol for symbol in meanings.symbols if symbol in common]
    figure = Figure((charts.WIDTH, 1.9 + 0.4 * len(symbols)), layout="constrained")
    axes, uses = figure.subplots(), []
    for row, symbol in enumerate(symbols):
        start = 0
        for reading, run in groupby(meanings.taken_as(symbol).tolist()):
            length = len(list(run))
            if reading >= 0:
                colour, name = _colour(reading, actions), meanings.readings[reading]
                axes.barh(row, length, 0.88, start - 0.5, color=colour, alpha=0.2, lw=0)
                if len(name) < LETTERS_ACROSS * length / moves:
                    axes.text(start - 0.2, row - 0.4, name, size=7.5, va="top")
            start += length
        for action, good in np.ndindex(actions, 2):
            at = np.flatnonzero((heard == symbol) & (meanings.actions == action) & (meanings.good == good))
            fill = {} if good else {"mfc": "white"}
            axes.plot(at, np.full(len(at), row + 0.18), ms=4, mew=0.8, **_look(action, actions), **fill)
        use, share = meanings.sent_for(symbol)
        uses.append(f"{use} ({share:.0%})" if use else "" if symbol < 0 else "no clear use")

    axes.bar(np.flatnonzero(meanings.holds), 0.35, 1, -1.18, color=charts.INK, lw=0)
    for start in np.flatnonzero(meanings.first)[1:]:
        axes.axvline(start - 0.5, color=charts.MUTED, lw=0.7)
    places = range(-1, len(symbols))
    axes.set_yticks(
        places, ["goal holds", *(f"symbol {each}" if each >= 0 else "no symbol" for each in symbols)]
    )
    axes.set(xlim=(-1, moves), ylim=(len(symbols) - 0.5, -1.5), xlabel="move (lines part the episodes)")
    axes.set_title(f"What each symbol was taken to mean: {meanings.title}", wrap=True)
    right = axes.secondary_yaxis("right")
    right.set_ticks(places, ["it was sent for:", *uses])
    right.spines["right"].set_visible(False)
    keys: list[Any] = [
        Line2D([], [], ms=5, label=meanings.action_names[action], **_look(action, actions))
        for action in np.unique(meanings.actions).tolist()
    ]
    keys.append(
        Line2D([], [], color=charts.INK, marker="o", mfc="white", ms=5, ls="", label="hollow: a bad move")
    )
    keys.append(Patch(color=charts.MUTED, alpha=0.2, lw=0, label="band: 3 of its last 4 answers"))
    figure.legend(handles=keys, loc="outside lower left", ncols=8 if actions < len(charts.COLOURS) else 5)
    return figure
