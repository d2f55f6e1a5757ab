"""Which moves would be good, under each of some supposed goals."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from buildworld import Array, Model, kernel
from buildworld.conventions import is_good
from buildworld.extend import Dynamics, copy_into


class Prospects(NamedTuple):
    moves_to_go: Array
    """[G]"""
    good: Array
    """[G, A]: the mask of `conventions.good_actions`, which takes twice as long."""

    def of(self, goals: Array) -> "Prospects":
        return Prospects(self.moves_to_go[goals], self.good[goals])

    def unmet(self) -> Array:
        """At an episode's start, a mask of the goals that it may have. Only a pinned start meets its goal."""
        return np.asarray((self.moves_to_go > 0) | (self.moves_to_go == 0).all())


@cache
def _compiled(dynamics: Dynamics) -> Callable[[Array, Array, Array, Array], None]:
    move, _, moves_to_go, key = dynamics

    @kernel(key)
    def judge(states: Array, scratch: Array, now: Array, good: Array) -> None:
        after = np.empty(good.shape[1], np.float32)
        for goal in range(len(states)):
            now[goal], fewest = moves_to_go(states[goal]), np.inf
            for action in range(len(after)):
                copy_into(scratch, states[goal])
                move(scratch, action)
                after[action] = moves_to_go(scratch)
                fewest = min(fewest, after[action])
            for action in range(len(after)):
                good[goal, action] = is_good(now[goal], after[action]) or after[action] == fewest

    return judge


def look_ahead(model: Model, scene: Array, goals: Array, actions: int) -> Prospects:
    states = model.from_observation({"scene": scene[None].repeat(len(goals), axis=0), "goal": goals})
    prospects = Prospects(np.empty(len(goals), np.float32), np.empty((len(goals), actions), np.bool_))
    _compiled(model.dynamics)(states, states[0].copy(), *prospects)
    return prospects
