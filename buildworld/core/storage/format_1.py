"""The checksum that format 1 stored as `code`, for those values that it could vouch for."""

import hashlib
import io
import pickle
from types import FunctionType
from typing import Any


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class _Pickler(pickle.Pickler):
    """What it writes is hashed, and never loaded."""

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:
            return int(_digest(value.encode(errors="replace")), 16)
        return [value.__qualname__] if isinstance(value, FunctionType) else None


def format_1_code(value: Any) -> str:
    """Of plain data, and of the functions that build our own worlds."""
    content = io.BytesIO()
    _Pickler(content).dump(value)
    return _digest(content.getvalue())
