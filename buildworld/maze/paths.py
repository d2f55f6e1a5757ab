"""A walk's path: the cells that it entered, checked against the maze."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import SettingError
from .layout import Layout


class PathError(SettingError):
    """A path that cannot have been walked. `fault` says what is wrong with the cell at `index`."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(index, fault)
        self.index, self.fault = index, fault

    def __str__(self) -> str:
        return f"path[{self.index}]: {self.fault}"


def _pairs(path: Any) -> Array:
    try:
        cells = np.asarray(path if isinstance(path, np.ndarray) else list(path))
    except (TypeError, ValueError):
        cells = np.array(None)
    if cells.shape[:1] == (0,):
        raise SettingError("the path is empty: it must begin with the start")
    if cells.ndim != 2 or cells.shape[1] != 2 or cells.dtype.kind not in "iuf":
        raise SettingError(f"a path must be a list of (row, column) cells, not {repr(path)[:80]}")
    return cells


def checked_cells(layout: Layout, path: Iterable[Any]) -> tuple[Array, Array]:
    """The cells [N, 2] without repeats in a row, and the place [N] of each in `path`."""
    if not isinstance(layout, Layout):
        raise SettingError(f"layout must be a Layout, not a {type(layout).__name__}: use Layout.from_ascii")
    given = _pairs(path)
    whole = (given == np.floor(given)).all(axis=1)
    inside = whole & ((given >= 0) & (given < layout.walls.shape)).all(axis=1)
    cells = np.where(inside[:, None], given, 0).astype(np.int64)
    lengths = np.abs(np.diff(cells, axis=0, prepend=[layout.start])).sum(axis=1)
    first = np.arange(len(cells)) == 0
    faults = {
        "{cell} is not a cell: its row and column must be whole numbers": ~whole,
        "the first cell is {cell}, and the start is {start}, as (row, column) from 0": first & (lengths > 0),
        "the cell {cell} is outside the maze": ~inside,
        "the cell {cell} is in a wall": layout.walls[cells[:, 0], cells[:, 1]],
        "a jump from {before} to {cell}, which share no side": lengths > 1,
    }
    for index in np.flatnonzero(np.any(list(faults.values()), axis=0))[:1].tolist():
        fault = next(fault for fault, found in faults.items() if found[index])
        before, cell = (tuple(given[at].tolist()) for at in (index - 1, index))
        raise PathError(index, fault.format(cell=cell, before=before, start=layout.start))
    places = np.flatnonzero(first | (lengths > 0))
    return cells[places], places
