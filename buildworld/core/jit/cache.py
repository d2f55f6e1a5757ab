"""Keeping compiled kernels on disk, where many processes may read and write at once."""

import hashlib
import itertools
import os
import pickle
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import bytecode, caching, config, serialize
from numba.core.errors import NumbaError

from ..storage.files import atomic_write
from .constants import constants
from .sources import PACKAGES, source_digest

MOST_FILES = 1000
"""In one folder. Each task or world of a user's adds some."""
_CHECKSUM_BYTES = 32
_RECURSIVE_CALL = ".numba.unresolved$"
"""In LLVM's text: a pointer that Numba fills in only in the process that compiled it."""
_COUNTERS = re.compile(r'c"[^"]*"|(B\d+v\d+|\.pickle\w+\.\d+)')
"""In LLVM's text: a constant, which stays as it is, or a part of a name that is new in each process."""


class Key(NamedTuple):
    """Names a kernel that may call a user's rules."""

    name: str
    """Tells apart all that is ours, and where it calls each of `rules`."""
    rules: tuple[Any, ...] = ()
    """The user's, as dispatchers. A file serves only if they compile to the same code as is in it."""


def _number_functions_apart() -> None:
    """Numba names machine code by a function's name and a count. Two processes would give one name to two
    closures, and a third that loads both would run the first in place of the second."""
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_number_functions_apart()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_functions_apart)


@cache
def _code_digest(rule: Any, arguments: tuple[Any, ...]) -> str:
    """Of what the compiler makes of a rule, which holds every value and function that it uses."""
    rule.compile(arguments)
    compiled, numbers = rule.overloads[arguments], dict[str, int]()
    code = _COUNTERS.sub(
        lambda found: f"<{numbers.setdefault(found[1], len(numbers))}>" if found[1] else found[0],
        compiled.library.get_llvm_str(),
    )
    return hashlib.sha256(f"{compiled.signature}{code}".encode()).hexdigest()


class _Files:
    """A file for each signature. With Numba's shared index, two writers can swap each other's entries.

    A file holds a checksum, which covers its name too, the digests of a user's rules, and the machine code.
    """

    def __init__(self, stem: Path, module: str, rules: tuple[Any, ...]) -> None:
        self._stem, self._module, self._rules = stem, module, rules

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
        if checksum != _checksum(path, pickled):
            return None
        with suppress(ImportError, AttributeError, NumbaError):  # the user's code is no longer what it names
            digests, compiled = pickle.loads(pickled)
            if all(_code_digest(self._rules[at], arguments) == digest for at, arguments, digest in digests):
                return pickle.loads(compiled)
        return None

    def save(self, name: str, compiled: Any) -> None:
        if (source := source_digest(self._module)) is None:
            return
        digests = [
            (at, arguments, _code_digest(rule, arguments))
            for at, rule in enumerate(self._rules)
            for arguments in rule.signatures
        ]
        path, pickled = self._path(name, source), serialize.dumps((digests, serialize.dumps(compiled)))
        atomic_write(path, _checksum(path, pickled) + pickled)
        # The folder serves one folder of our source, so what another source compiled is of no more use.
        files = sorted(path.parent.glob("*.nbc"), key=os.path.getmtime, reverse=True)
        current = [file for file in files if file.name.endswith(f".{source}.nbc")]
        for file in set(files) - set(current[:MOST_FILES]):
            file.unlink(missing_ok=True)


def _checksum(path: Path, pickled: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + pickled).digest()


class _Cache(caching.FunctionCache):
    """Numba's own key differs from process to process for a closure, and misses edits in other files.

    A file is named by our source and by the values that the kernel reads, so a patched constant has its own.
    """

    def __init__(self, function: Callable[..., Any], key: Key, module: str) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._key, self._function = key, function
        self._cache_file: Any = _Files(Path(self.cache_path, self._impl.filename_base), module, key.rules)

    def _index_key(self, sig: Any, codegen: Any) -> str:
        build = numba.__version__, np.__version__, config.BOUNDSCHECK, config.OPT, codegen.magic_tuple()  # type: ignore[attr-defined]
        parts = self._key.name, constants(self._function), sig, build
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def save_overload(self, sig: Any, data: Any) -> None:
        if data.library.has_dynamic_globals:  # a large array of the user's, which it finds by its address
            return
        if self._key.rules and _RECURSIVE_CALL in data.library.get_llvm_str():
            return
        with suppress(OSError):  # a full disk costs only a compilation in the next process
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def cache_for(function: Callable[..., Any], key: Key | str | None) -> Any:
    """Only our own kernels are kept, as only our source is known."""
    module = function.__globals__.get("__name__", "")
    if key is not None and module.partition(".")[0] in PACKAGES:
        with suppress(RuntimeError, OSError):  # no folder to write to, or the function's file is gone
            return _Cache(function, Key(key) if isinstance(key, str) else key, module)
    return caching.NullCache()
