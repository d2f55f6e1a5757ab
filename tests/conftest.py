import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
# The suite runs one process a core, and so do the commands that it starts.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture
def command(capsys):
    """Runs `buildworld` in this process, and gives its exit status, standard output and standard error."""
    from buildworld.cli.main import main

    def run(*words):
        capsys.readouterr()
        try:
            main([str(word) for word in words])
        except SystemExit as exit:
            return exit.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if not (marked("every_symbol_id") or marked("every_pairing")):
        return
    import buildworld

    problems = [buildworld.make(id).problem for id in buildworld.ids()]
    if marked("every_symbol_id"):
        metafunc.parametrize("id", [problem.id for problem in problems if problem.has_channel])
        return
    channels = [{}, {"timing": "simultaneous", "noise": 0.5, "message_every": 2}]
    cases = [(problem.id, way) for problem in problems if problem.has_channel for way in channels]
    metafunc.parametrize(
        ("id", "way"), [*cases, ("FetchShow-v0", {"demo_moves": 3}), ("FetchTell-v0", {})], ids=str
    )
