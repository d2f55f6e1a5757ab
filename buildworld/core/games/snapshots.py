"""Copies of episodes under way, and the check that one belongs where it is restored."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from ..errors import SettingError


@dataclass(frozen=True)
class Snapshot:
    """What `get_state` returns. It can be restored any number of times, and pickled."""

    source: dict[str, Any]
    values: Any

    @classmethod
    def of(cls, source: dict[str, Any], values: Any) -> Self:
        return cls(source, copy.deepcopy(values))


def kept_in(snapshot: Snapshot, source: dict[str, Any]) -> Any:
    """A copy of a snapshot's values, if it was taken from the same `source`."""
    if not isinstance(snapshot, Snapshot):
        raise SettingError(f"set_state needs what get_state returned, not a {type(snapshot).__name__}")
    for name, ours in source.items():
        if (theirs := snapshot.source.get(name)) != ours:
            raise SettingError(f"the snapshot was taken with {name}={theirs!r}, and here it is {ours!r}")
    return copy.deepcopy(snapshot.values)
