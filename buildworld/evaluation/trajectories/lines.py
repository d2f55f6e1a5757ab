"""A trajectory's lines: a stamped header, then records that each carry their number and a check."""

import json
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...core.arrays import Array
from ...core.errors import StoredDataError
from ...core.stored import parse_record, stamped, unstamped

KIND = "trajectory"
MAX_LINE_BYTES = 2**26

_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def digest(state: Array) -> str:
    return f"{zlib.crc32(state.data):08x}"


class Line(NamedTuple):
    """A whole line, with what it takes to write the next."""

    record: dict[str, Any]
    number: int
    check: int
    """A CRC-32 that goes on from the line before, so that a line fits only its own place in its own file."""
    end: int
    """In bytes from the start of the file, without the line ending."""


def _first_check(header: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(header, sort_keys=True).encode())


class LineWriter:
    """Lines wait until `flush`, which hands them to the system: they then outlive the process."""

    def __init__(self, path: Path, mode: str, number: int, check: int, text: str) -> None:
        self._path, self._number, self._check, self._waiting = path, number, check, [text]
        self._file = path.open(mode, buffering=0)
        self.flush()

    @classmethod
    def begin(cls, path: Path, header: Mapping[str, Any], overwrite: bool) -> "LineWriter":
        stamp = stamped(KIND, header)
        check = _first_check({name: stamp[name] for name in header})
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return cls(path, "wb" if overwrite else "xb", 1, check, _compact(stamp) + "\n")
        except FileExistsError:
            raise StoredDataError(
                f"{path} exists: choose another file, or pass --overwrite (overwrite=True in Python)"
            ) from None

    @classmethod
    def after(cls, path: Path, line: Line) -> "LineWriter":
        """Drop what follows `line`, and go on from there."""
        with path.open("rb+") as file:
            file.truncate(line.end)
        return cls(path, "ab", line.number, line.check, "\n")

    def add(self, kind: str, /, **values: Any) -> None:
        self._number += 1
        text = _compact({"line": self._number, "kind": kind, **values})
        self._check = zlib.crc32(text.encode(), self._check)
        self._waiting.append(f'{text[:-1]},"check":"{self._check:08x}"}}\n')

    def flush(self) -> None:
        data, self._waiting = "".join(self._waiting).encode(), []
        if self._file.closed:
            return
        try:
            while data:
                data = data[self._file.write(data) :]
        except BaseException as error:
            # A cut line is no damage only while it is the last, so nothing more may be written.
            self.close()
            if isinstance(error, OSError):
                raise OSError(error.errno, error.strerror, str(self._path)) from error
            raise

    def close(self) -> None:
        self._file.close()


def _misplaced(written_as: Any, number: int) -> str:
    if not isinstance(written_as, int):
        return "was edited or damaged: it has no line number"
    fault = "lines before it were lost" if written_as > number else "it was repeated or moved"
    return f"is out of place: it was written as line {written_as}, so {fault}"


def read_lines(path: Path) -> Iterator[Line]:
    """The header, then each whole record. A last line that was cut while it was written is left out."""
    number = check = offset = 0
    with path.open("rb") as file:
        for place, text in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            start, offset = offset, offset + len(text)
            if text.isspace():
                continue
            number += 1
            where = f"{path}, line {place},"
            if number == 1:
                if b"\0" in text or not text.lstrip(b"\xef\xbb\xbf \t").startswith(b"{"):
                    raise StoredDataError(f"{where} is not JSON text, so this is not a BuildWorld {KIND}")
                record = unstamped(KIND, text, where)
                check = _first_check(record)
            else:
                try:
                    record = parse_record(text, where)
                except StoredDataError:
                    if text.endswith(b"\n") or file.read(1):
                        raise
                    return
                if record.get("line") != number:
                    raise StoredDataError(f"{where} {_misplaced(record.get('line'), number)}")
                stored = record.pop("check", None)
                check = zlib.crc32(_compact(record).encode(), check)
                if stored != f"{check:08x}":
                    raise StoredDataError(f"{where} was edited or damaged: its check does not match")
            yield Line(record, number, check, start + len(text.rstrip()))
            if record.get("kind") == "end":
                if any(not rest.isspace() for rest in iter(partial(file.readline, MAX_LINE_BYTES), b"")):
                    raise StoredDataError(f"{where} is the end record, but more follows it")
                return
    if number == 0:
        raise StoredDataError(f"{path} is empty: line 1 should be the header of a BuildWorld {KIND}")
