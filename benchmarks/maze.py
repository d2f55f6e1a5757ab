"""The maze's frames a second beside first-person peers on one core, and what a large maze costs.

A frame is a step and its observation, with resets included. ViZDoom draws nothing smaller than 160×120.
Miniworld needs a display, and is left out without one: `xvfb-run python benchmarks/maze.py`.
"""

import contextlib
import os
import sys
import tempfile
import time
import tracemalloc

import gymnasium
import numpy as np
import vizdoom
from environments import line, rng, speaker_listener

import buildworld
from buildworld.maze import Layout, first_person

USUAL, LARGE = 15, 151


def single(env, frames=5000):
    actions = rng.integers(env.action_space.n, size=frames).tolist()
    env.reset(seed=0)

    def run():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return frames

    return run


def maze(**settings):
    return single(buildworld.make("Maze-v0", **settings))


def batch(rows, **settings):
    env = buildworld.make_batch("Maze-v0", rows, **settings)
    actions = rng.integers(4, size=(16_384 // rows, rows))
    env.reset(seed=0)

    def run():
        for action in actions:
            env.step(action)
            env.observe("builder")
            env.reset(rows=env.done)
        return actions.size

    return run


def guided(view):
    env, actions = buildworld.make("GuidedMaze-v0", view=view), rng.integers(4, size=10_000).tolist()

    def run():
        env.reset(seed=0)
        for action in actions:
            env.step({"architect": action})
            env.step({"builder": action})
            if not env.agents:
                env.reset()
        return len(actions)

    return run


def person(resolution):
    env, actions = buildworld.make("Maze-v0", phase="free", apples=True), rng.integers(4, size=100).tolist()

    def run():
        env.reset(seed=0)
        for action in actions:
            env.step(action)
            first_person(env, resolution)
        return len(actions)

    return run


def my_way_home(closing, resolution, frames):
    """Through ViZDoom's own interface, which is faster than its Gymnasium wrapper."""
    game = vizdoom.DoomGame()
    game.load_config(f"{vizdoom.scenarios_path}/my_way_home.cfg")
    game.set_window_visible(False)
    game.set_screen_resolution(resolution)
    game.init()
    closing.callback(game.close)
    actions = np.eye(5)[rng.integers(3, size=frames)].tolist()

    def run():
        for action in actions:
            game.make_action(action)
            if game.is_episode_finished():
                game.new_episode()
            game.get_state()
        return frames

    return run


def speeds(closing):
    sizes = vizdoom.ScreenResolution
    doom = "ViZDoom, 160×120", my_way_home(closing, sizes.RES_160X120, 1000)
    large_doom = "ViZDoom, 800×600", my_way_home(closing, sizes.RES_800X600, 50)
    mpe = "mpe2 speaker-listener", speaker_listener()
    lines = [line(f"make_batch {rows}, 64×64", batch(rows), *doom) for rows in (256, 4096)]
    lines += [
        line(f"make_batch 256, 64×64, size {LARGE}", batch(256, size=LARGE), *doom),
        line("make, 64×64", maze(), *doom),
        line("make, 160×120", maze(resolution=(160, 120)), *doom),
        line(f"make, 64×64, size {LARGE}", maze(size=LARGE), *doom),
    ]
    if sys.platform != "linux" or os.environ.get("DISPLAY"):
        with contextlib.redirect_stdout(sys.stderr):
            env = gymnasium.make("miniworld:MiniWorld-Maze-v0", obs_width=64, obs_height=64)
        lines.append(line("make, 64×64", maze(), "Miniworld Maze, 64×64", single(env, 50)))
    lines.append(line("a person's view, 960×720", person((960, 720)), *large_doom))
    for view in ("rays", "cells"):
        lines.append(line(f"make, {view}", maze(view=view), *mpe))
        lines.append(line(f"make, GuidedMaze-v0, {view}", guided(view), *mpe))
    return buildworld.Table(["ours", "frames/s", "peak MiB", "peer", "steps/s", "ratio"], lines)


def cost(job, size):
    """Processor time and peak memory, for each cell."""
    job()
    repeats, began = max(3, 100_000 // size**2), time.process_time()
    for _ in range(repeats):
        job()
    seconds = (time.process_time() - began) / repeats
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1e9 * seconds / size**2:,.0f} ns, {peak / size**2:,.0f} B"


def growth():
    def jobs(size):
        text = Layout.generate(0, size).to_ascii().replace("X", ".")
        env = buildworld.make("Maze-v0", view="cells", size=size, loops=0, phase="blocked", apples=True)
        env.reset(seed=0)
        return {
            "a reset that draws a maze": env.reset,
            "reading text, and choosing what to block": lambda: Layout.from_ascii(text).in_phase("blocked"),
        }

    sizes = USUAL, LARGE, 511
    costs = [{name: cost(job, size) for name, job in jobs(size).items()} for size in sizes]
    lines = [(name, *(each[name] for each in costs)) for name in costs[0]]
    return buildworld.Table(["for each cell", *(f"size {size}" for size in sizes)], lines)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    # ViZDoom writes its settings to the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.ExitStack() as closing:
        print(speeds(closing).formatted("markdown"), flush=True)
    print("\n" + growth().formatted("markdown"))
