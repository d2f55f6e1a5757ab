"""What `report` says of ABIG's runs, and of its variants'."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..runs import Finding
    from ..runs.groups import Group


def findings(groups: Sequence["Group"]) -> list["Finding"]:
    """Each of the paper's studies that these runs hold."""
    from .studies import STUDIES  # needs the [baselines] extra, which `Config` does not

    return [finding for study in STUDIES for finding in study(groups)]
