import os
import subprocess
import sys

import pytest

import buildworld

CASES = [[id, "10_000_000"] for id in buildworld.ids()] + [["FetchStackGoal-v0", "20_000", "physics=mujoco"]]


@pytest.mark.slow
@pytest.mark.parametrize("words", CASES, ids=" ".join)
def test_a_long_random_play_with_bounds_checks_stays_sound(words, repository):
    command = [sys.executable, repository / "tests/soak.py", *words]
    subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True)
