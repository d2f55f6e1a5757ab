"""The scored episodes of a comparison, kept on disk as they finish so that it can resume."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import StoredDataError
from ..core.files import write_whole
from ..core.registry import with_defaults
from ..core.stored import stamped, unstamped
from .beliefs import NOT_ASKED
from .rollouts import Episodes

JOURNAL = "episodes.jsonl"
KEPT = ("success", "held_last", "moves", "failed", "inferred", "messages")


class Journal:
    """Scores by row name and training seed. Without `open` they are kept in memory only."""

    def __init__(self) -> None:
        self._parts: dict[tuple[str, int], list[Mapping[str, Array]]] = defaultdict(list)
        self._counts: Counter[tuple[str, int]] = Counter()
        self._path: Path | None = None

    def open(self, folder: Path, plan: Mapping[str, Any], code: str, overwrite: bool, anyway: bool) -> None:
        """Take up what an earlier comparison with the same `plan` and `code` left in `folder`."""
        self._path = path = folder / JOURNAL
        header = stamped("comparison", {"plan": plan, "code": code})
        lines = []
        if path.exists() and not overwrite:
            first, _, rest = path.read_bytes().partition(b"\n")
            self._check_same(unstamped("comparison", first, path), header, anyway)
            # What follows the last line end was being written when the process died.
            lines = rest.split(b"\n")[:-1]
        for number, line in enumerate(lines, 2):
            part = unstamped("scores", line, f"{path}, line {number},")
            key = part["row"], part["pair"]
            if part["first"] != self.count(*key):
                raise StoredDataError(f"{path}, line {number}, is out of order: lines were lost or repeated")
            part.setdefault("inferred", [NOT_ASKED] * len(part["success"]))
            self._keep(key, {name: np.array(part[name]) for name in KEPT})
        write_whole(path, b"\n".join([json.dumps(header).encode(), *lines, b""]))

    def _check_same(self, stored: Mapping[str, Any], header: Mapping[str, Any], anyway: bool) -> None:
        plan = with_defaults(header["plan"]["id"], stored["plan"])
        for name, ours in header["plan"].items():
            if (theirs := plan.get(name)) != ours:
                raise StoredDataError(
                    f"{self._path} holds a comparison with {name}={theirs}, not {ours}: "
                    "choose another --out, or pass --overwrite"
                )
        if stored["code"] != header["code"] and not anyway:
            raise StoredDataError(
                f"an agent, task or world has changed since {self._path} was begun: pass --overwrite to "
                "start again, or --resume-anyway to keep the episodes played before"
            )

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
