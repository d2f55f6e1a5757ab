"""Every id through every interface at three sizes, beside a peer in the same run, on one core.

    python benchmarks/matrix.py [--ids ID ...] [--through INTERFACE ...]

A move is an action of the builder's with whatever the architect does for it, and all observations. A step of
a signal counts as one too. Resets are included, and random actions are drawn beforehand.
"""

import argparse
import itertools
import os
import tempfile
import time
import tracemalloc

import gymnasium
import numpy as np
from environments import cliff_walking, speaker_listener
from mpe2 import simple_speaker_listener_v4
from stable_baselines3.common.vec_env import DummyVecEnv

import buildworld

SECONDS, REPEATS = 0.05, 3
# Small, usual, and ten times the usual size. A table has no size but its horizon.
GRID = [{"size": (3, 4), "blocks": 2, "task": "vline"}, {}, {"size": (20, 15), "blocks": 30, "messages": 180}]
TABLE = [{"horizon": 5, "match": "exact"}, {}, {"horizon": 500, "reward": "sparse"}]
SHOW = [TABLE[0] | {"demo_moves": 5}, {}, TABLE[2] | {"demo_moves": 500}]
MAZE = [{"size": 5, "resolution": (32, 24)}, {}, {"size": 47, "resolution": (232, 176), "horizon": 1800}]
CELLS = [{"view": "cells", **{k: v for k, v in each.items() if k != "resolution"}} for each in MAZE]
ROWS, FEWER_ROWS = (64, 4096, 40_960), (8, 128, 1280)
CASES = [
    ("BuildWorld-v0", GRID, ROWS),
    ("FetchStack-v0", [{"horizon": 3, "match": "exact"}, {}, {"horizon": 120, "reward": "sparse"}], ROWS),
    ("FetchShow-v0", SHOW, FEWER_ROWS),
    ("FetchTell-v0", TABLE, ROWS),
    ("FetchStackGoal-v0", TABLE, ROWS),
    ("GuidedMaze-v0", CELLS, FEWER_ROWS),
    ("GuidedMaze-v0", MAZE, FEWER_ROWS),
    ("Maze-v0", CELLS, FEWER_ROWS),
    ("Maze-v0", MAZE, FEWER_ROWS),
]


def drawn(problem, role, rows=None):
    """An endless supply of random actions."""
    agent = buildworld.RandomAgent(problem.action_space(role))
    pool = [agent.act_batch({"rows": range(rows or 1)}) for _ in range(251 if rows is None else 13)]
    if rows is None:
        pool = [action[0] if action.ndim > 1 else int(action[0]) for action in pool]
    return itertools.cycle(pool)


def share_of_move(problem):
    return 1 / len(problem.steps_of_move)


def with_signal(problem):
    """The moves behind one step in the builder's seat."""
    return 1 + problem.signal_steps / problem.horizon


# Each of these is a generator that plays on and on, and yields how many moves it has made since it last did.


def through_make(id, settings, rows, env=None):
    env = env or buildworld.make(id, **settings)
    if env.problem.solo:
        yield from _gymnasium(env)
    actions, share = (
        {role: drawn(env.problem, role) for role in env.possible_agents},
        share_of_move(env.problem),
    )
    env.reset(seed=0)
    while True:
        for _ in range(40):
            turn = env.turn
            env.step({turn: next(actions[turn])})
            if not env.agents:
                env.reset()
        yield 40 * share


def through_aec(id, settings, rows):
    env = buildworld.make_aec(id, **settings)
    actions, share = (
        {role: drawn(env.problem, role) for role in env.possible_agents},
        share_of_move(env.problem),
    )
    env.reset(seed=0)
    while True:
        for _ in range(40):
            while env.last()[3]:
                env.step(None)
                if not env.agents:
                    env.reset()
            env.step(next(actions[env.agent_selection]))
        yield 40 * share


