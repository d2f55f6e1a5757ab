"""Finding the walks in files and folders."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from buildworld import StoredDataError, read_trajectory
from buildworld.maze import Protocol

from ..explorers import MAZE
from .logs import logged_walks
from .sheet import NoWalksError, read_sheet
from .tabulated import LAYOUT_FOLDERS, tabulated_walks
from .walk import Walk

_LOG, _TABLES = ".jsonl", (".csv", ".tsv")


def _walks_in(file: Path, layouts: Path | None, protocols: Sequence[Protocol]) -> list[Walk]:
    if file.suffix.lower() != _LOG:
        return tabulated_walks(read_sheet(file), layouts, protocols)
    if not file.stat().st_size:
        raise NoWalksError(f"{file} is empty")
    trajectory = read_trajectory(file)
    if trajectory.id != MAZE:
        raise NoWalksError(f"{file} was recorded in {trajectory.id}, and not in {MAZE}")
    if not len(trajectory):
        raise NoWalksError(f"{file} stops before its first move")
    return list(logged_walks(trajectory))


def _files_in(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("*")):
        inside = file.relative_to(folder).parts
        if file.is_file() and not any(part.startswith(".") for part in inside):
            is_layout = file.parent.name in LAYOUT_FOLDERS and len(inside) > 1
            if file.suffix.lower() == _LOG or (file.suffix.lower() in _TABLES and not is_layout):
                yield file


def read_walks(
    places: Sequence[Path], layouts: Path | None, protocols: Sequence[Protocol]
) -> tuple[dict[Path, list[Walk]], list[str]]:
    """Each file's walks by its resolved path, and a note on each file in a folder that holds none."""
    found: dict[Path, list[Walk]] = {}
    notes, faults = [], []
    for place in places:
        if not place.exists():
            raise StoredDataError(f"there is no file or folder {place}")
        files, empty = list(_files_in(place)) if place.is_dir() else [place], []
        for file in files:
            try:
                found[file.resolve()] = found.get(file.resolve()) or _walks_in(file, layouts, protocols)
            except NoWalksError as reason:
                empty.append(str(reason))
            except StoredDataError as fault:
                faults.append(fault)
        if len(empty) == len(files) and (place.is_dir() or len(places) == 1 or place.suffix != _LOG):
            raise StoredDataError(empty[0] if empty else f"{place} holds no log ({_LOG}) and no CSV")
        notes += [f"Left out: {reason.partition(': call one')[0]}." for reason in empty]
    if faults:
        raise faults[0] if len(faults) == 1 else StoredDataError("\n".join(map(str, faults)))
    return found, notes
