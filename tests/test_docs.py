"""Every example, and every code block of the docs, runs."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# RLlib needs an environment of its own, which `make slow` sets up.
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*.py")) if "rllib" not in path.name]
# Runs a page in one process, where a new one for each command would spend a second on imports.
RUNNER = "import runpy, sys; runpy.run_path(sys.argv[1])['run_page'](sys.argv[2])"


def run_page(page):
    """Blocks run in order. One with a title is a file, and `make` and `pip` are run by CI itself."""
    from buildworld.cli.main import main

    names = sys.modules["__main__"].__dict__
    for language, title, code in re.findall(
        r'(?ms)^```(\w*)(?: title="(.*?)")?\n(.*?)^```', Path(page).read_text()
    ):
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "bash":
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                if words[:1] == ["buildworld"] and not set(line) & set("|>*$"):
                    main(words[1:])
                elif words and words[0] not in ("make", "pip"):
                    subprocess.run(line, shell=True, check=True)
        else:
            assert language in ("text", "json", "bibtex"), f"a ```{language} block would not be checked"


def run(tmp_path, *words):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "MINARI_DATASETS_PATH": str(tmp_path / "minari")}
    done = subprocess.run(
        [sys.executable, *words], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path):
    run(tmp_path, "-c", RUNNER, __file__, page)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs(example, tmp_path):
    run(tmp_path, example, "--quick")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
