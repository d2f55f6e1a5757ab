"""Folder names that say what a run is, and that every file system and shell takes as they are."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

MAX_VALUE, MAX_NAME = 32, 120


def _marked(text: str, length: int, original: str) -> str:
    """A name that lost something on the way carries a hash of what it stands for."""
    return f"{text[: length - 7]}~{hashlib.sha256(original.encode()).hexdigest()[:6]}"


def _safe(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if isinstance(value, list) and len(value) > 1 and all(type(item) is int for item in value):
        text = "x".join(map(str, value))
    # No capitals, as macOS and Windows take `t` and `T` for one name, and Windows drops a last dot.
    if re.fullmatch(r"[a-z0-9_.-]*[a-z0-9]", text) and len(text) <= MAX_VALUE:
        return text
    return _marked(re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-"), MAX_VALUE, text)


def _joined(pairs: Iterable[tuple[str, Any]]) -> str:
    name = "+".join(sorted(f"{_safe(key)}={_safe(value)}" for key, value in pairs))
    return name if len(name) <= MAX_NAME else _marked(name, MAX_NAME, name)


def plain_name(values: Mapping[str, Any]) -> str:
    return _joined(values.items())


def folder_name(varied: Mapping[tuple[str, str], Any], seed: int) -> Path:
    """Such as `control=none+task=place/seed-0`. It depends on no other run, nor on the order of the keys."""
    return Path(_joined((key, value) for (_, key), value in varied.items()), f"seed-{seed}")