def through_batch(id, settings, rows, threads=1):
    batch = buildworld.make_batch(id, rows, threads=threads, **settings)
    problem = batch.problem
    actions = {role: drawn(problem, role, rows) for role in problem.roles}
    while True:
        batch.reset()
        while not (done := batch.done).all():
            turn = batch.turn
            batch.observe(turn)
            batch.step(next(actions[turn]))
            yield (rows - np.count_nonzero(done)) * share_of_move(problem)


def seat(id, settings):
    """The builder's, with a random partner."""
    if buildworld.make(id).problem.solo:
        return settings
    return settings | {"role": "builder", "partner": "random", "share_reward": True}


def _gymnasium(env):
    actions = drawn(env.problem, "builder")
    env.reset(seed=0)
    while True:
        for _ in range(20):
            _, _, terminated, truncated, _ = env.step(next(actions))
            if terminated or truncated:
                env.reset()
        yield 20 * with_signal(env.problem)


def _vector(env):
    actions = drawn(env.problem, "builder", env.num_envs)
    env.reset()
    while True:
        env.step(next(actions))
        yield env.num_envs * with_signal(env.problem)


def through_single(id, settings, rows):
    return _gymnasium(buildworld.make_single(id, **seat(id, settings)))


def through_vector(id, settings, rows):
    return _vector(buildworld.make_vector(id, rows, **seat(id, settings)))


def through_sb3(id, settings, rows):
    return _vector(buildworld.make_sb3(id, min(rows, 640), **seat(id, settings)))


def through_rendering(id, settings, rows):
    batch = buildworld.make_batch(id, 1, render_mode="rgb_array", **settings)
    actions = {role: drawn(batch.problem, role, 1) for role in batch.possible_agents}
    while True:
        batch.reset()
        while not batch.done.all():
            batch.step(next(actions[batch.turn]))
            batch.render()
            yield 1


def through_recording(id, settings, rows):
    env = buildworld.make(id, **settings)
    with tempfile.TemporaryDirectory() as folder, buildworld.record(env, f"{folder}/games.jsonl"):
        yield from through_make(id, settings, rows, env)


def through_compare(id, settings, rows):
    problem = buildworld.make(id, **settings).problem
    pair = dict.fromkeys(problem.roles, "random")
    moves = problem.steps * share_of_move(problem)
    episodes = int(np.clip(3e8 / (moves * (problem.row_bytes + 1000)), 2, 1000))
    while True:
        row = buildworld.compare(
            id, **pair, episodes=episodes, controls=False, baselines=False, **settings
        ).rows[0]
        arrived_early = problem.solo and problem.world.solo.ends_at_goal and row["moves"]
        yield episodes * (moves - (row["success"] * (moves - row["moves"]) if arrived_early else 0))


def repeated(run):
    while True:
        yield run()


def mpe_pictures():
    env = simple_speaker_listener_v4.parallel_env(render_mode="rgb_array")
    while True:
        env.reset()
        while env.agents:
            env.step(dict.fromkeys(env.agents, 0))
            env.render()
            yield 1


def dummy_cliffs():
    env, actions = DummyVecEnv([lambda: gymnasium.make("CliffWalking-v1")] * 64), np.arange(64) % 4
    env.reset()
    while True:
        env.step(actions)
        yield 64


PEERS = {
    "mpe2": lambda rows: repeated(speaker_listener()),
    "EnvPool": lambda rows: repeated(cliff_walking(rows)),
    "DummyVecEnv": lambda rows: dummy_cliffs(),
    "mpe2's pictures": lambda rows: mpe_pictures(),
}
THROUGH = {
    "make": (through_make, "mpe2"),
    "AEC": (through_aec, "mpe2"),
    "batch": (through_batch, "EnvPool"),
    "single": (through_single, "mpe2"),
    "vector": (through_vector, "EnvPool"),
    "SB3": (through_sb3, "DummyVecEnv"),
    "rendering": (through_rendering, "mpe2's pictures"),
    "recording": (through_recording, "mpe2"),
    "compare": (through_compare, "mpe2"),
}


