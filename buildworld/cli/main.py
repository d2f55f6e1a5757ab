"""Choosing a command, and turning a user's mistakes into short messages."""

import importlib
import io
import sys
from collections.abc import Sequence

from ..core.code import naming_extras, plugins
from ..core.errors import BuildWorldError, SettingError, unknown
from ..core.storage.records import __version__

OWN_COMMANDS = ("list", "train", "compare", "render", "play", "replay")
SUMMARIES = {
    "list": "show the environments, agents and algorithms",
    "train": "train a baseline into a run folder",
    "compare": "score a pair against its controls and the baselines",
    "render": "watch a pair, or save it as a GIF",
    "play": "take a seat yourself, or record a participant in the maze",
    "replay": "verify, draw or export a recorded trajectory",
    "sweep": "train a grid of settings and seeds from a TOML file",
    "report": "turn run folders into curves, tables and a page",
    "protocol": "show what each message means to a builder",
    "explore": "measure people's and agents' walks in the maze, side by side",
}
INTERRUPTED = 130


def _run(words: Sequence[str]) -> None:
    names = [*OWN_COMMANDS, *plugins("commands")]
    if not words or words[0] in ("-h", "--help"):
        listed = "\n".join(f"  {name:<9}{SUMMARIES.get(name, '')}" for name in names)
        print(f"usage: buildworld COMMAND [--help]\n\n{listed}")
        return
    name, *rest = words
    if name == "--version":
        print(__version__)
    elif name in OWN_COMMANDS:
        importlib.import_module(f"{__package__}.{name}").main(rest)
    elif name in names:
        from .arguments import parse  # tyro would double the time that --help takes

        with naming_extras(name):
            parse(plugins("commands")[name].load(), name, rest).run()
    else:
        raise SettingError(unknown("command", name, names))


def main(words: Sequence[str] | None = None) -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # on Windows a redirected one has a legacy code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(sys.argv[1:] if words is None else words)
    except (BuildWorldError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("interrupted: what --out holds is kept, and --resume goes on from there", file=sys.stderr)
        sys.exit(INTERRUPTED)
