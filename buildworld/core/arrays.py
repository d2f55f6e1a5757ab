"""Type names used throughout."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Observation = dict[str, Any]
Take = Callable[[Array], Array]
"""How an observation gets an array of a game's: as a copy, unless it is only read and dropped at once."""
