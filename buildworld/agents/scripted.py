"""The agents that every world gets from its rules alone: `random`, `oracle` and `blind`."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.arrays import Array, Observation
from ..core.compiler import kernel
from ..core.errors import UnfitError
from ..core.game import Game
from ..core.model import Model
from ..core.problem import Problem
from ..core.streams import derive_seed, uniforms
from ..core.world import ARCHITECT, BUILDER
from .protocol import BatchAgent, Shipped

MAX_GUESSES = 64


class RandomAgent(BatchAgent):
    def __init__(self, action_space: Discrete | Box) -> None:
        self._space = action_space

    def act_batch(self, observations: Observation) -> Array:
        space, streams = self._space, self.streams(len(observations["turn"]))
        if isinstance(space, Discrete):
            return (uniforms(streams) * int(space.n)).astype(np.int64)
        shares = np.stack([uniforms(streams) for _ in range(space.low.size)], axis=1)
        return np.asarray(
            space.low + shares.reshape(-1, *space.shape) * (space.high - space.low), space.dtype
        )


@cache
def _greedy(model: Model) -> Callable[[Array, int], Array]:
    step, moves_to_go = model.step, model.moves_to_go

    @kernel(model.key)
    def best_actions(states: Array, actions: int) -> Array:
        """The first of the actions that leave the fewest moves to go."""
        best, fewest = np.zeros(len(states), np.int64), np.full(len(states), np.inf)
        for action in range(actions):
            moves = moves_to_go(step(states, np.full(len(states), action))[0])
            for row in range(len(states)):
                if moves[row] < fewest[row]:
                    best[row], fewest[row] = action, moves[row]
        return best

    return best_actions


def _action_count(problem: Problem, name: str) -> int:
    space = problem.world.action_space
    if not isinstance(space, Discrete):
        raise UnfitError(f"{name} needs a builder with discrete actions")
    return int(space.n)


class _Planning(BatchAgent):
    def __init__(self, problem: Problem, name: str) -> None:
        self._problem = problem
        self._actions = _action_count(problem, name)
        if problem.world.no_oracle:
            raise UnfitError(f"{name} cannot plan: {problem.world.no_oracle}")

    def _best_actions(self, states: Array) -> Array:
        return _greedy(self._problem.model)(states, self._actions)


class OracleArchitect(_Planning):
    """Sends the number of the action that most lowers moves-to-go."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, "the oracle")
        if problem.messages < self._actions:
            raise UnfitError(
                f"the oracle's code needs a message for each of {self._actions} actions, "
                f"and messages={problem.messages}"
            )
        self._sent: Array | int = 0

    def act_batch(self, observations: Observation) -> Array:
        model = self._problem.model
        states = model.from_observation(observations)
        if self._problem.timing == "simultaneous":
            # This message arrives a move late, when the builder has acted on the one before.
            is_first = observations["builder_action"] == self._actions
            states = model.step(states, np.where(is_first, 0, self._sent))[0]
        self._sent = self._best_actions(states)
        return self._sent.copy()


class OracleBuilder(BatchAgent):
    """Takes action `m` on message `m`, and action 0 on any other message or on none."""

    def __init__(self, problem: Problem) -> None:
        self._known = min(_action_count(problem, "the oracle"), problem.messages)

    def act_batch(self, observations: Observation) -> Array:
        messages = observations["message"]
        return np.asarray(messages * (messages < self._known))


class BlindBuilder(_Planning):
    """Ignores the messages and builds, nearest first, each goal that the settings might draw.

    It shows how far a builder gets by knowing the distribution of goals, and never this episode's.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, "the blind builder")
        if problem.world.architect_scene_space is not None:
            raise UnfitError("the blind builder cannot plan where it sees less than the architect")
        sample = Game(problem, 8 * MAX_GUESSES)
        sample.reset(derive_seed(0, "guesses"))
        self._guesses = np.stack(list({goal.tobytes(): goal for goal in sample.goal}.values())[:MAX_GUESSES])
        self._tried = np.empty((0, len(self._guesses)), np.bool_)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._tried = np.zeros((len(seeds), len(self._guesses)), np.bool_)
        self._guess = np.full(len(seeds), -1)

    def act_batch(self, observations: Observation) -> Array:
        model, scenes = self._problem.model, observations["scene"]
        if len(self._tried) != len(scenes):
            self.reset_batch(range(len(scenes)))
        states = model.from_observation({"scene": scenes, "goal": self._guesses[self._guess]})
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
    "oracle": Shipped(
        lambda problem, role: (OracleArchitect if role == ARCHITECT else OracleBuilder)(problem),
        "shares a fixed code, message m for action m, and follows moves-to-go",
    ),
    "blind": Shipped(
        lambda problem, role: BlindBuilder(problem),
        "ignores the messages and tries goal after goal",
        roles=(BUILDER,),
        partner=False,
    ),
}
