"""Assembles the site's pages in build/manual, from pages that also read well in the repository."""

import inspect
import re
import shutil
import textwrap
from pathlib import Path

import buildworld

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "build/manual"  # the `docs_dir` of mkdocs.yml
OUTSIDE = re.compile(r"\]\(\.\./([^)#]+)\)")


def front_page():
    """The README with links as from docs/, and without its table of pages, which the navigation replaces."""
    readme = re.sub(r"(?ms)^## Manual$.*?(?=^## )", "", (ROOT / "README.md").read_text(encoding="utf-8"))
    return re.sub(r"\]\((?!https?:|#)", "](../", readme).replace("](../docs/", "](")


def listing(path):
    """A page that shows a file, or the files of a folder."""
    files = sorted(each for each in path.iterdir() if each.is_file()) if path.is_dir() else [path]
    blocks = (
        f'````{file.suffix[1:] or "text"} title="{file.name}"\n{file.read_text(encoding="utf-8")}````'
        for file in files
    )
    return "\n\n".join([f"# {path.relative_to(ROOT).as_posix()}", *blocks])


def entry(module, name):
    """Constants are shown by value: several are made in ways that reading the source does not follow."""
    value = getattr(module, name)
    if callable(value):
        return f"::: {module.__name__}.{name}"
    shown = (
        f"an array of shape {value.shape}" if hasattr(value, "shape") else textwrap.shorten(repr(value), 200)
    )
    return "" if inspect.ismodule(value) else f"### `{name}`\n\n`{shown}`"


def reference():
    parts = []
    worlds = buildworld.grid, buildworld.stacking, buildworld.maze
    for module in buildworld, *worlds, buildworld.conventions, buildworld.extend:
        parts += [
            f"## {module.__name__}",
            *(entry(module, name) for name in sorted(module.__all__, key=str.lower)),
        ]
    return "\n\n".join(["", *parts])


def main():
    pages = {path.name: path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md")}
    pages["index.md"] = front_page()
    pages["reference.md"] += reference()
    linked = {name for text in pages.values() for name in OUTSIDE.findall(text)}
    pages = {name: OUTSIDE.sub(r"](source/\1.md)", text) for name, text in pages.items()}
    pages |= {f"source/{name}.md": listing(ROOT / name) for name in linked}

    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES, ignore=shutil.ignore_patterns("*.md", "*.py", "__pycache__"))
    for name, text in pages.items():
        (PAGES / name).parent.mkdir(parents=True, exist_ok=True)
        (PAGES / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
