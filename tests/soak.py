"""Random play with bad actions mixed in: `python tests/soak.py ID STEPS`, best with NUMBA_BOUNDSCHECK=1."""

import sys

import numpy as np
import psutil
from gymnasium.spaces import Box, Discrete

import buildworld

ROWS, SHARE_THROUGH_MAKE, ALLOWED_GROWTH = 500, 0.01, 2**23
TABLES = [{"control": "continuous"}, {"control": "skills", "match": "exact"}]
MAZES = [{"view": "cells", "size": 7}, {"view": "rays", "loops": 0}, {"size": (9, 5), "resolution": (12, 9)}]
SETTINGS = {
    "BuildWorld-v0": [
        {"task": ["grasp", "place", "hline", "vline"], "noise": 0.1},
        {"task": "shape", "view": "tiles"},
        {"task": "hline", "size": (3, 2), "blocks": 3},
    ],
    "GuidedMaze-v0": MAZES,
    "Maze-v0": [
        each | {"phase": phase, "apples": True}
        for each, phase in zip(MAZES, ("blocked", "free", "goal"), strict=True)
    ],
}


def actions_for(space, rng):
    if isinstance(space, Box):  # past the bounds too, as those are clipped
        return rng.uniform(-1.3, 1.3, (ROWS, *space.shape))
    return rng.integers(space.n if isinstance(space, Discrete) else space.nvec, size=(ROWS, *space.shape))


def spoiled(actions, rng):
    one_bad = actions.astype(float if actions.dtype.kind == "f" else int)
    one_bad.flat[rng.integers(one_bad.size)] = rng.choice(
        [np.nan, np.inf] if actions.dtype.kind == "f" else [-1, 2**40, -(2**63)]
    )
    return [one_bad, actions[1:], actions[..., None], None, "left"][rng.integers(5)]


def require_inside(space, observation):
    for key, part in space.items():
        if isinstance(part, Box):
            low, high = part.low, part.high
        else:
            low, high = 0, (part.n if isinstance(part, Discrete) else part.nvec) - 1
        assert np.all((low <= observation[key]) & (observation[key] <= high)), f"{key} is outside its space"


def require_refused(env, action):
    before = env.world_state()
    try:
        env.step(action)
    except buildworld.ActionError:
        assert np.array_equal(before, env.world_state())
    else:
        raise AssertionError(f"{action} was accepted")


def batch_steps(id, settings, rng):
    batch = buildworld.make_batch(id, ROWS, **settings)
    batch.reset(seed=0)
    while True:
        role = batch.turn
        actions = actions_for(batch.action_space(role), rng)
        if rng.random() < 0.05:
            require_refused(batch, spoiled(actions, rng))
        assert np.isfinite(batch.step(actions)[role]).all()
        require_inside(batch.observation_space(batch.turn), batch.observe(batch.turn))
        if batch.done.any():
            batch.reset(rows=batch.done if batch.problem.solo else None)
        yield ROWS * (role == "builder")


def single_steps(id, settings, rng):
    seat = {"role": "builder", "partner": "random", "share_reward": True}
    env = buildworld.make_single(id, **settings, **({} if buildworld.make(id).problem.solo else seat))
    env.reset(seed=0)
    while True:
        for action in actions_for(env.action_space, rng):
            if rng.random() < 0.05:
                require_refused(
                    env, [-1, np.nan, None, action * np.inf if action.all() else "0"][rng.integers(4)]
                )
            observation, _, terminated, truncated, _ = env.step(action)
            require_inside(env.observation_space, observation)
            if terminated or truncated:
                env.reset()
            yield 1


def soak(id, steps, settings):
    """Returns the bytes by which the process grew after the first fifth."""
    rng, sizes = np.random.default_rng(0), []
    ways = [
        (batch_steps(id, settings, rng), steps),
        (single_steps(id, settings, rng), steps * SHARE_THROUGH_MAKE),
    ]
    for _ in range(5):
        for playing, count in ways:
            done = 0
            while done < count / 5:
                done += next(playing)
        sizes.append(psutil.Process().memory_info().rss)
    return sizes[-1] - sizes[0]


if __name__ == "__main__":
    id, steps, *named = sys.argv[1:]
    variants = [each | dict(word.split("=") for word in named) for each in SETTINGS.get(id, TABLES)]
    for settings in variants:
        growth = soak(id, int(steps) / len(variants), settings)
        print(f"{id} {settings}: grew by {growth / 2**20:.1f} MiB")
        assert growth < ALLOWED_GROWTH
