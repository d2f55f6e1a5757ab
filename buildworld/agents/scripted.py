"""The agents that every world gets from its rules alone: `random`, `oracle` and `blind`."""

import math
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from ..core.arrays import Array, Observation
from ..core.errors import UnfitError
from ..core.games import game_of
from ..core.problem import Problem
from ..core.rng import derive_seed, uniforms
from ..core.spaces import ActionSpace
from ..core.world import BUILDER
from .oracle import PlanningOracle, load_oracle
from .protocol import BatchAgent, Shipped, row_count
from .rulebook import Rulebook

MAX_GUESSES = 64


class RandomAgent(BatchAgent):
    def __init__(self, action_space: ActionSpace) -> None:
        self._space = action_space

    def act_batch(self, observations: Observation) -> Array:
        space, streams = self._space, self.streams(row_count(observations))
        if isinstance(space, Discrete):
            return (uniforms(streams) * int(space.n)).astype(np.int64)
        shares = np.stack([uniforms(streams) for _ in range(math.prod(space.shape))], axis=1)
        if isinstance(space, MultiDiscrete):
            return np.asarray(shares * space.nvec).astype(np.int64)
        return np.asarray(
            space.low + shares.reshape(-1, *space.shape) * (space.high - space.low), space.dtype
        )


def _guesses(problem: Problem) -> Array:
    if problem.world.blind_goal is not None:
        return problem.world.blind_goal[None]
    sample = game_of(problem, 8 * MAX_GUESSES)
    sample.reset(derive_seed(0, "guesses"))
    return np.stack(list({goal.tobytes(): goal for goal in sample.goal}.values())[:MAX_GUESSES])


class BlindBuilder(PlanningOracle):
    """Ignores the messages and builds the world's best fixed goal, or else each goal in turn, nearest first.

    It shows how far a builder gets by knowing the distribution of goals, and never this episode's.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, "the blind builder")
        if not Rulebook.fits(problem):
            raise UnfitError("the blind builder cannot plan where it sees only a part of the world")
        self.rules = Rulebook(problem)
        self._guesses = _guesses(problem)
        self._tried = np.empty((0, len(self._guesses)), np.bool_)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._tried = np.zeros((len(seeds), len(self._guesses)), np.bool_)
        self._guess = np.full(len(seeds), -1)

    def act_batch(self, observations: Observation) -> Array:
        model, scenes = self.rules.model, self._problem.scene_and_goal(observations)["scene"]
        if len(self._tried) != len(scenes):
            self.reset_batch(range(len(scenes)))
        states = model.from_observation({"scene": scenes, "goal": self._guesses[self._guess]})
        if len(self._guesses) == 1:
            return self._best_actions(states)
        reached = (self._guess < 0) | (model.moves_to_go(states) == 0)
        for row in np.flatnonzero(reached & ~self._tried.all(axis=1)):
            scene = np.broadcast_to(scenes[row], (len(self._guesses), *scenes.shape[1:]))
            candidates = model.from_observation({"scene": scene, "goal": self._guesses})
            moves = model.moves_to_go(candidates)
            self._tried[row] |= moves == 0
            # With nothing left to try, it keeps what it has built.
            self._guess[row] = np.argmin(moves if self._tried[row].all() else moves + 1e9 * self._tried[row])
            states[row] = candidates[self._guess[row]]
        return self._best_actions(states)


SCRIPTED = {
    "random": Shipped(
        lambda problem, role: RandomAgent(problem.action_space(role)), "acts uniformly at random"
    ),
    "oracle": Shipped(load_oracle, "shares a fixed code, and knows how to reach every goal"),
    "blind": Shipped(
        lambda problem, role: BlindBuilder(problem),
        "ignores the messages and the goal, and builds what is likeliest to do",
        roles=(BUILDER,),
        partner=False,
        control=True,
    ),
}
