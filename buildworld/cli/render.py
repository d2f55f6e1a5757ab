"""`buildworld render`"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ..agents.learning import learning
from ..agents.loading import load
from ..core.assignments import plain_value
from ..core.checks import whole_number
from ..core.errors import SettingError
from ..core.games import game_of
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER, Moment
from ..evaluation.rollouts import Episodes, episode_seeds, play_again, rollouts
from ..evaluation.trajectories.recording import recording_rollouts
from .arguments import Assignments, Id, parse, typed_problem, typed_values
from .showing import claiming, show, until_success

MAX_EPISODES = 1000


@dataclass
class Render:
    """Watch a pair in a window, or save it as an animation."""

    id: Id
    """An environment, such as BuildWorld-v0, or file.py:Id for a world of your own."""
    set: Assignments = ()
    """The environment's settings."""
    architect: str = ""
    """A built-in name, a run folder, file.py:name or module:name. The default is the oracle."""
    builder: str = "oracle"
    """As for the architect."""
    architect_args: Assignments = ()
    """Arguments for the architect's constructor."""
    builder_args: Assignments = ()
    """Arguments for the builder's constructor."""
    out: Path | None = None
    """A .gif, .mp4 or .png (the last frame). Without it or --record, a window opens."""
    record: Path | None = None
    """A file for the trajectory of the whole episodes, which buildworld replay reads."""
    overwrite: bool = False
    """Replace --out and --record if they exist."""
    episodes: int = 1
    """How many to show, one after another."""
    seed: int = 0
    """Chooses the episodes: they are the first that compare plays with this seed."""
    fps: int = 4
    """Moves a second."""
    whole: bool = False
    """Show each episode to its horizon, and not just until it has succeeded."""


def _recorded(command: Render, problem: Problem, path: Path, parts: Iterator[Episodes]) -> Iterator[Episodes]:
    about = problem.actions(command.architect or "oracle", command.builder) | {"seed": command.seed}
    first = next(parts)  # agents that cannot play at all leave an older recording as it is
    with recording_rollouts(problem, path, about, command.overwrite) as record:
        for part in chain([first], parts):
            record(part)
            yield part


def main(words: Sequence[str]) -> None:
    command = parse(Render, "render", words)
    command.out, command.record = (path and path.expanduser() for path in (command.out, command.record))
    if command.out and command.record and command.out.resolve() == command.record.resolve():
        raise SettingError(f"--out and --record are both {command.out}: give each a file of its own")
    with claiming(command.out, command.overwrite, command.fps):
        _render(command)


def _render(command: Render) -> None:
    problem = typed_problem(command.id, command.set)
    seeds = episode_seeds(
        command.seed, whole_number("episodes", command.episodes, 1, MAX_EPISODES), "comparison"
    )
    architect = None
    if command.architect or not problem.solo:
        arguments = typed_values(command.architect_args, plain_value)
        architect = load(command.architect or "oracle", problem, ARCHITECT, arguments)
    builder = load(command.builder, problem, BUILDER, typed_values(command.builder_args, plain_value))
    parts = rollouts(problem, architect, learning(builder, problem, BUILDER), seeds)
    if command.record is not None:
        parts = _recorded(command, problem, command.record, parts)
    episodes = Episodes.joined(list(parts))

    def shown() -> Iterator[Moment]:
        for row in range(len(seeds)):
            played = (game.moment() for game in play_again(game_of(problem), episodes, row))
            yield from played if command.whole else until_success(problem, played)

    if command.out is not None or command.record is None:
        show(problem, shown(), command.out, command.fps)
    saved = f", saved in {command.out}" if command.out else ""
    saved += f", recorded in {command.record}" if command.record else ""
    print(f"{episodes.success.sum()} of {len(seeds)} episodes succeeded{saved}", file=sys.stderr)
