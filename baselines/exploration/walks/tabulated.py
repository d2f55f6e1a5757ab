"""Walks from a lab's own CSV, with one row a walk or one row a step."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from buildworld import SettingError, StoredDataError, one_of
from buildworld.maze import PHASES, PROTOCOLS, Layout, PathError, Protocol

from .sheet import Row, Sheet
from .tracing import Item, items_of, number, trace
from .walk import AGENT, PERSON, Stage, Walk

LAYOUT_FOLDERS = ("mazes", "layouts")
_LAYOUT_SUFFIXES = ("", ".txt", ".csv", ".tsv", ".map", ".maze")
_KEY = ("participant", "protocol", "sitting", "maze", "phase", "trial", "source")
_SOURCES = {
    **dict.fromkeys(("person", "human", "child", "adult"), PERSON),
    **dict.fromkeys(("agent", "model", "simulated"), AGENT),
}

Rows = list[tuple[Row, Sequence[Item]]]


def _layout_files(sheet: Sheet, given: Path | None) -> dict[str, Path]:
    if given is not None and not given.exists():
        raise StoredDataError(f"there is no file or folder of layouts at {given}")
    beside = sheet.path.parent
    place = given or next(filter(Path.is_dir, (beside / name for name in LAYOUT_FOLDERS)), beside)
    if "maze" not in sheet.columns and not place.is_file():
        raise sheet.fault(
            sheet.header_line, "no column is called maze: name one so, or give the one layout with --layouts"
        )
    files = [place] if place.is_file() else sorted(place.iterdir())
    files = [file for file in files if file == place or file.suffix.lower() in _LAYOUT_SUFFIXES]
    files = [file for file in files if file.is_file() and file != sheet.path]
    return {file.stem: file for file in files} | {file.name: file for file in files}


def _layout_file(name: str | None, files: Mapping[str, Path]) -> Path:
    if name is None or name in files:
        return files[name or next(iter(files))]
    alike = {file for known, file in files.items() if known.casefold() == name.casefold()}
    if len(alike) != 1:
        folder = next((f" in {file.parent}" for file in files.values()), "")
        raise SettingError(
            f"there is no layout {name[:60]!r}{folder}: name the layouts' folder with --layouts"
        )
    return alike.pop()


def _stage(values: Mapping[str, str], maze: str, layout: Layout, own: Sequence[Protocol]) -> Stage:
    """A phase has the kind and the place that its name has in its protocol, or else in a published one."""
    given, known = values.get("protocol", ""), [*own, *_shipped_protocols()]
    named = [each for each in known if each.name.casefold() == given.casefold()][:1]
    named = named or (list(own) if len(own) == 1 and not given else [])
    name, kind = named[0].name if named else given, "free" if layout.goal is None else "goal"
    if "phase" not in values:
        return Stage(name, kind, 0, kind, maze, layout, name == "dense" and kind == "goal")
    for protocol in (*named, *known):
        for index, phase in enumerate(protocol.phases):
            if phase.name.casefold() == values["phase"].casefold():
                apples = phase.apples if protocol in named else name == "dense" and phase.phase == "goal"
                return Stage(name, phase.name, index, phase.phase, maze, layout, apples, phase.limit)
    raise SettingError(
        f"the phase {values['phase'][:60]!r} is not in {', '.join(PHASES)}: name a --protocol that has it"
    )


@cache
def _shipped_protocols() -> list[Protocol]:
    return [Protocol.load(name) for name in PROTOCOLS]


def _ordered(sheet: Sheet, rows: Rows) -> Rows:
    numbered = [(number(sheet, row.line, "step", row.values["step"]), row, items) for row, items in rows]
    numbered.sort(key=lambda each: each[0])
    for (step, row, _), (later, again, _) in pairwise(numbered):
        if step == later:
            raise sheet.fault(
                again.line, f"step {step} is on line {row.line} too: tell walks apart with a column trial"
            )
    return [(row, items) for _, row, items in numbered]


def _grouped(sheet: Sheet) -> list[Rows]:
    """The rows of each walk. Without step numbers, a walk goes on until its participant begins another."""
    rows: Rows = [(row, items_of(sheet, row)) for row in sheet.rows]
    for row, _ in rows:
        for name in _KEY:
            if row.values.get(name) == "" and name not in ("protocol", "sitting", "trial"):
                raise sheet.fault(row.line, f"the {name} is missing: fill it in on every row")
    if not any(items for _, items in rows):
        raise sheet.fault(sheet.header_line, "the column of moves or cells is empty on every row")
    if any(len(items) > 1 for _, items in rows):
        if "step" in sheet.columns or 2 * sum(len(items) == 1 for _, items in rows) > len(rows):
            several = next(row for row, items in rows if len(items) > 1)
            raise sheet.fault(several.line, "several steps in one row, where the table has one row a step")
        return [[each] for each in rows]
    walks: list[Rows] = []
    under_way: dict[object, tuple[tuple[str, ...], Rows]] = {}
    for row, items in rows:
        key = tuple(row.values.get(name, "") for name in _KEY)
        key = (key[0], *map(str.casefold, key[1:]))
        holder = key if "step" in sheet.columns else key[0]
        if holder not in under_way or under_way[holder][0] != key:
            walks.append([])
            under_way[holder] = key, walks[-1]
        under_way[holder][1].append((row, items))
    return [_ordered(sheet, each) for each in walks] if "step" in sheet.columns else walks


def tabulated_walks(sheet: Sheet, layouts: Path | None, protocols: Sequence[Protocol]) -> Iterator[Walk]:
    """They are people's, unless a column `source` says otherwise."""
    if "participant" not in sheet.columns and sheet.others:
        raise sheet.fault(
            sheet.header_line,
            f"no column is called participant, among {', '.join(sheet.others)}: name one so",
        )
    files, layout_in = _layout_files(sheet, layouts), cache(Layout.from_file)
    table = sheet.path.resolve()
    taken: Counter[tuple[object, ...]] = Counter()
    for rows in _grouped(sheet):
        line, values = rows[0][0]
        try:
            file = _layout_file(values.get("maze"), files)
            stage = _stage(values, file.stem, layout_in(file), protocols)
            walked = stage.walked
            source = _SOURCES[one_of("source", values.get("source", PERSON).casefold(), _SOURCES)]
        except SettingError as error:
            raise sheet.fault(line, error) from None
        participant, sitting = values.get("participant", sheet.path.stem), values.get("sitting", "")
        # A sitting is one maze. A phase that is walked again there begins another.
        place = table, participant, stage.protocol, sitting, file
        taken[*place, stage.phase] += 1
        key = *place, taken[*place, stage.phase]
        cells, lines, by_action, seconds = trace(sheet, rows, walked)
        who = {"participant": participant, "source": source, "sitting": sitting, "sitting_key": key}
        try:
            yield Walk.of(stage, cells, by_action=by_action, seconds=seconds, view=None, finished=True, **who)
        except PathError as error:
            raise sheet.fault(lines[error.index], f"{error.fault} (in {file})") from None
