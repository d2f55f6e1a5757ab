"""Where a sitting's logs go, and writing them."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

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


def check_participant(participant: str | None) -> None:
    if participant is not None and not (
        participant.strip() and participant.isprintable() and len(participant) <= MAX_ID_LENGTH
    ):
        raise SettingError(
            f"a participant's id is 1 to {MAX_ID_LENGTH} printable characters, not {participant[:80]!r}"
        )


def _stem(participant: str) -> str:
    """An id that its slug does not spell in full gets a digest, so that two ids never share a name."""
    if (short := slug(participant)) == participant:
        return short
    return f"{short or 'id'}_{hashlib.sha256(participant.encode()).hexdigest()[:8]}"


class Sitting(NamedTuple):
    folder: Path
    participant: str
    source: str

    @classmethod
    def begin(cls, out: Path, participant: str | None, simulated: bool = False) -> "Sitting":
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
    def recording(self, name: str, problem: Problem, about: Mapping[str, Any]) -> Iterator[RecordedGame]:
        """A game whose steps are on the disk, with their times, as soon as they are taken."""
        who = {"participant": self.participant, "source": self.source, "sitting": self.folder.name}
        log = create_file(self.folder / f"{name}.jsonl", header_of(problem, who | dict(about)), False)
        with TrajectoryWriter(log, timed=True) as writer, suppress(Stopped):
            yield recorded(game_of(problem), writer)
            return
        raise Stopped
