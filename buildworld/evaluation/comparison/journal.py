"""The scored episodes of a comparison, kept on disk as they finish so that it can resume."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import StoredDataError
from ...core.registry import with_defaults
from ...core.storage.files import atomic_write
from ...core.storage.records import needs_resume, stamped, unstamped
from ..beliefs import NOT_ASKED
from ..rollouts import Episodes

JOURNAL = "episodes.jsonl"
KEPT = ("success", "held_last", "moves", "failed", "inferred", "messages")


@dataclass(frozen=True)
class Header:
    """What a journal's episodes depend on."""

    plan: dict[str, Any]
    """The settings, the seed and the agents' names."""
    checksums: dict[str, str]
    """Of each agent's run and constructor arguments. The arguments may be secrets, so they are not stored."""
    own_code: list[str]
    """The user's agents, tasks and world, for which no checksum can vouch."""
    record: str | None
    """The name of the trajectory file that is written along with the journal."""


class Journal:
    """Scores by row name and training seed. Until `begin` nothing is written."""

    def __init__(self) -> None:
        self._parts: dict[tuple[str, int], list[Mapping[str, Array]]] = defaultdict(list)
        self._counts: Counter[tuple[str, int]] = Counter()
        self._lines: list[bytes] = []
        self._path: Path | None = None
        self.stored: Header | None = None
        """The header of the journal that was taken up."""

    def take_up(self, path: Path, header: Header, resume: bool, format_1_code: str | None) -> None:
        """Read what an earlier comparison left, unless it was another or may have been."""
        first, _, rest = path.read_bytes().partition(b"\n")
        content = unstamped("comparison", first, path)
        # What follows the last line end was being written when the process died.
        self._lines = rest.split(b"\n")[:-1]
        if "code" in content:  # format 1, with one checksum of all its agents
            unproven = [] if content["code"] == format_1_code else ["agents or tasks"]
            self.stored = Header(content["plan"], {}, unproven, header.record if self._lines else None)
        else:
            self.stored = Header(**content)
        _refuse_other(path, self.stored, header)
        if self._lines and (own_code := header.own_code or self.stored.own_code) and not resume:
            raise needs_resume(path, own_code)
        for number, line in enumerate(self._lines, 2):
            part = unstamped("scores", line, f"{path}, line {number},")
            key = part["row"], part["pair"]
            if part["first"] != self.count(*key):
                raise StoredDataError(f"{path}, line {number}, is out of order: lines were lost or repeated")
            part.setdefault("inferred", [NOT_ASKED] * len(part["success"]))
            self._keep(key, {name: np.array(part[name]) for name in KEPT})

    def begin(self, path: Path, header: Header) -> None:
        """Write what was taken up under the new header, and from now on each episode that is added."""
        if self.stored is not None and self._lines:
            header = replace(
                header,
                checksums=self.stored.checksums | header.checksums,
                own_code=list(dict.fromkeys([*header.own_code, *self.stored.own_code])),
                record=header.record or self.stored.record,
            )
        first = json.dumps(stamped("comparison", asdict(header))).encode()
        atomic_write(path, b"\n".join([first, *self._lines, b""]))
        self._path, self._lines = path, []

    def count(self, row: str, pair: int) -> int:
        return self._counts[row, pair]

    def _keep(self, key: tuple[str, int], part: Mapping[str, Array]) -> None:
        self._parts[key].append(part)
        self._counts[key] += len(part["success"])

    def add(self, row: str, pair: int, episodes: Episodes) -> None:
        part = {name: getattr(episodes, name) for name in KEPT}
        first = self.count(row, pair)
        self._keep((row, pair), part)
        if self._path is not None:
            plain = {name: values.tolist() for name, values in part.items()}
            record = stamped("scores", {"row": row, "pair": pair, "first": first, **plain})
            with self._path.open("a", encoding="ascii") as file:
                file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def column(self, name: str, row: str, pair: int) -> Array:
        return np.concatenate([part[name] for part in self._parts[row, pair]])


def _refuse_other(path: Path, stored: Header, header: Header) -> None:
    advice = "choose another --out, or pass --overwrite"
    plan = with_defaults(header.plan["id"], stored.plan)
    for name, ours in header.plan.items():
        if (theirs := plan.get(name)) != ours:
            raise StoredDataError(f"{path} holds a comparison with {name}={theirs}, not {ours}: {advice}")
    for agent, checksum in header.checksums.items():
        if stored.checksums.get(agent, checksum) != checksum:
            raise StoredDataError(
                f"the {agent} has other weights or constructor arguments than in {path}: {advice}"
            )
