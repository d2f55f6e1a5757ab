"""Makes the site from pages that also read well in the repository."""

import inspect
import re
import textwrap
from pathlib import Path

from mkdocs.structure.files import File

import buildworld

ROOT = Path(__file__).parents[1]
OUTSIDE = re.compile(r"\]\(\.\./([^)#]+)\)")


def _listing(path):
    files = sorted(each for each in path.iterdir() if each.is_file()) if path.is_dir() else [path]
    blocks = (
        f'````{file.suffix[1:] or "text"} title="{file.name}"\n{file.read_text()}````' for file in files
    )
    return "\n\n".join([f"# {path.relative_to(ROOT).as_posix()}", *blocks])


def on_files(files, config):
    """The README is the first page, and each file that a page links to outside docs/ gets a page."""
    readme = (ROOT / "README.md").read_text().partition("## Manual")
    front = readme[0] + readme[2][readme[2].index("\n## ") :]
    front = re.sub(r"\]\((?!https?:|#)", "](../", front).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=front))
    linked = {name for page in files.documentation_pages() for name in OUTSIDE.findall(page.content_string)}
    for name in sorted(linked):
        files.append(File.generated(config, f"source/{name}.md", content=_listing(ROOT / name)))
    return files


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "reference.md":
        markdown += _reference()
    return markdown if page.file.src_uri.startswith("source/") else OUTSIDE.sub(r"](source/\1.md)", markdown)


def _entry(module, name):
    """Constants are shown by value: several are made in ways that reading the source does not follow."""
    value = getattr(module, name)
    if callable(value):
        return f"::: {module.__name__}.{name}"
    shown = (
        f"an array of shape {value.shape}" if hasattr(value, "shape") else textwrap.shorten(repr(value), 200)
    )
    return "" if inspect.ismodule(value) else f"### `{name}`\n\n`{shown}`"


def _reference():
    parts = []
    for module in buildworld, buildworld.grid, buildworld.stacking, buildworld.maze, buildworld.extend:
        parts += [
            f"## {module.__name__}",
            *(_entry(module, name) for name in sorted(module.__all__, key=str.lower)),
        ]
    return "\n\n".join(["", *parts])
