"""Moves a second through each interface, as ratios to a peer in the same run, on one core.

Resets are included, and random actions are drawn beforehand for us and for the peers. Words on the command
line choose the rows whose names hold them, as in `python benchmarks/environments.py "4096, default"`.
"""

import os
import sys
import time
import tracemalloc

import envpool
import numpy as np
from mpe2 import simple_speaker_listener_v4

import buildworld

ROWS, REPEATS = 4096, 7
CASES = {
    "default": {},
    "hline, tiles": {"task": "hline", "view": "tiles"},
    "shape": {"task": "shape"},
    "10× the cells and blocks": {"size": (16, 19), "blocks": 30},
}
rng = np.random.default_rng(0)


def parallel(**settings):
    env, pairs = (
        buildworld.make("BuildWorld-v0", **settings),
        rng.integers((18, 6), size=(40_000, 2)).tolist(),
    )

    def run():
        env.reset(seed=0)
        for message, action in pairs:
            env.step({"architect": message})
            env.step({"builder": action})
            if not env.agents:
                env.reset()
        return len(pairs)

    return run


def aec():
    env, actions = buildworld.make_aec("BuildWorld-v0"), rng.integers(6, size=80).tolist()

    def run():
        for _ in range(500):
            env.reset()
            for action in [*actions, None, None]:
                env.last()
                env.step(action)
        return 500 * 40

    return run


def speaker_listener():
    env, pairs = simple_speaker_listener_v4.parallel_env(), rng.integers((3, 5), size=(2000, 2)).tolist()

    def run():
        env.reset(seed=0)
        for message, action in pairs:
            env.step({"speaker_0": message, "listener_0": action})
            if not env.agents:
                env.reset()
        return len(pairs)

    return run


def buffers(env, role):
    spaces = env.observation_space(role)
    return {key: np.empty((env.num_envs, *space.shape), space.dtype) for key, space in spaces.items()}


def batch(rows=ROWS, into_buffers=False, **settings):
    env = buildworld.make_batch("BuildWorld-v0", rows, **settings)
    shape, episodes = (env.horizon, rows), max(1, min(200, 800_000 // (env.horizon * rows)))
    messages, actions = rng.integers(18, size=shape), rng.integers(6, size=shape)
    out = {role: buffers(env, role) if into_buffers else None for role in env.possible_agents}

    def run():
        for _ in range(episodes):
            env.reset()
            for message, action in zip(messages, actions, strict=True):
                env.observe("architect", out["architect"])
                env.step(message)
                env.observe("builder", out["builder"])
                env.step(action)
        return episodes * env.horizon * rows

    return run


def cliff_walking(rows=ROWS):
    env = envpool.make_gymnasium("CliffWalking-v0", num_envs=rows, num_threads=1)
    actions = rng.integers(4, size=(max(10, 160_000 // rows), rows), dtype=np.int32)

    def run():
        env.reset()
        for action in actions:
            env.step(action)
        return actions.size

    return run


def rate(run):
    began = time.process_time()
    return run() / (time.process_time() - began)


def line(name, ours, peer_name, peer):
    """The two take turns, so that a busy moment slows both. The figures are medians, in processor time."""
    ours(), peer()
    rates = np.array([(rate(ours), rate(peer)) for _ in range(REPEATS)])
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (our_rate, peer_rate), ratios = np.median(rates, axis=0), rates[:, 0] / rates[:, 1]
    ratio = f"{np.median(ratios):.1f}× ({ratios.min():.1f} to {ratios.max():.1f})"
    return name, f"{our_rate:,.0f}", f"{peak / 2**20:.1f}", peer_name, f"{peer_rate:,.0f}", ratio


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    mpe, pool = ("mpe2 speaker-listener", speaker_listener()), ("EnvPool CliffWalking", cliff_walking())
    cases = [(f"make, {name}", parallel(**settings), *mpe) for name, settings in CASES.items()]
    cases.append(("make_aec, default", aec(), *mpe))
    cases.append((f"make_batch {ROWS}, default, into buffers", batch(into_buffers=True), *pool))
    cases += [(f"make_batch {ROWS}, {name}", batch(**settings), *pool) for name, settings in CASES.items()]
    cases += [
        (f"make_batch {rows}, default", batch(rows), pool[0], cliff_walking(rows)) for rows in (64, 10 * ROWS)
    ]
    lines = [line(*case) for case in cases if any(words in case[0] for words in sys.argv[1:] or [""])]
    print(
        buildworld.Table(["ours", "moves/s", "peak MiB", "peer", "steps/s", "ratio"], lines).formatted(
            "markdown"
        )
    )
