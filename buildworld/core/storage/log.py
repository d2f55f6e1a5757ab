"""A checked JSON Lines log: a stamped header, then records that each carry their number and a check."""

import json
import zlib
from collections.abc import Generator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..errors import StoredDataError
from .files import locked
from .records import parse_record, stamped, unstamped

_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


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


Mark = tuple[int, int, int]
"""A place to go on from: the file's size, and the number and the check of its last line."""


class LogWriter:
    """A file's one writer. Lines wait until `flush`, and from then on outlive the process."""

    def __init__(self, path: Path, mode: str, mark: Mark, text: str = "") -> None:
        with ExitStack() as opened:
            opened.enter_context(locked(path, is_file=True))
            self._path, self._file = path, opened.enter_context(path.open(mode, buffering=0))
            self._size, self._number, self._check = mark
            if self._size:
                self.rewind(mark)
            self._waiting = [text]
            self.flush()
            self._opened = opened.pop_all()

    @classmethod
    def create(cls, path: Path, kind: str, header: Mapping[str, Any], overwrite: bool) -> Self:
        stamp = stamped(kind, header)
        check = _first_check({name: stamp[name] for name in header})
        try:
            return cls(path, "wb" if overwrite else "xb", (0, 1, check), _compact(stamp) + "\n")
        except FileExistsError:
            raise StoredDataError(
                f"{path} exists: choose another file, or pass --overwrite (overwrite=True in Python)"
            ) from None

    @classmethod
    def after(cls, path: Path, line: Line) -> Self:
        """Drop what follows `line`, and go on from there."""
        return cls(path, "rb+", (line.end, line.number, line.check), "\n")

    @property
    def is_closed(self) -> bool:
        return self._file.closed

    def rewind(self, mark: Mark) -> None:
        """Drop all that was added since `flush` gave this mark."""
        self._size, self._number, self._check = mark
        self._waiting = []
        self._file.truncate(self._size)
        self._file.seek(self._size)

    def add(self, kind: str, /, **values: Any) -> None:
        self._number += 1
        text = f'{{"line":{self._number},"kind":"{kind}",{_compact(values)[1:]}'
        self._check = zlib.crc32(text.encode(), self._check)
        self._waiting.append(f'{text[:-1]},"check":"{self._check:08x}"}}\n')

    def flush(self) -> Mark:
        if self._waiting:
            data, self._waiting = "".join(self._waiting).encode(), []
            self._size += len(data)
            try:
                while data and not self._file.closed:
                    data = data[self._file.write(data) :]
            except OSError as error:
                # A cut line is no damage only while it is the last, so nothing more may be written.
                self._file.close()
                raise OSError(error.errno, error.strerror, str(self._path)) from error
        return self._size, self._number, self._check

    def close(self) -> None:
        self._opened.close()


def _misplaced(written_as: Any, number: int) -> str:
    if not isinstance(written_as, int):
        return "was edited or damaged: it has no line number"
    fault = "lines before it were lost" if written_as > number else "it was repeated or moved"
    return f"is out of place: it was written as line {written_as}, so {fault}"


def read_log(path: Path, kind: str, max_line_bytes: int = -1) -> tuple[Line, Generator[Line]]:
    """The header, and each whole record. A last line that was cut while it was written is left out."""
    lines = _lines(path, kind, max_line_bytes)
    return next(lines), lines


def _lines(path: Path, kind: str, max_line_bytes: int) -> Generator[Line]:
    number = check = offset = 0
    with path.open("rb") as file:
        texts = iter(partial(file.readline, max_line_bytes), b"")
        for place, text in enumerate(texts, 1):
            start, offset = offset, offset + len(text)
            if text.isspace():
                continue
            number += 1
            where = f"{path}, line {place},"
            if number == 1:
                if b"\0" in text or not text.lstrip(b"\xef\xbb\xbf \t").startswith(b"{"):
                    raise StoredDataError(f"{where} is not JSON text, so this is not a BuildWorld {kind}")
                record = unstamped(kind, text, where)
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
                if any(not rest.isspace() for rest in texts):
                    raise StoredDataError(f"{where} is the end record, but more follows it")
                return
    if number == 0:
        raise StoredDataError(f"{path} is empty: line 1 should be the header of a BuildWorld {kind}")
