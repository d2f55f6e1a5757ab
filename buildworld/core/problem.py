"""A world with its agents: an architect and a builder with a channel between them, or a builder alone."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from .checks import flag, one_of, whole_number
from .errors import SettingError, unknown
from .model import Model, model_of
from .world import ARCHITECT, BUILDER, ROLES, World

MAX_MESSAGES = 4096
MAX_HORIZON = 10_000_000
TIMINGS: dict[str, tuple[tuple[str, ...], ...]] = {
    "turns": ((ARCHITECT,), (BUILDER,)),
    "simultaneous": (ROLES,),
}
CHANNEL_DEFAULTS = {"messages": 18, "horizon": None, "timing": "turns", "share_reward": False}


def _copy(space: Box) -> Box:
    """Each space has its own generator, so no two agents or environments may share one."""
    return Box(space.low, space.high, dtype=space.low.dtype.type)


class Problem:
    """An id with its settings checked. It never changes, and holds nothing about any episode."""

    def __init__(self, id: str, build: Callable[..., World], given: Mapping[str, Any]) -> None:
        self.id = id
        self._build = build
        own = {name: value.default for name, value in inspect.signature(build).parameters.items()}
        self.given = dict(given)
        """The settings as they were passed, which may hold live objects."""
        self.world = build(**{name: value for name, value in given.items() if name in own})
        self.solo = self.world.solo is not None
        shared = ["horizon"] if self.solo else list(CHANNEL_DEFAULTS)
        for name in given:
            if name not in own and name not in shared:
                raise SettingError(unknown("setting", name, [*own, *shared]))

        channel = CHANNEL_DEFAULTS | self.given
        horizon = self.world.horizon if channel["horizon"] is None else channel["horizon"]
        self.messages = 0 if self.solo else whole_number("messages", channel["messages"], 1, MAX_MESSAGES)
        self.horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)
        self.timing = one_of("timing", channel["timing"], TIMINGS)
        self.share_reward = self.solo or flag("share_reward", channel["share_reward"])
        self.roles: tuple[str, ...] = (BUILDER,) if self.solo else ROLES
        self.steps_of_move = ((BUILDER,),) if self.solo else TIMINGS[self.timing]
        """Who acts in each step of a move."""
        settings = own | self.given | dict(self.world.settings)
        self._settings = json.dumps(settings | {name: getattr(self, name) for name in shared})

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.id, self._build, self.given)

    def __deepcopy__(self, memo: Any) -> "Problem":
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting with its default filled in, as plain JSON values."""
        return dict(json.loads(self._settings))

    @cached_property
    def model(self) -> Model:
        """The world's public model. It is for whoever knows the goal: a guided builder is never given it."""
        return model_of(self.world)

    def code(self) -> list[Any]:
        """What the stored settings do not show: the world's function, and the tasks of the user's own."""
        values = (
            each
            for value in self.given.values()
            for each in (value if isinstance(value, list | tuple) else [value])
        )
        plain = (str, int, float, list, tuple, range, np.ndarray, np.generic, type(None))
        return [self._build, *(each for each in values if not isinstance(each, plain))]

    def changed(self, **settings: Any) -> "Problem":
        return Problem(self.id, self._build, self.given | settings)

    def check_role(self, role: Any) -> str:
        if self.solo and isinstance(role, str) and role == ARCHITECT:
            raise SettingError(f"{self.id} has no architect: its one agent is the builder")
        return one_of("agent", role, self.roles)

    def actions(self, message: Any, action: Any) -> dict[str, Any]:
        """What to give each step of a move."""
        return {BUILDER: action} if self.solo else {ARCHITECT: message, BUILDER: action}

    def action_space(self, role: str) -> Discrete | Box:
        if self.check_role(role) == ARCHITECT:
            return Discrete(self.messages)
        space = self.world.action_space
        return Discrete(space.n) if isinstance(space, Discrete) else _copy(space)

    def observation_space(self, role: str) -> Dict:
        world, role = self.world, self.check_role(role)
        if world.solo is not None:
            scene, goal = world.scene_space, world.goal_space
            low, high = (
                world.solo.observation(scene.low, goal.low),
                world.solo.observation(scene.high, goal.high),
            )
            return Dict({key: Box(low[key], high[key], dtype=low[key].dtype.type) for key in low})
        if role == BUILDER:
            return Dict(scene=_copy(world.scene_space), message=Discrete(self.messages + 1), turn=Discrete(2))
        action = self.action_space(BUILDER)
        return Dict(
            scene=_copy(world.architect_scene_space or world.scene_space),
            goal=_copy(world.goal_space),
            builder_action=Discrete(action.n + 1) if isinstance(action, Discrete) else action,
            turn=Discrete(2),
        )

    def no_action(self) -> Any:
        """The value of `builder_action` before the builder's first."""
        space = self.world.action_space
        if isinstance(space, Discrete):
            return int(space.n)
        return np.clip(np.zeros_like(space.low), space.low, space.high)
