"""Runs a page's code blocks in order: `python tests/pages.py PAGE.md`.

A block with a title is a file. Lines of `make` and `pip` are run by CI itself. Commands run in this process,
where a new one for each would spend a second on imports.
"""

import sys


def run_page(page):
    # A page runs among this module's names, and must import for itself what it uses.
    import re
    import shlex
    import subprocess
    from pathlib import Path

    from buildworld.cli.main import main

    blocks = re.findall(r'(?ms)^```(\w*)(?: title="(.*?)")?\n(.*?)^```', Path(page).read_text())
    for language, title, code in blocks:
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(compile(code, page, "exec"), globals())
        elif language == "bash":
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                if words[:1] == ["buildworld"] and not set(line) & set("|>*$"):
                    main(words[1:])
                elif words and words[0] not in ("make", "pip"):
                    subprocess.run(line, shell=True, check=True)
        else:
            assert language in ("text", "json", "bibtex"), f"a ```{language} block would not be checked"


if __name__ == "__main__":
    sys.path[0] = ""  # as in a notebook
    run_page(sys.argv[1])
