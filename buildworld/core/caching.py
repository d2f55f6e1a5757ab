"""Keeping compiled kernels on disk, where many processes may read and write at once."""

import hashlib
import itertools
import os
import pickle
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import bytecode, caching, config, serialize

from .files import write_whole
from .sources import PACKAGES, source_digest

_CHECKSUM_BYTES = 32


def _number_functions_apart() -> None:
    """Numba names machine code by a function's name and a count. Two processes would give one name to two
    closures, and a third that loads both would run the first in place of the second."""
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_number_functions_apart()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_functions_apart)


class _Files:
    """A file for each signature. With Numba's shared index, two writers can swap each other's entries.

    A file is a checksum, over its own name too, and then the pickled machine code.
    """

    def __init__(self, stem: Path, module: str) -> None:
        self._stem, self._module = stem, module

    def _path(self, name: str, source: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}.{name}.{source}.nbc")

    def load(self, name: str) -> Any:
        if (source := source_digest(self._module)) is None:
            return None
        path = self._path(name, source)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(pickled) if checksum == _checksum(path, pickled) else None

    def save(self, name: str, compiled: Any) -> None:
        if (source := source_digest(self._module)) is None:
            return
        path, pickled = self._path(name, source), serialize.dumps(compiled)
        write_whole(path, _checksum(path, pickled) + pickled)
        # The folder serves one folder of our source, so what another source compiled is of no more use.
        for other in path.parent.glob("*.nbc"):
            if not other.name.endswith(f".{source}.nbc"):
                other.unlink(missing_ok=True)


def _checksum(path: Path, pickled: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + pickled).digest()


class _Cache(caching.FunctionCache):
    """Numba's own key differs from process to process for a closure, and misses edits in other files."""

    def __init__(self, function: Callable[..., Any], key: str, module: str) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._key = key
        self._cache_file: Any = _Files(Path(self.cache_path, self._impl.filename_base), module)

    def _index_key(self, sig: Any, codegen: Any) -> str:
        build = numba.__version__, np.__version__, config.BOUNDSCHECK, codegen.magic_tuple()  # type: ignore[attr-defined]
        return hashlib.sha256(repr((self._key, sig, build)).encode()).hexdigest()[:16]

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only a compilation in the next process
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def cache_for(function: Callable[..., Any], key: str | None) -> Any:
    """Only our own kernels are kept: nothing can name all that a user's code depends on."""
    module = function.__globals__.get("__name__", "")
    if key is not None and module.partition(".")[0] in PACKAGES:
        with suppress(
            RuntimeError, OSError
        ):  # there is no folder to write to, or the function's file is gone
            return _Cache(function, key, module)
    return caching.NullCache()
