"""Makes the site from pages that also read well in the repository."""

import re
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


def _reference():
    modules = buildworld, buildworld.grid, buildworld.stacking, buildworld.maze
    return "".join(
        f"\n\n## {module.__name__}\n\n"
        + "\n".join(
            f"::: {module.__name__}.{name}"
            for name in sorted(module.__all__, key=str.lower)
            if not isinstance(getattr(module, name), type(re)) and not name.startswith("_")
        )
        for module in modules
    )
