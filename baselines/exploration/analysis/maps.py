"""Paths and heat maps: a small map for each maze, phase and walker, with the walkers side by side."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, to_rgba
from matplotlib.figure import Figure

from buildworld import Array

from ...runs.reports.figures import INK, MUTED, STYLE, WIDTH
from ..walks.walk import Stage
from .charts import colours_of, shortened
from .scores import Score, by_part, by_walker, split

MAX_PANELS, COLUMNS, MAX_PATHS = 72, 6, 20
_WALL, _CLOSED, _APPLE, _GUMMY = "#c5ccd6", INK, "#d55e00", "#e69f00"
_PITCH = 1.08, 1.3  # of the panels, whose side is 1
_HEAT = ScalarMappable(LogNorm(0.25, 16, clip=True), "YlOrRd")


class Panel(NamedTuple):
    axes: Axes
    corner: Array
    stage: Stage
    colour: str
    paths: list[Array]

    def points(self, cells: Array) -> Array:
        """The middles of cells [..., 2], as x and y [2, N]."""
        side = max(self.stage.layout.walls.shape)
        return np.asarray(self.corner + (np.reshape(cells, (-1, 2))[:, ::-1] + 0.5) / side).T


def maze_labels(scores: Sequence[Score]) -> list[str]:
    return list(dict.fromkeys(score.walk.stage.maze for score in scores))


def first_mazes(scores: Sequence[Score]) -> list[str]:
    """As many as a figure has room for."""
    mazes, walkers = split(scores, lambda score: score.walk.stage.maze), len(by_walker(scores))
    panels = np.cumsum([len(by_part(members)) * walkers for members in mazes.values()])
    return list(mazes)[: max(1, int(np.searchsorted(panels, MAX_PANELS, side="right")))]


def _paced_path(score: Score) -> Array:
    return score.walk.path[: 1 + round(np.median([reading.cells for reading in score.paced]))]


def _ground(panel: Panel, floor: Array | None) -> None:
    stage = panel.stage
    picture = np.ones((*stage.layout.walls.shape, 4)) if floor is None else floor
    picture[stage.walked.walls] = to_rgba(_CLOSED)
    picture[stage.layout.walls] = to_rgba(_WALL)
    (left, right), (top, bottom) = panel.points(np.array([(0, 0), stage.layout.walls.shape]) - 0.5)
    panel.axes.imshow(picture, extent=(left, right, bottom, top), interpolation="none")
    marks = [([stage.layout.start], "o", "white", 4.5)]
    marks += [([stage.layout.goal], "*", _GUMMY, 8)] * (stage.kind != "free")  # type: ignore[list-item]
    if stage.apples:
        marks += [(list(stage.layout.apples) or stage.walked.shortest_way()[1:-1], "o", _APPLE, 2)]
    for cells, shape, colour, size in marks:
        panel.axes.plot(
            *panel.points(np.array(cells)), shape, mfc=colour, mec=INK, mew=0.4, ms=size, zorder=3
        )


def _paths(panel: Panel) -> None:
    _ground(panel, None)
    paths = panel.paths[:MAX_PATHS]
    for at, path in enumerate(paths):
        # Each crossing once, so that the drawing does not grow with the walk. NaN lifts the pen.
        pairs = np.unique(np.sort(np.stack([path[:-1], path[1:]], 1), axis=1), axis=0)
        pairs = pairs + 0.6 * ((at + 0.5) / len(paths) - 0.5)
        strokes = np.concatenate([pairs, np.full((len(pairs), 1, 2), np.nan)], 1)
        width = max(0.5, 1.5 / math.sqrt(len(paths)))
        panel.axes.plot(*panel.points(strokes), color=panel.colour, lw=width, alpha=0.85)


def _heat(panel: Panel) -> None:
    visits = np.zeros(panel.stage.layout.walls.shape)
    np.add.at(visits, tuple(np.concatenate(panel.paths).T), 1 / len(panel.paths))
    _ground(panel, np.where(visits[..., None] > 0, _HEAT.to_rgba(np.maximum(visits, 1e-9)), 1))


def _mosaic(scores: Sequence[Score], mazes: Sequence[str], draw: Callable[[Panel], None]) -> Figure:
    """All maps share one pair of axes, as a pair for each would take ten times as long to lay out."""
    colours, chosen = colours_of(scores), split(scores, lambda score: score.walk.stage.maze)
    scenes = [
        by_walker(together)
        for maze in mazes
        for members in by_part(chosen[maze]).values()
        for together in split(members, lambda score: score.walk.stage.layout).values()
    ]
    columns = len(colours) * max(1, min(len(scenes), COLUMNS // len(colours)))
    rows = math.ceil(len(scenes) * len(colours) / columns)
    inches = min(2.0, WIDTH / _PITCH[0] / min(columns, 10))
    figure = Figure((inches * _PITCH[0] * columns, inches * _PITCH[1] * rows + 0.1), layout="constrained")
    axes, room = figure.add_subplot(), int(inches * 17)
    for at, (scene, walker) in enumerate((scene, walker) for scene in scenes for walker in colours):
        if walker in scene:
            corner, stage = np.multiply(divmod(at, columns)[::-1], _PITCH), scene[walker][0].walk.stage
            paths = list(map(_paced_path, scene[walker]))
            draw(Panel(axes, corner, stage, colours[walker], paths))
            who = shortened(walker, room - 5) + f" ({len(paths)})" * (len(paths) > 1)
            axes.text(corner[0], corner[1] - 0.13, who, size=7.5, weight="bold")
            where = shortened(f"{stage.phase}, maze {stage.maze}", room)
            axes.text(corner[0], corner[1] - 0.03, where, size=7, color=MUTED)
    axes.set(xlim=(0, columns * _PITCH[0]), ylim=(rows * _PITCH[1] - 0.26, -0.26))
    axes.set_axis_off()
    return figure


@matplotlib.rc_context(STYLE)
def paths_figure(scores: Sequence[Score], mazes: Sequence[str]) -> Figure:
    return _mosaic(scores, mazes, _paths)


@matplotlib.rc_context(STYLE)
def heat_figure(scores: Sequence[Score], mazes: Sequence[str]) -> Figure:
    figure = _mosaic(scores, mazes, _heat)
    width, height = figure.get_size_inches()
    figure.set_size_inches(width, height + 0.6)
    key = ScalarMappable(_HEAT.norm, _HEAT.cmap)
    place = {"location": "bottom", "pad": 0.02 / height, "shrink": min(1, 3 / width), "aspect": 30}
    bar = figure.colorbar(key, ax=figure.axes[0], label="visits for each walk", **place)
    bar.set_ticks([0.25, 1, 4, 16], labels=["≤0.25", "1", "4", "≥16"])
    bar.minorticks_off()
    return figure
