"""Telling whether the user's code or objects are what they were when a stored result was begun."""

import hashlib
import io
import pickle
import secrets
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.core.dispatcher import Dispatcher

_LIBRARIES = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1]),
)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def source_digest(module: ModuleType | None) -> str:
    file = getattr(module, "__file__", None)
    return _digest(Path(file).read_bytes().replace(b"\r\n", b"\n")) if file and Path(file).is_file() else ""


def _is_library(module: ModuleType | None) -> bool:
    name, file = getattr(module, "__name__", ""), getattr(module, "__file__", None) or ""
    return (
        name in sys.builtin_module_names
        or name.startswith("buildworld_baselines")
        or file.startswith(_LIBRARIES)
    )


def _code(value: Any) -> str:
    """What a function does, apart from where it stands."""
    if isinstance(value, CodeType):
        return repr((value.co_code, value.co_names, [_code(each) for each in value.co_consts]))
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


class _ByValue(pickle.Pickler):
    """Writes what is the same in every process: no addresses, and code by its text. It is never loaded."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._seen: set[int] = set()

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # pickle would note which equal strings are one object
            return int(_digest(value.encode(errors="replace")), 16)
        if type(value) in (set, frozenset):
            return sorted(map(fingerprint, value))
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, Dispatcher):  # its pickle holds a number drawn in each process
            return [value.py_func]
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if hasattr(type(value), "detach") and hasattr(type(value), "numpy"):  # a tensor pickles its address
            return [value.detach().cpu().double().numpy()]
        return None

    def _definition(self, value: type | FunctionType) -> list[Any]:
        module = sys.modules.get(value.__module__)
        if _is_library(module) or id(value) in self._seen:
            return [value.__qualname__]
        self._seen.add(id(value))
        # The file covers what the code calls, and the code covers a notebook, which has no file.
        if isinstance(value, type):
            parts = [
                *value.__bases__,
                *(each for each in vars(value).values() if isinstance(each, FunctionType)),
            ]
        else:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = [_code(value.__code__), value.__defaults__, value.__kwdefaults__, cells]
        return [value.__qualname__, source_digest(module), parts]


def fingerprint(value: Any, unreadable: str | None = None) -> str:
    """Changes when a value's contents or the user's code behind it do.

    A value that cannot be read gets `unreadable`, or by default a fingerprint that nothing else has.
    """
    content = io.BytesIO()
    try:
        _ByValue(content).dump(value)
    except Exception:  # an object may raise anything here
        return unreadable or secrets.token_hex(16)
    return _digest(content.getvalue())
