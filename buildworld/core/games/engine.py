"""A world's kernels and its simulator, run over one row or many, on one thread or several."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from ..arrays import Array
from ..kernels import moving, starting
from ..world import World


class Drawn(NamedTuple):
    """New episodes, one a row."""

    states: Array
    own_states: Array
    """The architect's, where it demonstrates. Otherwise the same array as `states`."""
    scene: Array
    view: Array
    goal: Array
    holds: Array


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so each process has a pool of its own."""
    return ThreadPoolExecutor(threads - 1)


def _zeros(rows: int, space: Box) -> Array:
    return np.zeros((rows, *space.shape), space.dtype)


class Engine:
    """`move_one` and `move_all` work in place, and give the rewards and whether the goals hold."""

    def __init__(self, world: World, threads: int) -> None:
        self._world, self._simulator, self._threads = world, world.simulator, threads
        shape = world.state_space.shape
        self._kernels = moving(world.rules, shape[-1] * (len(shape) > 1))
        self._shows = world.start_both is not None
        self._start = starting(world.rules, world.start_both)
        self.move_one = self._kernels.move_one if world.simulator is None else self._simulate_one

    def _over_rows(self, work: Callable[..., None], arrays: tuple[Array, ...], *shared: Any) -> None:
        """Rows do not depend on each other, so any split of them gives the same results."""
        if self._threads == 1:
            work(*arrays, *shared)
            return
        edges = sorted({len(arrays[0]) * part // self._threads for part in range(self._threads + 1)})
        first, *others = ([array[low:high] for array in arrays] for low, high in pairwise(edges))
        futures = [_pool(os.getpid(), self._threads).submit(work, *part, *shared) for part in others]
        try:
            work(*first, *shared)
        finally:
            wait(futures)
        for future in futures:
            future.result()

    def draw(self, streams: Array, setup: Any) -> Drawn:
        """An episode for each of the streams, which move on."""
        world, count = self._world, len(streams)
        states = world.state_space.low[None].repeat(count, axis=0)
        scene, view = _zeros(count, world.scene_space), world.architect_scene_space
        drawn = Drawn(
            states,
            states.copy() if self._shows else states,
            scene,
            scene if view is None else _zeros(count, view),
            _zeros(count, world.goal_space),
            np.empty(count, np.bool_),
        )
        self._over_rows(self._start, (streams, *drawn), setup)
        if self._simulator is not None:
            for each in drawn[: 1 + self._shows]:
                self._over_rows(self._simulator.begin, (each,))
        return drawn

    def _simulate(self, states: Array, actions: Array, rows: Any = slice(None)) -> None:
        assert self._simulator is not None
        moved = states[rows].copy()
        self._over_rows(self._simulator.step, (moved, actions[rows]))
        states[rows] = moved

    def _simulate_one(self, state: Array, scene: Array, view: Array, action: Any) -> tuple[float, bool]:
        self._simulate(state[None], np.asarray(action)[None])
        return self._kernels.move_one(state, scene, view, action)

    def move_all(
        self, states: Array, scenes: Array, views: Array, actions: Array, holds: Array
    ) -> tuple[Array, Array]:
        """`holds` is from before the move."""
        if self._simulator is not None:
            self._simulate(states, actions)
        rewards, met = np.empty(len(states), np.float32), holds.copy()
        self._over_rows(self._kernels.move_all, (states, scenes, views, actions, rewards, met))
        return rewards, met

    def move_some(self, states: Array, scenes: Array, going: Array, actions: Array, holds: Array) -> Array:
        """As `move_all`, for the rows that are `going` in a world with no architect. It updates `holds`."""
        if self._simulator is not None:
            self._simulate(states, actions, going)
        rewards = np.zeros(len(states), np.float32)
        self._over_rows(self._kernels.move_some, (states, scenes, going, actions, rewards, holds))
        return rewards
