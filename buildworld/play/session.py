"""A person's session: its options, and the folder that its trajectories go to. Files call it a `sitting`."""

import hashlib
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..core.errors import SettingError
from ..core.games import game_of
from ..core.problem import Problem
from ..core.storage.files import slug
from ..evaluation.trajectories.format import create_file, header_of
from ..evaluation.trajectories.recording import RecordedGame, recorded
from ..evaluation.trajectories.writer import TrajectoryWriter
from .console import Stopped

MAX_ID_LENGTH = 200
GUEST = "guest"
INTERRUPTED = 130


def say(words: str) -> None:
    print(words, file=sys.stderr)


def _stem(participant: str) -> str:
    """An id that its slug does not spell in full gets a digest, so that two ids never share a name."""
    if (short := slug(participant)) == participant:
        return short
    return f"{short or 'id'}_{hashlib.sha256(participant.encode()).hexdigest()[:8]}"


class Session(NamedTuple):
    folder: Path
    participant: str
    source: str

    @classmethod
    def begin(cls, out: Path, participant: str | None, simulated: bool = False) -> "Session":
        """In a new folder. Making a folder either claims its name or fails, whoever else is trying."""
        out.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            folder = out / f"{_stem(participant or GUEST)}_{number}"
            with suppress(FileExistsError):
                folder.mkdir()
                break
        # Every `out` has a guest_1, and a lab pools its folders from several machines.
        name = participant or f"{folder.name}-{secrets.token_hex(4)}"
        return cls(folder, name, "simulated" if simulated else "person")

    @contextmanager
    def recording(self, name: str, problem: Problem, metadata: Mapping[str, Any]) -> Iterator[RecordedGame]:
        """A game whose steps are on the disk, with their times, as soon as they are taken."""
        who = {"participant": self.participant, "source": self.source, "sitting": self.folder.name}
        log = create_file(self.folder / f"{name}.jsonl", header_of(problem, who | dict(metadata)), False)
        with TrajectoryWriter(log, timed=True) as writer, suppress(Stopped):
            yield recorded(game_of(problem), writer)
            return
        raise Stopped


@dataclass(kw_only=True)
class Options:
    """Those of `buildworld play`."""

    role: Literal["architect", "builder"] | None = None
    """The person's, in an environment with two agents."""
    partner: str | None = None
    """The agent in the other role: a built-in name, a run folder, file.py:name or module:name. The default
    is the oracle. bayes adapts to the person in either role."""
    partner_args: tuple[list[str], ...] = ()
    episodes: int | None = None
    """How many to play. Without it, play until you stop."""
    protocol: str | None = None
    """For Maze-v0: free-goal-blocked (the default), dense, sparse, or a TOML file."""
    participant: str | None = None
    """Any text that identifies the person. Without it, each session is another guest."""
    out: Path | None = None
    """Each session gets a new folder in this one. The default is walks for Maze-v0, and otherwise games."""
    seed: int | None = None
    """Chooses the maze, or the episodes: they are the first that compare plays with this seed. The default
    is 0, but a guest in a game gets a new one."""
    simulated: bool = False
    """Mark the logs as not a person's, for a session that a script plays."""
    fullscreen: bool = False
    """Fill the screen."""

    def check(self) -> None:
        name = self.participant
        if name is not None and not (name.strip() and name.isprintable() and len(name) <= MAX_ID_LENGTH):
            raise SettingError(
                f"a participant's id is 1 to {MAX_ID_LENGTH} printable characters, not {name[:80]!r}"
            )

    def refuse(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(self, name) not in (None, ()):
                raise SettingError(f"--{name.replace('_', '-')} has no effect here: {reason}")

    @contextmanager
    def session(self, default_out: str) -> Iterator[Session]:
        """The person may stop it at any time. One that has recorded nothing leaves no folder."""
        session = Session.begin(
            (self.out or Path(default_out)).expanduser(), self.participant, self.simulated
        )
        try:
            with suppress(Stopped):
                yield session
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        finally:
            if any(session.folder.iterdir()):
                say(f"recorded in {session.folder}")
            else:
                session.folder.rmdir()
                say("nothing was recorded")
