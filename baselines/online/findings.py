"""What `report` says of online runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..runs import Finding
    from ..runs.groups import Group


def findings(groups: Sequence["Group"]) -> list["Finding"]:
    from ..abig.studies import extinction  # these need the [baselines] extra, which `Config` does not
    from .changes import changes

    return [changes(groups), *extinction(groups)]
