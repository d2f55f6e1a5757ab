"""Seconds from starting Python to the first step of each id, with nothing compiled and with all on disk."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import buildworld

FIRST_STEP = """
import buildworld
env = buildworld.make({id!r})
env.reset(seed=0)
if env.problem.solo:
    env.step(env.action_space.sample())
while not env.problem.solo and env.turn == "architect":
    env.step({{"architect": env.action_space("architect").sample()}})
if not env.problem.solo:
    env.step({{"builder": env.action_space("builder").sample()}})
"""
PEER = """
from mpe2 import simple_speaker_listener_v4
env = simple_speaker_listener_v4.parallel_env()
env.reset(seed=0)
env.step(dict.fromkeys(env.agents, 0))
"""


def seconds(*words, repeats=5, **variables):
    def once():
        began = time.perf_counter()
        subprocess.run([sys.executable, *words], env=os.environ | variables, check=True, capture_output=True)
        return time.perf_counter() - began

    return f"{statistics.median(once() for _ in range(repeats)):.2f}"


if __name__ == "__main__":
    lines = []
    for id in buildworld.ids():
        with tempfile.TemporaryDirectory() as cache:
            code = FIRST_STEP.format(id=id)
            lines.append(
                (id, *(seconds("-c", code, repeats=count, NUMBA_CACHE_DIR=cache) for count in (1, 5)))
            )
    lines += [
        ("buildworld --help", None, seconds("-m", "buildworld", "--help")),
        ("mpe2", None, seconds("-c", PEER)),
    ]
    print(buildworld.Table(["to the first step of", "cold, s", "warm, s"], lines).formatted("markdown"))
