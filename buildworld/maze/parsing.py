"""Reading a maze's letters from text, as people type it and as spreadsheets save it."""

import re
from pathlib import Path

from ..core.errors import SettingError

LETTERS = "#.SGAX"
MAX_SIDE = 512
MAX_CHARACTERS = 8 * MAX_SIDE**2
_LEGEND = "# wall, . floor, S start, G goal, A apple, X walled in the blocked phase"
_SEPARATOR = re.compile(r"[,;\t|]")
_PADDING = re.compile(r"[\s,;|\"]")


def read_text(path: Path) -> str:
    """A file that a lab wrote. A longer one than any maze or protocol needs is not read to its end."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise SettingError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise SettingError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(text) > MAX_CHARACTERS:
        raise SettingError(f"{path} is longer than the limit of {MAX_CHARACTERS:,} characters")
    return text


def looks_like_map(text: str) -> bool:
    """As against the name of a file."""
    return len(f"{text} ".splitlines()) > 1 or text.startswith("#") or set(_letters(text)) <= set(LETTERS)


def _letters(line: str) -> str:
    return _PADDING.sub("", line).upper()


def _is_title(line: str, width: int) -> bool:
    """Words, as against a first row with a slip in it, or one that is drawn in other characters."""
    letters = _letters(line)
    foreign = [letter for letter in letters if letter.isalnum() and letter not in LETTERS]
    if 2 * len(set(filter(str.isalnum, letters))) <= min(len(letters), 8):  # a row repeats a few characters
        return False
    if len(letters) == width:
        return 2 * len(foreign) > width and len(set(foreign)) >= min(max(len(foreign), 3), 5)
    return len(foreign) > 1 or (len(foreign) == 1 and not set(letters) & set("#."))


def _spacing(line: str) -> tuple[int, int] | None:
    """The empty cells before a row's first, and the blanks between two. None if a cell is left empty."""
    line = line.replace('"', "")
    if _SEPARATOR.search(line.strip().strip(",;|")):
        cells = [cell.strip() for cell in _SEPARATOR.split(line)]
        filled = [at for at, cell in enumerate(cells) if cell]
        return (filled[0], -1) if all(len(cell) == 1 for cell in cells[filled[0] : filled[-1] + 1]) else None
    gaps = {len(gap) for gap in re.split(r"\S", line.strip().strip(",;|").strip())[1:-1]}
    return None if len(gaps) > 1 else (0, max(gaps, default=0))


def rows_of(text: str, source: str) -> dict[int, str]:
    """The rows of the map in capitals, by the number of their line."""
    if len(text) > MAX_CHARACTERS:
        raise SettingError(f"{source} is longer than the limit of {MAX_CHARACTERS:,} characters")
    numbered = enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    lines = [(number, line) for number, line in numbered if _letters(line)]
    width = len(_letters(lines[-1][1])) if lines else 0
    top = next((at for at, (_, line) in enumerate(lines) if not _is_title(line, width)), None)
    if top is None:
        found = f" (line {lines[0][0]} is {lines[0][1][:40]!r})" if lines else ""
        raise SettingError(f"{source} holds no map{found}. Draw it with: {_LEGEND}")
    rows = {number: _letters(line) for number, line in lines[top:]}
    first, first_line = lines[top]
    if max(len(rows), len(rows[first])) > MAX_SIDE:
        raise SettingError(
            f"{source} has {len(rows):,} rows of {len(rows[first]):,} cells: the limit is {MAX_SIDE} a side"
        )
    usual = _spacing(first_line)
    for number, line in lines[top:]:
        where, row = f"{source}, line {number}", rows[number]
        if set(row) - set(LETTERS):
            letter = next(each for each in _PADDING.sub("", line) if each.upper() not in set(LETTERS))
            title = ". If this line is a title, remove it" if number == first else ""
            raise SettingError(
                f"{where}: unknown character {letter!r}{title}. A map is drawn with: {_LEGEND}"
            )
        if usual is None or _spacing(line) != usual:
            raise SettingError(
                f"{where}: a cell is blank, or the cells are not all separated alike. Write . for floor"
            )
        if len(row) != len(rows[first]):
            raise SettingError(
                f"{where}: a ragged row of {len(row)} cells, where line {first} has {len(rows[first])}"
            )
    return rows