def rate(playing, least=0):
    """Moves a second of processor time, over at least `least` moves."""
    began, moves = time.process_time(), 0
    while (spent := time.process_time() - began) < SECONDS or moves < least:
        moves += next(playing)
    return moves / spent


def measured(through, id, settings, rows):
    """The median rate, and the peak in MiB of setting up and playing."""
    next(through(id, settings, 2))  # compiles
    tracemalloc.start()
    playing = through(id, settings, rows)
    next(playing), next(playing)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    # A batch resets seldom and at length, so a timing covers a whole episode where that takes under a second.
    problem, first = buildworld.make(id, **settings).problem, rate(playing)
    whole = problem.steps * share_of_move(problem) * rows * (through in (through_batch, through_vector))
    if first < whole:
        return rate(playing, first / 2), peak
    return float(np.median([rate(playing, whole) for _ in range(REPEATS)])), peak


def short(number):
    return (
        f"{number / 1e6:.3g}M"
        if number >= 1e6
        else f"{number / 1e3:.3g}k"
        if number >= 1e3
        else f"{number:.0f}"
    )


def matrix(ids, interfaces):
    peers, tables = {}, {"Moves a second, and the ratio to the peer": [], "Peak MiB": []}
    for id, sizes, counts in (case for case in CASES if case[0] in ids):
        for size, settings, rows in zip(("small", "usual", "10×"), sizes, counts, strict=True):
            name = id + (f", {settings.get('view', 'pixels')}" if "Maze" in id else "")
            speeds, peaks = [name, size], [name, size]
            for through, peer in map(THROUGH.get, interfaces):
                if through is through_aec and buildworld.make(id).problem.solo:
                    speeds.append(None), peaks.append(None)
                    continue
                key = peer, rows if peer == "EnvPool" else None
                if key not in peers:
                    playing = PEERS[peer](rows)
                    peers[key] = np.median([rate(playing) for _ in range(1 + 2 * REPEATS)])
                speed, peak = measured(through, id, settings, rows)
                speeds.append(
                    f"{short(speed)} ({speed / peers[key]:.2g}×)"
                    if speed < 100 * peers[key]
                    else f"{short(speed)} ({speed / peers[key]:.0f}×)"
                )
                peaks.append(f"{peak:.1f}")
            for rows_so_far, line in zip(tables.values(), (speeds, peaks), strict=True):
                rows_so_far.append(line)
    for title, lines in tables.items():
        print(
            title,
            buildworld.Table(["id", "size", *interfaces], lines).formatted("markdown"),
            sep="\n\n",
            end="\n\n",
        )
    lines = [(peer, rows, short(speed)) for (peer, rows), speed in peers.items()]
    print(buildworld.Table(["peer", "rows", "steps/s"], lines).formatted("markdown"), end="\n\n")


def threads():
    """By the clock, on all cores."""
    lines, cores = [], os.cpu_count()
    for id, rows, settings in (
        ("BuildWorld-v0", 65_536, {}),
        ("FetchStack-v0", 65_536, {}),
        ("Maze-v0", 512, {}),
        ("FetchStackGoal-v0", 64, {"physics": "mujoco"}),
    ):
        rates = []
        for count in (1, cores):
            playing = through_batch(id, settings, rows, count)
            next(playing), next(playing)
            began = time.perf_counter()
            rates.append(sum(itertools.islice(playing, 160)) / (time.perf_counter() - began))
        lines.append((f"{id} {settings or ''}", rows, *map(short, rates), f"{rates[1] / rates[0]:.1f}×"))
    print(
        buildworld.Table(["id", "rows", "1 thread", f"{cores} threads", "gain"], lines).formatted("markdown")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ids", nargs="+", choices=buildworld.ids(), default=buildworld.ids())
    parser.add_argument("--through", nargs="+", choices=[*THROUGH, "threads"], default=[*THROUGH, "threads"])
    asked = parser.parse_args()
    if "threads" in asked.through:
        threads()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    matrix(asked.ids, [name for name in asked.through if name in THROUGH])
