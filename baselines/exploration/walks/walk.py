"""One walk through one phase, whoever made it."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from buildworld import Array
from buildworld.maze import PHASE_LIMIT, Layout, checked_cells

PERSON, AGENT, UNKNOWN = "person", "agent", "unknown"
PEOPLE = "people"


def plain_id(participant: str) -> str:
    """Without what typing or a spreadsheet may change in it: case, encoding and a number's zeros."""
    return re.sub(r"^0+|(?<=\d)\.0+$", "", normalize("NFKC", participant).casefold())


class Stage(NamedTuple):
    """A phase of a protocol, in one maze."""

    protocol: str
    phase: str
    """Its name."""
    phase_index: int
    kind: str
    """free, goal or blocked."""
    maze: str
    """A label for the layout."""
    layout: Layout
    apples: bool = False
    limit: int = PHASE_LIMIT

    @property
    def walked(self) -> Layout:
        """With the walls as they stand in this phase."""
        return self.layout.in_phase(self.kind)

    @property
    def title(self) -> str:
        return f"{self.protocol}: {self.phase}" if self.protocol else self.phase


@dataclass(frozen=True, eq=False)
class Walk:
    participant: str
    source: str
    """person, agent, or unknown where a recording does not say."""
    sitting: str
    sitting_key: Hashable
    """The same for the phases of one sitting, and for no others."""
    stage: Stage
    view: str | None
    path: Array
    """The cells entered [N, 2], from the start on."""
    actions: Array | None
    """The actions taken by each cell of the path [N], and then in all. None where they are not known."""
    seconds: Array | None
    """When each cell was entered [N]."""
    finished: bool
    trial: str = ""
    """Where a table tells the walks of a sitting apart."""

    @classmethod
    def of(
        cls, stage: Stage, cells: Iterable[Any], *, by_action: bool, seconds: Array | None = None, **who: Any
    ) -> "Walk":
        """`cells` may repeat. With `by_action`, they are the start and the cell after every action."""
        cells = np.asarray(cells)
        path, places = checked_cells(stage.walked, cells)
        actions = np.append(places, len(cells) - 1) if by_action else None
        seconds = None if seconds is None else seconds[places]
        return cls(stage=stage, path=path, actions=actions, seconds=seconds, **who)

    @property
    def cells(self) -> int:
        """How many it entered."""
        return len(self.path) - 1

    @cached_property
    def walker(self) -> str:
        """The name that it is summed up under. All people share one, and no one else has it."""
        if self.source == PERSON:
            return PEOPLE
        if self.source == UNKNOWN:
            return f"{self.participant} (source unknown)"
        return f"{self.participant} (agent)" if self.participant.lower() == PEOPLE else self.participant


def sittings_of(walks: Iterable[Walk]) -> list[list[Walk]]:
    """Each in the order of its phases."""
    sittings: dict[Hashable, list[Walk]] = {}
    for walk in walks:
        sittings.setdefault((walk.source, walk.participant, walk.sitting_key), []).append(walk)
    return [sorted(sitting, key=lambda walk: walk.stage.phase_index) for sitting in sittings.values()]
