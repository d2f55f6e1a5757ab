"""Seconds of processor time from starting Python, with nothing compiled and with all on disk.

Words on the command line choose the rows whose names hold them, as in `python benchmarks/start_up.py train`.
"""

import os
import statistics
import subprocess
import sys
import tempfile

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


COMMAND = """
from buildworld.cli.main import main
main({!r}.split())
"""
ORACLE = """
import time, buildworld
for settings in {}, {"size": (9, 7), "blocks": 4}:
    began = time.process_time()
    batch = buildworld.make_batch("BuildWorld-v0", 64, **settings)
    batch.reset(seed=0)
    batch.step(buildworld.load_agent("oracle", batch, "architect").act_batch(batch.observe("architect")))
"""
COMMANDS = "--help", "compare BuildWorld-v0 --episodes 50", "train abig-plus --seed 0 --out run"
CASES = {
    **{f"the first step of {id}": FIRST_STEP.format(id=id) for id in buildworld.ids()},
    "the first step of mpe2": PEER,
    **{f"buildworld {words}": COMMAND.format(words) for words in COMMANDS},
    "the oracle's first message at a second size of grid": ORACLE,
}


def seconds(code, cache):
    timed = f"began = 0\n{code}\nimport time\nprint(time.process_time() - began)"
    variables = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-c", timed], cwd=folder, env=variables, check=True, capture_output=True
        )
    return float(done.stdout.split()[-1])


def line(name):
    with tempfile.TemporaryDirectory() as cache:
        cold, *others = (seconds(CASES[name], cache) for _ in range(4))
    warm = statistics.median(others)
    return name, *(f"{each:z.2f}" for each in (cold, warm, cold - warm))


if __name__ == "__main__":
    lines = [line(name) for name in CASES if any(words in name for words in sys.argv[1:] or [""])]
    print(buildworld.Table(["", "cold, s", "warm, s", "compiling, s"], lines).formatted("markdown"))
