"""The `oracle` pair, which shares a fixed code and knows how to reach every goal."""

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
from .rulebook import Rulebook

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


def _actions_fit(problem: Problem) -> bool:
    """Whether there is a message for every sequence of actions that lasts until the next message."""
    space = problem.world.action_space
    return isinstance(space, Discrete) and int(space.n) ** problem.message_every <= problem.messages


class ActionSendingArchitect(PlanningOracle):
    """An architect that sends the best actions until its next message as one number, the first lowest."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._actions, every = problem.no_action(), problem.message_every
        if not _actions_fit(problem):
            what = (
                f"{self._actions} actions" if every == 1 else f"{self._actions}^{every} sequences of actions"
            )
            raise UnfitError(
                f"the oracle's code needs a message for each of {what}, and messages={problem.messages}"
            )
        self._last: Array | int = 0

    def act_batch(self, observations: Observation) -> Array:
        if np.min(observations.get("countdown", 0)):
            return np.zeros(len(observations["scene"]), np.int64)
        model = self._problem.model
        states = model.from_observation(observations)
        if self._problem.timing == "simultaneous":
            # This message arrives a move late, when the builder has finished with the one before.
            is_first = observations["builder_action"] == self._actions
            states = model.step(states, np.where(is_first, 0, self._last))[0]
        self._last = self._best_actions(states)
        messages = self._last.copy()
        for place in range(1, self._problem.message_every):
            states = model.step(states, self._last)[0]
            self._last = self._best_actions(states)
            messages += self._last * self._actions**place
        return messages


class ActionFollowingBuilder(BatchAgent):
    """A builder that takes action `m` on message `m`, and action 0 on any other message or on none."""

    def __init__(self, problem: Problem) -> None:
        self._known = min(problem.no_action(), problem.messages)

    def act_batch(self, observations: Observation) -> Array:
        messages = observations["message"]
        return np.asarray(messages * (messages < self._known))


class SequenceFollowingBuilder(BatchAgent):
    """A builder that takes the digits of a message as its next actions, and action 0 when they run out."""

    def __init__(self, problem: Problem) -> None:
        self._actions, self._left = problem.no_action(), np.empty(0, np.int64)
        self._known = min(self._actions**problem.message_every, problem.messages)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._left = np.zeros(len(seeds), np.int64)

    def act_batch(self, observations: Observation) -> Array:
        messages = observations["message"]
        if len(self._left) != len(messages):
            self.reset_batch(messages)
        self._left, actions = np.divmod(np.where(messages < self._known, messages, self._left), self._actions)
        return np.asarray(actions)


def _all_goals(problem: Problem) -> Array:
    if not Rulebook.fits(problem):
        raise UnfitError("the oracle needs discrete actions, or one scene for both roles")
    if problem.world.goals is not None:
        return problem.world.goals
    goals, counts = Rulebook(problem).goal_counts()
    if counts.min() == 1:  # by Good and Turing's estimate, the sample has then missed others
        raise UnfitError("the oracle would have to spell the goal, and there are too many goals to list")
    return goals


class _GoalIndexCode(PlanningOracle):
    """Where a message cannot name the actions, those that arrive spell the goal's index, again and again."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._goals, every = _all_goals(problem), problem.message_every
        # The builder waits for the last digit, and must have half of a usual episode left.
        most = 1 + max(problem.horizon, problem.world.horizon) // 2 // every
        fitting = (n for n in range(1, min(most, 64) + 1) if problem.messages**n >= len(self._goals))
        if (digits := next(fitting, None)) is None:
            raise UnfitError(
                f"the oracle cannot spell one of {len(self._goals)} goals in half an episode, with "
                f"messages={problem.messages} and message_every={every}"
            )
        self._digits = digits
        self.reset_batch([])

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        self._moves = 0

    def _this_move(self) -> int:
        self._moves += 1
        return (self._moves - 1) % self._problem.horizon

    def _place(self, move: int) -> int:
        """Of the digit that is sent in a move."""
        return move // self._problem.message_every % self._digits


class GoalSpellingArchitect(_GoalIndexCode):
    """An architect that sends the digits of the goal's index, the lowest first."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._indices = {goal.tobytes(): index for index, goal in enumerate(self._goals)}

    def act_batch(self, observations: Observation) -> Array:
        goals, base = np.asarray(observations["goal"], self._goals.dtype), self._problem.messages
        try:
            indices = np.array([self._indices[goal.tobytes()] for goal in goals])
        except KeyError:
            raise AgentError("the oracle can spell only the goals that these settings draw") from None
        return np.asarray(indices // base ** self._place(self._this_move()) % base)


class GoalDecodingBuilder(_GoalIndexCode):
    """A builder that keeps still until it has heard each digit, and then builds that goal.

    A digit is the message that it has heard most often in that place, which outvotes noise.
    """

    _votes = np.empty((0, 0, 0), np.int32)  # [rows, digits, messages]

    def act_batch(self, observations: Observation) -> Array:
        problem, messages, move = self._problem, observations["message"], self._this_move()
        if move == 0 or len(self._votes) != len(messages):
            self._votes = np.zeros((len(messages), self._digits, problem.messages), np.int32)
        hearing = np.flatnonzero(messages < problem.messages)
        self._votes[hearing, self._place(move - (problem.timing == "simultaneous")), messages[hearing]] += 1
        index = self._votes.argmax(axis=2) @ problem.messages ** np.arange(self._digits)
        goals = self._goals[index % len(self._goals)]
        actions = super().act_batch({"scene": observations["scene"], "goal": goals})
        is_discrete = isinstance(problem.world.action_space, Discrete)
        actions[self._votes.max(axis=2).min(axis=1) == 0] = 0 if is_discrete else problem.no_action()
        return actions


def load_oracle(problem: Problem, role: str) -> BatchAgent:
    signal = problem.world.signal
    if problem.solo:
        return StateReadingOracle(problem) if problem.hides_goal else PlanningOracle(problem)
    if signal is not None and role == ARCHITECT:
        return InstructingArchitect(signal) if isinstance(signal, Telling) else PlanningOracle(problem)
    if signal is not None:
        return SignalReadingBuilder(problem)
    is_narrow, is_discrete = problem.message_every > 1, isinstance(problem.world.action_space, Discrete)
    if not is_discrete or (is_narrow and not _actions_fit(problem) and Rulebook.fits(problem)):
        return GoalSpellingArchitect(problem) if role == ARCHITECT else GoalDecodingBuilder(problem)
    if role == ARCHITECT:
        return ActionSendingArchitect(problem)
    return SequenceFollowingBuilder(problem) if is_narrow else ActionFollowingBuilder(problem)
