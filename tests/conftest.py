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
    if metafunc.definition.get_closest_marker("every_two_agent_id"):
        import buildworld

        metafunc.parametrize("id", [id for id in buildworld.ids() if not buildworld.make(id).problem.solo])
