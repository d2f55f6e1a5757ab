"""What an algorithm adds to a report on its own runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from buildworld import SettingError, Table
from buildworld.extend import trainer

from .groups import Group

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    """A section of a report. A trainer's module gives these from a function `findings(groups)`."""

    title: str
    text: str = ""
    table: Table | None = None
    figure: "Callable[[], Figure] | None" = None
    """Called only when the figure is wanted."""


def findings_of(groups: Sequence[Group]) -> list[Finding]:
    from .transfer import transfer_findings  # it imports `Finding`

    found = list(transfer_findings(groups))
    for algorithm in dict.fromkeys(group.runs[0].algorithm for group in groups):
        try:
            own = getattr(trainer(algorithm), "findings", None)
        except SettingError:  # the algorithm's package is not installed
            continue
        if own is not None:
            found += own([group for group in groups if group.runs[0].algorithm == algorithm])
    return found
