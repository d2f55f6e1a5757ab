"""Everything about an episode as one flat array, for centralised critics."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space

from ..arrays import Array
from ..problem import Problem
from ..world import ARCHITECT, BUILDER
from .base import Game


def _parts(problem: Problem) -> dict[str, Space[Any]]:
    """The spaces of the game's values that the array starts with, in order."""
    world = problem.world
    if problem.hides_goal:
        return {"states": world.state_space}
    if problem.solo:
        return {"scene": world.scene_space, "goal": world.goal_space}
    architect, builder = problem.observation_space(ARCHITECT), problem.observation_space(BUILDER)
    parts = {"view": architect["scene"], "goal": architect["goal"]}
    if not problem.has_channel:
        return parts | {name: part for name, part in builder.items() if name != "turn"}
    own_scene = {} if world.architect_scene_space is None else {"scene": builder["scene"]}
    exchange = {name: architect[name] for name in ("builder_action", "countdown") if name in architect.spaces}
    return parts | own_scene | {"message": builder["message"]} | exchange


def _bounds(part: Any) -> Box:
    if isinstance(part, MultiDiscrete):
        return Box(0, part.nvec - 1, dtype=np.int64)
    return part if isinstance(part, Box) else Box(0, 1, (int(part.n),))


class GlobalState:
    """Scenes, goal, signal, last action, any countdown, turn, share of moves used, success.

    What is discrete is one-hot.
    """

    def __init__(self, problem: Problem) -> None:
        self._parts = _parts(problem)
        boxes = [*map(_bounds, self._parts.values()), Box(0, 1, (3,))]
        low = np.concatenate([box.low.ravel() for box in boxes], dtype=np.float32)
        high = np.concatenate([box.high.ravel() for box in boxes], dtype=np.float32)
        self.space = Box(low, high)

    def of(self, game: Game) -> Array:
        game.require_reset("state")
        rows = game.rows or 1
        state, at = np.zeros((rows, *self.space.shape), np.float32), 0
        for name, part in self._parts.items():
            value = getattr(game, name)
            if isinstance(part, Discrete):
                state[np.arange(rows), at + value] = 1
                at += int(part.n)
            else:
                flat = value.reshape(rows, -1)
                state[:, at : at + flat.shape[1]] = flat
                at += flat.shape[1]
        state[:, at] = game.turn == BUILDER
        state[:, at + 1] = game.elapsed / game.problem.horizon
        state[:, at + 2] = game.success
        return state[0] if game.rows is None else state
