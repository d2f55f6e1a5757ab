"""Recording the episodes that `rollouts` has played, for `render` and `compare`."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.arrays import Array
from ...core.errors import StoredDataError
from ...core.games import game_of
from ...core.problem import Problem
from ...core.registry import with_defaults
from ..replaying import play_again
from ..rollouts import Episodes
from .episodes import gather
from .lines import Line, LineWriter, read_lines
from .recorder import Recorder, header_of
from .recording import recorded


def _resume_point(path: Path, header: Mapping[str, Any], scored: Array) -> Line | None:
    """The last line of the episodes that were scored, if the file holds just those or was cut off."""
    lines = read_lines(path)
    point = last = next(lines)
    if point.record | {"settings": with_defaults(header["id"], point.record.get("settings", {}))} != header:
        return None
    results = 0
    for last in lines:
        if last.record.get("kind") == "result" and results < len(scored):
            point, results = last, results + 1
    if results < len(scored) or last.record.get("episodes", results) != results:
        return None
    for episode in islice(gather(path, islice(read_lines(path), 1, None)), results):
        messages = [signal.action for signal in episode.signals] or [
            move.message or 0 for move in episode.moves
        ]
        if messages != scored[episode.number, : len(messages)].tolist():
            return None
    return point


def _lines(path: Path, header: Mapping[str, Any], overwrite: bool, scored: Any, resuming: bool) -> LineWriter:
    if resuming and path.exists() and (point := _resume_point(path, header, scored)):
        return LineWriter.after(path, point)
    if len(scored):
        raise StoredDataError(
            f"{path} does not hold the {len(scored):,} episodes that were scored before, and their actions "
            "were not kept: leave out --record, or pass --overwrite to play them again"
        )
    return LineWriter.begin(path, header, overwrite)


@contextmanager
def recording_rollouts(
    problem: Problem,
    path: Path,
    metadata: Mapping[str, Any],
    overwrite: bool,
    scored: Array | tuple[()] = (),
    resuming: bool = False,
) -> Iterator[Callable[[Episodes], None]]:
    """A function that adds finished episodes to `path`.

    A comparison gives the messages [N, T] that it has `scored`. If it is `resuming` a file that it began
    itself, the file is cut back to those episodes, and goes on from there.
    """
    lines = _lines(path.expanduser(), header_of(problem, metadata), overwrite, scored, resuming)
    recorder = Recorder(lines, episodes=len(scored))
    game = recorded(game_of(problem), recorder)

    def add(episodes: Episodes) -> None:
        for row in range(len(episodes.seeds)):
            deque(play_again(game, episodes, row), maxlen=0)
            if episodes.failed[row]:
                recorder.end("error")
                lines.flush()

    with recorder:
        yield add
