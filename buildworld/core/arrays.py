"""Type names used throughout."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Observation = dict[str, Any]
