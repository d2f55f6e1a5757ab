"""Where a command's pictures go: to a file, or to a window."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ..core.checks import whole_number
from ..core.errors import StoredDataError
from ..core.problem import Problem
from ..core.world import Moment


def check_destination(out: Path | None, overwrite: bool, fps: int) -> None:
    whole_number("fps", fps, 1, 50)
    if out is not None and out.exists() and not overwrite:
        raise StoredDataError(f"{out} exists: choose another --out, or pass --overwrite")


def show(problem: Problem, moments: Iterable[Moment], out: Path | None, fps: int) -> None:
    frames = map(problem.world.draw, moments)
    if out is not None:
        from ..display.animation import save_animation

        save_animation(out, frames, fps)
        return
    from ..display.window import Window

    with closing(Window(problem.id)) as window:
        for frame in frames:
            window.show(frame, fps)
