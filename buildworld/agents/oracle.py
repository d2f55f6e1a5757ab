"""The `oracle` pair, which shares a fixed code and knows how to reach every goal."""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache

import numpy as np
from gymnasium.spaces import Discrete

from ..core.arrays import Array, Observation
from ..core.errors import AgentError, UnfitError
from ..core.games.base import Game
from ..core.jit.compiler import copy_into, kernel
from ..core.model import Dynamics
from ..core.problem import Problem
from ..core.world import ARCHITECT, Telling
from .protocol import BatchAgent

DIGITS = 2
SCORED_GAME: ContextVar[Game | None] = ContextVar("SCORED_GAME", default=None)
"""The game that `rollouts` is playing. A `StateReadingOracle` reads it, even inside a user's agent."""


@cache
def _greedy(dynamics: Dynamics) -> Callable[[Array, int], Array]:
    move, _, moves_to_go, key = dynamics

    @kernel(key)
    def best_actions(states: Array, actions: int) -> Array:
        """The first of the actions that leave the fewest moves to go."""
        best, following = np.empty(len(states), np.int64), np.empty(states.shape[1:], states.dtype)
        for row in range(len(states)):
            best[row], fewest = 0, np.float32(np.inf)
            for action in range(actions):
                copy_into(following, states[row])
                move(following, action)
                moves = np.float32(moves_to_go(following))
                if moves < fewest:
                    best[row], fewest = action, moves
        return best

    return best_actions


class PlanningOracle(BatchAgent):
    """Knows the world's best action for a state. Alone, it is the oracle of a single-agent environment."""

    def __init__(self, problem: Problem, name: str = "the oracle") -> None:
        self._problem, world = problem, problem.world
        if world.no_oracle:
            raise UnfitError(f"{name} cannot plan: {world.no_oracle}")
        if world.controller is None and not isinstance(world.action_space, Discrete):
            raise UnfitError(f"{name} needs a builder with discrete actions, or a world with a controller")

    def _best_actions(self, states: Array) -> Array:
        controller = self._problem.world.controller
        if controller is not None:
            return controller(states)
        return _greedy(self._problem.model.dynamics)(states, self._problem.no_action())

    def act_batch(self, observations: Observation) -> Array:
        return self._best_actions(self._problem.model.from_observation(observations))


class StateReadingOracle(PlanningOracle):
    """The oracle where no observation holds the goal. It reads the state of what it watches."""

    _states: Callable[[], Array] | None = None

    def watch(self, states: Callable[[], Array]) -> None:
        self._states = states

    def act_batch(self, observations: Observation) -> Array:
        game = SCORED_GAME.get()
        if game is not None and game.problem.hides_goal:
            states = game.states
        elif self._states is not None:
            states = self._states()
        else:
            raise AgentError("this oracle reads the state: give load_agent the environment that it plays in")
        return self._best_actions(states.reshape(-1, *self._problem.world.state_space.shape))


class InstructingArchitect(BatchAgent):
    """An architect that sends the world's own instruction for the goal."""

    def __init__(self, telling: Telling) -> None:
        self._tell = telling.tell

    def act_batch(self, observations: Observation) -> Array:
        return self._tell(observations["goal"])


class SignalReadingBuilder(PlanningOracle):
    """A builder that reads the goal from the signal, as the world says that it can be read."""

    def act_batch(self, observations: Observation) -> Array:
        signal = self._problem.world.signal
        assert signal is not None
        return super().act_batch({"scene": observations["scene"], "goal": signal.understand(observations)})


class ActionSendingArchitect(PlanningOracle):
    """An architect that sends the number of the best action."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._actions = problem.no_action()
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


class ActionFollowingBuilder(BatchAgent):
    """A builder that takes action `m` on message `m`, and action 0 on any other message or on none."""

    def __init__(self, problem: Problem) -> None:
        self._known = min(problem.no_action(), problem.messages)

    def act_batch(self, observations: Observation) -> Array:
        messages = observations["message"]
        return np.asarray(messages * (messages < self._known))


class _GoalIndexCode(PlanningOracle):
    """Continuous actions have no numbers, so the first two messages spell the goal's index instead."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem.world.goals is None or problem.world.architect_scene_space is not None:
            raise UnfitError("the oracle needs discrete actions, or a list of goals and one scene for both")
        self._goals = problem.world.goals
        if problem.messages**DIGITS < len(self._goals):
            raise UnfitError(
                f"the oracle's code needs {math.ceil(len(self._goals) ** (1 / DIGITS))} messages to spell "
                f"{len(self._goals)} goals, and messages={problem.messages}"
            )
        self.reset_batch([])

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._moves = 0

    def _this_move(self) -> int:
        self._moves += 1
        return (self._moves - 1) % self._problem.horizon


class GoalSpellingArchitect(_GoalIndexCode):
    """An architect that sends the digits of the goal's index, the lowest first."""

    def act_batch(self, observations: Observation) -> Array:
        index = (observations["goal"][:, None] == self._goals).all(axis=2).argmax(axis=1)
        return np.asarray(
            index // self._problem.messages ** (self._this_move() % DIGITS) % self._problem.messages
        )


class GoalDecodingBuilder(_GoalIndexCode):
    """A builder that keeps still until it has heard the index, and then builds that goal."""

    _index: Array | int = 0

    def act_batch(self, observations: Observation) -> Array:
        problem, messages = self._problem, observations["message"]
        digit = self._this_move() - (problem.timing == "simultaneous")
        if digit < DIGITS:
            self._index = messages if digit <= 0 else self._index + messages * problem.messages**digit
        if digit < DIGITS - 1:
            return np.stack([problem.no_action()] * len(messages))
        goals = self._goals[self._index % len(self._goals)]
        return super().act_batch({"scene": observations["scene"], "goal": goals})


def load_oracle(problem: Problem, role: str) -> BatchAgent:
    signal = problem.world.signal
    if problem.solo:
        return StateReadingOracle(problem) if problem.hides_goal else PlanningOracle(problem)
    if signal is not None and role == ARCHITECT:
        return InstructingArchitect(signal) if isinstance(signal, Telling) else PlanningOracle(problem)
    if signal is not None:
        return SignalReadingBuilder(problem)
    if isinstance(problem.world.action_space, Discrete):
        return ActionSendingArchitect(problem) if role == ARCHITECT else ActionFollowingBuilder(problem)
    return GoalSpellingArchitect(problem) if role == ARCHITECT else GoalDecodingBuilder(problem)
