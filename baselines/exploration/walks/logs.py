"""Walks from our own trajectories of `Maze-v0`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from buildworld import Trajectory
from buildworld.maze import cell_of, layout_of, maze_label, phase_of

from .walk import AGENT, PERSON, UNKNOWN, Stage, Walk

_SOURCES = {PERSON: PERSON, AGENT: AGENT, "simulated": AGENT}
_PLAYED_OUT = ("goal", "horizon", "time")


def _text(about: Mapping[str, Any], name: str, default: str) -> str:
    return default if about.get(name) is None else str(about[name])


def logged_walks(trajectory: Trajectory) -> Iterator[Walk]:
    """One for each episode. Only a header that says so makes it a person's."""
    path, about, settings = Path(trajectory.path), trajectory.metadata, trajectory.settings
    index = about.get("phase_index")
    in_sitting = type(index) is int and len(trajectory) == 1
    for episode in trajectory:
        moments = trajectory.moments(episode)
        first = next(moments)
        layout, kind = layout_of(first), phase_of(first)
        cells = np.array([cell_of(first), *map(cell_of, moments)])
        label = maze_label(layout, settings["layout_seed"])
        is_one_maze = settings["layout"] is not None or settings["layout_seed"] is not None
        stage = Stage(
            protocol=_text(about, "protocol", ""),
            phase=kind if "phase" in episode.options else _text(about, "phase", kind),
            phase_index=about["phase_index"] if in_sitting else 0,
            kind=kind,
            maze=_text(about, "maze", label) if is_one_maze or len(trajectory) == 1 else label,
            layout=layout,
            apples=episode.options.get("apples", settings["apples"]),
            limit=settings["horizon"],
        )
        times = [move.time for move in episode.moves]
        sitting = _text(about, "sitting", path.parent.name if in_sitting else path.stem)
        yield Walk.of(
            stage,
            cells,
            by_action=True,
            seconds=np.array([0, *times], float) if times and None not in times else None,
            participant=_text(about, "participant", path.stem),
            source=_SOURCES.get(_text(about, "source", ""), UNKNOWN),
            sitting=sitting if len(trajectory) == 1 else f"{sitting}, episode {episode.number}",
            sitting_key=(path.resolve().parent, sitting) if in_sitting else (path.resolve(), episode.number),
            view=settings["view"],
            finished=episode.success or episode.ending in _PLAYED_OUT,
        )
