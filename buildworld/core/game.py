"""Turn-taking and the message channel, for one episode or for many in lock-step."""

import copy
import math
import secrets
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from .actions import action_gate
from .arrays import Array, Observation
from .checks import sequence, whole_number
from .errors import ActionError, EpisodeError, SettingError, unknown
from .kernels import kernels_of
from .problem import Problem
from .streams import MAX_SEED, seeded_streams
from .world import ARCHITECT, BUILDER, Moment

MAX_BYTES = 2**33
# What changes as episodes go on, and so what a snapshot or a pickle must carry.
_CHANGING = (
    *("streams", "states", "scene", "view", "goal", "message", "builder_action"),
    *("holds", "success", "turn", "steps", "moves", "running", "began", "last_move"),
)


@dataclass(frozen=True)
class Snapshot:
    """What `get_state` returns. It can be restored any number of times, and pickled."""

    source: dict[str, Any]
    values: Any


class Game:
    """With `rows=None` the values here are plain ones, and otherwise they have a leading axis of rows.

    The same lines serve both. `+value` copies an array and costs nothing on a number.
    """

    states: Array
    scene: Array
    """The builder's. `view` is the architect's, and the same array where both see the same."""
    view: Array
    goal: Array
    message: Any
    builder_action: Any
    holds: Any
    success: Any

    def __init__(self, problem: Problem, rows: int | None = None) -> None:
        world = problem.world
        self.problem = problem
        self.rows = rows
        self._spaces = world.state_space, world.scene_space, world.goal_space, world.architect_scene_space
        if rows is not None:
            needed = rows * sum(space.low.nbytes for space in self._spaces if space is not None)
            if needed > MAX_BYTES:
                raise SettingError(
                    f"num_envs={rows} would hold {needed / 2**30:,.0f} GiB with these settings, "
                    f"and the limit is {MAX_BYTES // 2**30} GiB: use fewer rows"
                )
        kernels = kernels_of(world.rules)
        self._start = kernels.start
        self._move = kernels.move_one if rows is None else kernels.move_all
        self.check_message = action_gate(ARCHITECT, Discrete(problem.messages or 1), self.rows)
        self.check_action = action_gate(BUILDER, world.action_space, self.rows)
        self._setup = world.setup({})
        self._roles, self._solo = frozenset(problem.roles), world.solo
        if problem.solo and rows is not None:
            self._move = partial(self._move_unfinished, kernels.move_all)
        self._success_lasts = world.rules.success == "any"
        self._no, self._yes = self._each(0), self._each(1)
        self._no_reward = self._each(0.0, np.float32)
        self.max_steps = math.inf
        self.streams: Array | None = None
        self.turn = self.first_turn = None if problem.timing == "simultaneous" else problem.roles[0]
        self.steps = self.moves = 0
        self.began: Any = 0
        """The move at which each row's episode began: other than 0 only after `reset_rows`."""
        self.last_move = problem.horizon
        self.running = False

    def _each(self, value: Any, dtype: Any = None) -> Any:
        return value if self.rows is None else np.full((self.rows, *np.shape(value)), value, dtype)

    def reset(self, seed: Any = None, options: Mapping[str, Any] | None = None) -> None:
        """Draw new episodes. Nothing changes unless all of it works."""
        setup = self._setup if options is None else self._pinned(options)
        streams, count = self._streams(seed), self.rows or 1
        state, scene, goal, view = self._spaces
        states = state.low[None].repeat(count, axis=0)
        scenes, goals = _zeros(count, scene), _zeros(count, goal)
        views = scenes if view is None else _zeros(count, view)
        met = np.empty(count, np.bool_)
        self._start(streams, setup, states, scenes, views, goals, met)

        self.streams = streams
        if self.rows is None:
            self.states, self.scene, self.goal, self.holds = states[0], scenes[0], goals[0], bool(met[0])
            self.view = self.scene if view is None else views[0]
        else:
            self.states, self.scene, self.goal, self.holds, self.view = states, scenes, goals, met, views
        self.message = self._each(self.problem.messages)
        self.builder_action = self._each(self.problem.no_action())
        self.success = self._each(False)
        self.turn, self.last_move = self.first_turn, self.problem.horizon
        self.steps = self.moves = self.began = 0
        self.running = True

    def reset_rows(self, chosen: Array, seed: Any, options: Mapping[str, Any] | None) -> None:
        """Draw new episodes in some of the rows, as `reset` would have, and leave the others."""
        fresh = Game(self.problem, int(chosen.sum()))
        fresh.streams = self._streams(seed)[chosen]
        fresh.reset(None, options)
        for name in ("streams", "states", "scene", "goal", "holds", "success"):
            getattr(self, name)[chosen] = getattr(fresh, name)
        self.began = np.where(chosen, self.moves, self.began)
        self.last_move, self.running = self.moves + self.problem.horizon, True

    @property
    def elapsed(self) -> Any:
        """The moves that each row's episode has had."""
        return np.minimum(self.moves - self.began, self.problem.horizon)

    def _move_unfinished(self, move: Any, states: Array, scene: Array, view: Array, actions: Array) -> Any:
        if self.moves < self.problem.horizon:
            return move(states, scene, view, actions)
        going, rewards, holds = self.elapsed < self.problem.horizon, +self._no_reward, self.holds.copy()
        moved, seen = states[going], scene[going]
        rewards[going], holds[going] = move(moved, seen, seen, actions[going])
        states[going], scene[going] = moved, seen
        return rewards, holds

    def _pinned(self, options: Mapping[str, Any]) -> Any:
        if not isinstance(options, Mapping):
            raise SettingError(f"options must be a dictionary, not {options!r}")
        known = self.problem.world.options
        for name in options:
            if name not in known:
                warnings.warn(f"ignored: {unknown('reset option', name, known)}", stacklevel=4)
        return self.problem.world.setup({name: options[name] for name in known if name in options})

    def _streams(self, seed: Any) -> Array:
        if seed is None and self.streams is not None:
            return self.streams.copy()
        if self.rows is not None and np.ndim(seed) > 0:
            seeds = sequence("seed", seed, f"one number, or one for each of the {self.rows} rows", self.rows)
            return seeded_streams([whole_number("seed", each, 0, MAX_SEED) for each in seeds])
        first = secrets.randbits(62) if seed is None else whole_number("seed", seed, 0, MAX_SEED)
        return seeded_streams(np.arange(self.rows or 1, dtype=np.uint64) + np.uint64(first))

    def step(self, actions: Mapping[str, Any]) -> Any:
        """Take the actions of whoever has the turn, and return the task's reward."""
        turn = self.turn
        try:
            legal = self.running and actions.keys() <= self._roles
            if legal:
                message = self.message if turn == BUILDER else self.check_message(actions[ARCHITECT])
                action = None if turn == ARCHITECT else self.check_action(actions[BUILDER])
        except (AttributeError, KeyError):
            legal = False
        if not legal:
            raise self._refusal(actions)

        if action is None:
            reward = +self._no_reward
            self.turn = BUILDER
        else:
            reward, holds = self._move(self.states, self.scene, self.view, action)
            self.holds = holds
            self.success = self.success | holds if self._success_lasts else holds
            self.builder_action = action
            self.moves += 1
            self.turn = self.first_turn
        self.message = message
        self.steps += 1
        self.running = self.moves < self.last_move and self.steps < self.max_steps
        return reward

    def _refusal(self, actions: Any) -> Exception:
        self.require_reset("step")
        if not self.running:
            return EpisodeError("the episode is over: call reset() before the next step()")
        if not isinstance(actions, Mapping):
            return ActionError(f"actions must be a dictionary from agent to action, not {actions!r}")
        for name in actions:
            if name not in self._roles:
                return ActionError(unknown("agent", name, self.problem.roles))
        missing = self.turn or next(role for role in self.problem.roles if role not in actions)
        return ActionError(f"it is the {missing}'s turn, and there is no action for {missing!r}")

    def require_reset(self, call: str) -> None:
        if self.streams is None:
            raise EpisodeError(f"there is no episode yet: call reset() before {call}")

    def architect_observation(self) -> Observation:
        return {
            "scene": self.view.copy(),
            "goal": self.goal.copy(),
            "builder_action": +self.builder_action,
            "turn": +(self._no if self.turn == BUILDER else self._yes),
        }

    def builder_observation(self) -> Observation:
        if self._solo is not None:
            return self._solo.observation(self.scene, self.goal)
        return {
            "scene": self.scene.copy(),
            "message": +self.message,
            "turn": +(self._no if self.turn == ARCHITECT else self._yes),
        }

    def observe(self, role: str) -> Observation:
        self.require_reset("observe")
        is_architect = self.problem.check_role(role) == ARCHITECT
        return self.architect_observation() if is_architect else self.builder_observation()

    def moment(self, row: int = 0) -> Moment:
        self.require_reset("render")

        def of_row(value: Any) -> Any:
            return value if self.rows is None else value[row]

        message, action = int(of_row(self.message)), of_row(self.builder_action)
        move = int(np.broadcast_to(self.elapsed, self.rows or 1)[row])
        is_discrete = isinstance(self.problem.world.action_space, Discrete)
        return Moment(
            state=of_row(self.states).copy(),
            message=None if message == self.problem.messages else message,
            builder_action=None if move == 0 else int(action) if is_discrete else action.copy(),
            turn=self.turn,
            move=move,
            horizon=self.problem.horizon,
            holds=bool(of_row(self.holds)),
            success=bool(of_row(self.success)),
            over=not self.running or move == self.problem.horizon,
            success_lasts=self._success_lasts,
            solo=self.problem.solo,
        )

    def __getstate__(self) -> dict[str, Any]:
        kept = ("problem", "rows", "max_steps", *_CHANGING)
        return {name: getattr(self, name) for name in kept if hasattr(self, name)}

    def __setstate__(self, values: dict[str, Any]) -> None:
        Game.__init__(self, values["problem"], values["rows"])
        for name, value in values.items():
            setattr(self, name, value)

    def _source(self, interface: str) -> dict[str, Any]:
        return {"interface": interface, "id": self.problem.id, "num_envs": self.rows, **self.problem.settings}

    def snapshot(self, interface: str, extra: Any = None) -> Snapshot:
        """A copy of all that changes, with whatever `extra` the interface keeps of its own."""
        self.require_reset("get_state")
        values = {name: getattr(self, name) for name in _CHANGING}
        return Snapshot(self._source(interface), copy.deepcopy((values, extra)))

    def restore(self, interface: str, snapshot: Snapshot) -> Any:
        """Go back to a snapshot, and return its `extra`."""
        if not isinstance(snapshot, Snapshot):
            raise SettingError(f"set_state needs what get_state returned, not a {type(snapshot).__name__}")
        for name, ours in self._source(interface).items():
            if (theirs := snapshot.source.get(name)) != ours:
                raise SettingError(f"the snapshot was taken with {name}={theirs!r}, and here it is {ours!r}")
        values, extra = copy.deepcopy(snapshot.values)
        for name, value in values.items():
            setattr(self, name, value)
        return extra


def _zeros(rows: int, space: Box) -> Array:
    return np.zeros((rows, *space.shape), space.dtype)
