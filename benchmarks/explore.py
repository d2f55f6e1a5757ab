"""What the measures, an explorer and a lab's CSV cost for each step, at the usual size and at ten times it.

The peer is one search of the whole maze, which the measures would pay at each step if they were naive.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from buildworld.maze import Layout, Protocol, choice_consistency
from buildworld_baselines.exploration import explore

SIZES = {"usual": (15, 1_800), "ten times the cells": (47, 18_000), "ten times the side": (151, 180_000)}


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def random_walk(layout, steps):
    path = [layout.start]
    for share in np.random.default_rng(0).random(steps):
        ways = layout.neighbours(path[-1])
        path.append(ways[int(share * len(ways))])
    return np.array(path)


def measure(folder, side, steps):
    maze, room = Layout.generate(0, side), Layout.from_ascii("S" + "\n".join(["." * side] * side)[1:])
    phase = Protocol.from_toml(f'size = {side}\n[[phases]]\nphase = "free"\nlimit = {steps}')
    searched = explore(explorers="dfs", protocol=phase, mazes=1).walks[0].path
    walks = {
        "a random walk": (maze, random_walk(maze, steps)),
        "a random walk in an open room": (room, random_walk(room, steps)),
        "a depth-first walk": (maze, searched[: 2 * np.count_nonzero(~maze.walls)]),
    }
    whole_search = seconds(lambda: [maze.distances_from(maze.start) for _ in range(20)]) / 20
    yield "one search of the maze", f"{whole_search * 1e6:.1f} µs"
    for name, (layout, path) in walks.items():
        cost = seconds(lambda layout=layout, path=path: choice_consistency(layout, path)) / len(path)
        yield f"choice_consistency, {name}", f"{cost * 1e6:.2f} µs a step, {cost / whole_search:.4f} searches"

    (folder / "maze.txt").write_text(maze.to_ascii())
    rows = (f"model,agent,maze,{row},{column}" for row, column in walks["a random walk"][1].tolist())
    (folder / "walk.csv").write_text("\n".join(["participant,source,maze,row,col", *rows]))
    works = {
        "explore, a CSV with a row a step": lambda: explore(folder / "walk.csv").rows,
        "explore, running dfs": lambda: explore(explorers="dfs", protocol=phase, mazes=1).rows,
    }
    for name, work in works.items():
        yield name, f"{seconds(work, 1) / steps * 1e6:.1f} µs a step"
    tracemalloc.start()
    works["explore, a CSV with a row a step"]()
    yield "peak memory, that CSV", f"{tracemalloc.get_traced_memory()[1] / steps:.0f} bytes a step"
    tracemalloc.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for size, (side, steps) in SIZES.items():
            for name, figure in measure(Path(folder), side, steps):
                print(f"{size:<21}{name:<51}{figure}")
