"""`buildworld play`"""

import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..core.assignments import load_typed, plain_value
from ..core.checks import whole_number
from ..core.errors import SettingError
from ..core.registry import NAMESPACE, problem_of
from ..core.world import ARCHITECT, BUILDER
from ..evaluation.rollouts import episode_seeds
from ..maze import Protocol
from ..play import matches, walking
from ..play.console import Stopped
from ..play.partner import Partner
from ..play.seats import seat_of
from ..play.sittings import Sitting, check_participant
from .arguments import Assignments, Id, parse, typed_values

MAX_EPISODES = 10_000
INTERRUPTED = 130


@dataclass
class Play:
    """Take a seat yourself, or record a participant in the maze."""

    id: Id
    """An environment, such as BuildWorld-v0 or Maze-v0, or file.py:Id for a world of your own."""
    set: Assignments = ()
    """The environment's settings."""
    role: Literal["architect", "builder"] | None = None
    """The person's seat, on an id with two agents."""
    partner: str | None = None
    """The agent in the other seat: a shipped name, a run folder, file.py:name or module:name. The default
    is the oracle. novice is a builder that learns between episodes."""
    partner_args: Assignments = ()
    """Arguments for the partner's constructor."""
    episodes: int | None = None
    """How many to play. Without it, play until you stop."""
    protocol: str | None = None
    """For Maze-v0: free-goal-blocked (the default), dense, sparse, or a TOML file."""
    participant: str | None = None
    """Any text that identifies the person. Without it, each sitting is another guest."""
    out: Path | None = None
    """Each sitting gets a new folder in this one. The default is walks for Maze-v0, and otherwise games."""
    seed: int | None = None
    """Chooses the maze, or the episodes: they are the first that compare plays with this seed. The default
    is 0, but a guest in a game gets a new one."""
    simulated: bool = False
    """Mark the logs as not a person's, for a sitting that a script plays."""
    fullscreen: bool = False
    """Fill the screen."""


def _say(words: str) -> None:
    print(words, file=sys.stderr)


def _refuse(command: Play, names: Sequence[str], reason: str) -> None:
    for name in names:
        if getattr(command, name) not in (None, ()):
            raise SettingError(f"--{name.replace('_', '-')} has no effect here: {reason}")


@contextmanager
def _sitting(command: Play, usual_out: str) -> Iterator[Sitting]:
    out = (command.out or Path(usual_out)).expanduser()
    sitting = Sitting.begin(out, command.participant, command.simulated)
    try:
        with suppress(Stopped):
            yield sitting
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        if any(sitting.folder.iterdir()):
            _say(f"recorded in {sitting.folder}")
        else:
            sitting.folder.rmdir()
            _say("nothing was recorded")


def _walk(command: Play, settings: dict[str, Any]) -> None:
    _refuse(command, ("partner", "partner_args", "episodes"), "a participant walks a protocol alone")
    problem_of(walking.MAZE, {}).check_role(command.role or BUILDER)
    protocol = Protocol.load(command.protocol or "free-goal-blocked")
    legs = walking.prepare(protocol, command.seed or 0, settings)
    with walking.open_console(command.fullscreen) as console, _sitting(command, "walks") as sitting:
        walking.run_protocol(console, sitting, legs, _say)


def _match(command: Play, id: str, settings: dict[str, Any]) -> None:
    problem = problem_of(id, settings)
    _refuse(command, ("protocol",), f"protocols are for {walking.MAZE}")
    if problem.solo:
        _refuse(command, ("partner", "partner_args"), f"{problem.id} has one agent")
    elif command.role is None:
        raise SettingError(f"choose a seat in {problem.id}: --role architect or --role builder")
    role = command.role or BUILDER
    if role == BUILDER:
        problem = problem_of(id, {**problem.world.person_settings, **settings})
    count = whole_number(
        "episodes", MAX_EPISODES if command.episodes is None else command.episodes, 1, MAX_EPISODES
    )
    seed = command.seed
    if seed is None:  # guests take turns at one screen, and each may have watched the last
        seed = 0 if command.participant else secrets.randbits(32)
    seeds = episode_seeds(seed, count, "comparison").tolist()
    seat = seat_of(problem, role, seed, command.participant)
    about, partner = {"role": role, "seed": seed} | seat.about, None
    if not problem.solo:
        spec, arguments = command.partner or "oracle", typed_values(command.partner_args, plain_value)
        partner = Partner(spec, problem, BUILDER if role == ARCHITECT else ARCHITECT, arguments)
        about |= {"partner": spec, "partner_args": [word for group in command.partner_args for word in group]}
    with (
        matches.open_console(seat, command.fullscreen) as console,
        _sitting(command, "games") as sitting,
        sitting.recording("game", problem, about) as game,
    ):
        matches.Match(console, game, seat, partner).play(seeds, _say)


def main(words: Sequence[str]) -> None:
    command = parse(Play, "play", words)
    check_participant(command.participant)
    id, settings = load_typed(command.id, typed_values(command.set))
    if id.removeprefix(NAMESPACE) == walking.MAZE:
        _walk(command, settings)
    else:
        _match(command, id, settings)
