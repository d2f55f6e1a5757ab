"""Episodes under way: one, or many in lock-step. `symbols`, `teaching` and `solo` say who acts when."""

import copy
import math
import secrets
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..actions import action_gate
from ..arrays import Array, Observation, Take
from ..checks import check_memory, sequence, whole_number
from ..errors import ActionError, EpisodeError, SettingError, unknown
from ..problem import Problem
from ..rng import seeded_streams
from ..world import ARCHITECT, BUILDER, Moment
from .engine import Drawn, Engine

MAX_GIB = 8
MAX_THREADS = 1024
MAX_EPISODE_SEED = 2**64 - 1
"""Minari's collector draws its seeds from all 64 bits."""


@dataclass(frozen=True)
class Snapshot:
    """What `get_state` returns. It can be restored any number of times, and pickled."""

    source: dict[str, Any]
    values: Any


class Game(ABC):
    """Values have a leading axis of `rows`, a row for each sub-environment, or are plain with `rows=None`.

    The same lines serve both. `+value` copies an array and costs nothing on a number.
    """

    state_fields: tuple[str, ...] = (
        *("streams", "states", "scene", "view", "goal", "builder_action"),
        *("holds", "success", "turn", "steps", "moves", "running"),
    )
    """What changes as episodes go on, and so what a snapshot or a pickle must carry."""
    states: Array
    scene: Array
    """The builder's. `view` is the architect's, and the same array where both see the same."""
    view: Array
    goal: Array
    builder_action: Any
    holds: Any
    success: Any

    def __init__(self, problem: Problem, rows: int | None = None, threads: int = 1) -> None:
        world = problem.world
        self.problem, self.rows = problem, rows
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        if rows is not None:
            check_memory(f"num_envs={rows}", rows * problem.row_bytes, "use fewer sub-environments", MAX_GIB)
        self._engine = Engine(world, self.threads)
        self._move = self._engine.move_one
        self.check = {role: action_gate(role, problem.action_space(role), rows) for role in problem.roles}
        """For each role, a function that gives back its action as a value of our own, or raises."""
        self._check_action = self.check[BUILDER]
        self._setup, self._horizon = world.setup({}), problem.horizon
        self._roles = frozenset(problem.roles)
        self._success_lasts = world.rules.success == "any"
        self._no, self._yes = self._each(0), self._each(1)
        self._no_reward = self._each(0.0, np.float32)
        self._at_start = self._each(problem.no_action()), self._each(False)
        self.max_steps = math.inf
        self.streams: Array | None = None
        self.turn = self.first_turn = None if problem.timing == "simultaneous" else problem.roles[0]
        self.steps = self.moves = 0
        self.running = False

    def _each(self, value: Any, dtype: Any = None) -> Any:
        return value if self.rows is None else np.full((self.rows, *np.shape(value)), value, dtype)

    def reset(self, seed: Any = None, options: Mapping[str, Any] | None = None) -> None:
        """Draw new episodes. Nothing changes unless all of it works."""
        setup = self._setup if options is None else self._pinned(options)
        streams = self._streams(seed)
        drawn = self._engine.draw(streams, setup)

        self.streams = streams
        states, _, scene, view, goal, holds = drawn
        if self.rows is None:
            self.states, self.scene, self.goal, self.holds = states[0], scene[0], goal[0], bool(holds[0])
            self.view = self.scene if view is scene else view[0]
        else:
            self.states, self.scene, self.goal, self.holds, self.view = states, scene, goal, holds, view
        self.builder_action, self.success = self._at_start  # both are only ever replaced, never changed
        self.turn = self.first_turn
        self.steps = self.moves = 0
        self.running = True
        self._begin(drawn)

    def reset_masked(self, rows: Any, seed: Any, options: Mapping[str, Any] | None) -> None:
        """As `reset`, for the rows of a mask alone. None stands for all."""
        if rows is not None:
            rows = np.asarray(rows)
            if rows.dtype != np.bool_ or rows.shape != (self.rows,):
                raise SettingError(
                    f"the reset mask must be {self.rows} booleans, not {rows.dtype} of shape {rows.shape}"
                )
        if rows is None or rows.all():
            self.reset(seed, options)
        else:
            self.reset_subset(rows, seed, options)

    def reset_subset(self, chosen: Array, seed: Any, options: Mapping[str, Any] | None) -> None:
        """Draw new episodes in some of the rows, as `reset` would have, and leave the others."""
        raise SettingError(f"the sub-environments of {self.problem.id} end together: reset them all at once")

    @abstractmethod
    def _begin(self, drawn: Drawn) -> None: ...

    @abstractmethod
    def step(self, actions: Mapping[str, Any]) -> Any:
        """Take the actions of whoever has the turn, and return the task's reward."""

    @abstractmethod
    def builder_observation(self, take: Take = np.ndarray.copy) -> Observation: ...

    def architect_observation(self, take: Take = np.ndarray.copy) -> Observation:
        return {
            "scene": take(self.view),
            "goal": take(self.goal),
            "turn": +(self._no if self.turn == BUILDER else self._yes),
        }

    def observe(self, role: str, take: Take = np.ndarray.copy) -> Observation:
        if self.streams is None or type(role) is not str or role not in self._roles:
            self.require_reset("observe")
            role = self.problem.check_role(role)
        return self.architect_observation(take) if role == ARCHITECT else self.builder_observation(take)

    def info(self) -> dict[str, Any]:
        """The world's own entries of the info."""
        return {}

    def _build(self, action: Any) -> Any:
        """The builder's move."""
        reward: Any
        holds: Any
        if self.rows is None:
            reward, holds = self._move(self.states, self.scene, self.view, action)
        else:
            reward, holds = self._engine.move_all(self.states, self.scene, self.view, action, self.holds)
        self.holds = holds
        self.success = self.success | holds if self._success_lasts else holds
        self.builder_action = action
        self.moves += 1
        return reward

    def _action_in_turn(self, actions: Any) -> Any:
        """Checked, where one role has the turn."""
        try:
            if self.running and actions.keys() <= self._roles:
                return self.check[self.turn](actions[self.turn])  # type: ignore[index]
        except (AttributeError, KeyError):
            pass
        raise self._refusal(actions)

    @property
    def elapsed(self) -> Any:
        """The moves that each row's episode has had."""
        return self.moves

    @property
    def terminated(self) -> Any:
        """Never with two agents, as an early end would tell the builder about the goal."""
        return self._at_start[1]

    @property
    def truncated(self) -> Any:
        return self._each(self.moves == self._horizon)

    @property
    def some_ended(self) -> bool:
        return not self.running

    @property
    def mid_move(self) -> bool:
        """Whether a message waits for the builder's action."""
        return False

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
        is_whole_array = isinstance(seed, np.ndarray) and seed.dtype.kind in "iu"
        if is_whole_array and seed.shape == (self.rows,) and seed.min() >= 0:  # no need to check one by one
            return seeded_streams(seed)
        if self.rows is not None and np.ndim(seed) > 0:
            seeds = sequence(
                "seed", seed, f"one number, or one for each of the {self.rows} sub-environments", self.rows
            )
            streams = seeded_streams(
                [0 if each is None else whole_number("seed", each, 0, MAX_EPISODE_SEED) for each in seeds]
            )
            if None in seeds:
                unseeded = [each is None for each in seeds]
                streams[unseeded] = Game._streams(self, None)[unseeded]
            return streams
        highest = MAX_EPISODE_SEED + 1 - (self.rows or 1)
        first = secrets.randbits(62) if seed is None else whole_number("seed", seed, 0, highest)
        return seeded_streams(np.arange(self.rows or 1, dtype=np.uint64) + np.uint64(first))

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

    def moment(self, row: int = 0) -> Moment:
        self.require_reset("render")
        action, move = self._of_row(self.builder_action, row), int(self._of_row(self.elapsed, row))
        is_discrete = isinstance(self.problem.world.action_space, Discrete)
        return Moment(
            state=self._of_row(self.states, row).copy(),
            message=None,
            builder_action=None if move == 0 else int(action) if is_discrete else action.copy(),
            turn=self.turn,
            move=move,
            horizon=self._horizon,
            holds=bool(self._of_row(self.holds, row)),
            success=bool(self._of_row(self.success, row)),
            over=not self.running or bool(self._of_row(self.terminated | self.truncated, row)),
            success_lasts=self._success_lasts,
            solo=self.problem.solo,
        )

    def _of_row(self, value: Any, row: int) -> Any:
        return value if self.rows is None or np.ndim(value) == 0 else value[row]

    def __getstate__(self) -> dict[str, Any]:
        kept = ("problem", "rows", "threads", "max_steps", *self.state_fields)
        return {name: getattr(self, name) for name in kept if hasattr(self, name)}

    def __setstate__(self, values: dict[str, Any]) -> None:
        type(self).__init__(self, values["problem"], values["rows"], values["threads"])
        for name, value in values.items():
            setattr(self, name, value)

    def _source(self, interface: str) -> dict[str, Any]:
        return {"interface": interface, "id": self.problem.id, "num_envs": self.rows, **self.problem.settings}

    def snapshot(self, interface: str, extra: Any = None) -> Snapshot:
        """A copy of all that changes, with whatever `extra` the interface keeps of its own."""
        self.require_reset("get_state")
        values = {name: getattr(self, name) for name in self.state_fields}
        return Snapshot(self._source(interface), copy.deepcopy((values, extra)))

    def restore(self, interface: str, snapshot: Snapshot) -> Any:
        """Go back to a snapshot that was taken of the same environment, and return its `extra`."""
        if not isinstance(snapshot, Snapshot):
            raise SettingError(f"set_state needs what get_state returned, not a {type(snapshot).__name__}")
        for name, ours in self._source(interface).items():
            if (theirs := snapshot.source.get(name)) != ours:
                raise SettingError(f"the snapshot was taken with {name}={theirs!r}, and here it is {ours!r}")
        values, extra = copy.deepcopy(snapshot.values)
        for name, value in values.items():
            setattr(self, name, value)
        return extra
