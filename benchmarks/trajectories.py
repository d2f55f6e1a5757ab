"""What recording, reading and replaying cost for each move, at the usual size and at ten times it."""

import tempfile
import time
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import numpy as np

import buildworld

MOVES = 20_000
SIZES = {"usual": {}, "ten times": {"size": (50, 60), "blocks": 30, "horizon": 400}}


def microseconds_a_move(work):
    seconds = []
    for _ in range(5):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return f"{min(seconds) / MOVES * 1e6:.1f} µs"


def measure(path, settings):
    env = buildworld.make("BuildWorld-v0", **settings)
    episodes = MOVES // env.horizon
    batch = buildworld.make_batch("BuildWorld-v0", episodes, **settings)
    actions = np.random.default_rng(0).integers(6, size=(2 * env.horizon, episodes))
    steps = [{"architect": action, "builder": action} for action in actions[:, 0].tolist()]

    def play(recording):
        with recording:
            for seed in range(episodes):
                env.reset(seed=seed)
                for step in steps:
                    env.step(step)

    def play_batch():
        with buildworld.record(batch, path, overwrite=True):
            batch.reset(seed=0)
            for step in actions:
                batch.step(step)

    yield "make", microseconds_a_move(lambda: play(nullcontext()))
    yield "make_batch, recorded", microseconds_a_move(play_batch)
    yield "make, recorded", microseconds_a_move(lambda: play(buildworld.record(env, path, overwrite=True)))
    yield "make, after a recording", microseconds_a_move(lambda: play(nullcontext()))
    yield "read_trajectory", microseconds_a_move(lambda: buildworld.read_trajectory(path))
    yield "verify", microseconds_a_move(buildworld.read_trajectory(path).verify)
    yield "file", f"{path.stat().st_size / MOVES:.0f} bytes"
    tracemalloc.start()
    buildworld.read_trajectory(path).verify()
    yield "peak memory, whole file", f"{tracemalloc.get_traced_memory()[1] / 1e3:.0f} kB"
    tracemalloc.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for size, settings in SIZES.items():
            for name, figure in measure(Path(folder, "games.jsonl"), settings):
                print(f"{size:<11}{name:<25}{figure}")
