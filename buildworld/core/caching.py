"""Keeping compiled kernels on disk, where many processes may read and write at once."""

import hashlib
import itertools
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import bytecode, caching, config, serialize

from .files import write_whole
from .frozen import is_unchanged

_COMPILES = re.compile(rb"(rule|kernel)\(|@[\w.]*rule\b")


def _number_functions_apart() -> None:
    """Numba names machine code by a function's name and a count. Two processes would give one name to two
    closures, and a third that loads both would run the first in place of the second."""
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_number_functions_apart()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_functions_apart)


@cache
def _source_digest(module: str, file: str) -> str:
    """Over the files that hold compiled code in a module's top package, or over a lone script."""
    folders = getattr(sys.modules.get(module.partition(".")[0]), "__path__", ())
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*.py")) or [Path(file)]
    sources = {path: path.read_bytes() for path in paths if path.is_file()}
    compiling = {path for path, source in sources.items() if _COMPILES.search(source)}
    # Constants that get compiled in may come from a neighbour that has no rule of its own.
    neighbours = {
        path.with_name(f"{name.decode()}.py")
        for path in compiling
        for name in re.findall(rb"(?m)^from \.(\w+) import", sources[path])
    }
    return hashlib.sha256(
        b"".join(sources.get(path, b"") for path in sorted(compiling | neighbours))
    ).hexdigest()


class _Files:
    """A file for each signature. With Numba's shared index, two writers can swap each other's entries."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def _path(self, name: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}.{name}.nbc")

    def load(self, name: str) -> Any:
        try:
            return pickle.loads(self._path(name).read_bytes()) if is_unchanged() else None
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, name: str, compiled: Any) -> None:
        if is_unchanged():
            write_whole(self._path(name), serialize.dumps(compiled))


class _Cache(caching.FunctionCache):
    """Numba's own key differs from process to process for a closure, and misses edits in other files."""

    def __init__(self, function: Callable[..., Any], key: str) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._function, self._key = function, key
        self._cache_file: Any = _Files(Path(self.cache_path, self._impl.filename_base))

    def _index_key(self, sig: Any, codegen: Any) -> str:
        function = self._function
        sources = (
            _source_digest(__name__, __file__),
            _source_digest(function.__module__, function.__code__.co_filename),
        )
        build = numba.__version__, config.BOUNDSCHECK, codegen.magic_tuple()  # type: ignore[attr-defined]
        return hashlib.sha256(repr((self._key, sig, sources, build)).encode()).hexdigest()[:24]

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only a compilation in the next process
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def cache_for(function: Callable[..., Any], key: str) -> Any:
    try:
        return _Cache(function, key)
    except RuntimeError:  # there is no folder to write to, or the function has no file
        return caching.NullCache()
