"""An Architect-Builder Problem: a world, and the channel between its two agents."""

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
CHANNEL_DEFAULTS = {"messages": 18, "horizon": None, "timing": "turns", "share_reward": False}


def check_role(role: Any) -> str:
    return one_of("agent", role, ROLES)


def _copy(space: Box) -> Box:
    """Each space has its own generator, so no two agents or environments may share one."""
    return Box(space.low, space.high, dtype=space.low.dtype.type)


class Problem:
    """An id with its settings checked. It never changes, and holds nothing about any episode."""

    def __init__(self, id: str, build: Callable[..., World], given: Mapping[str, Any]) -> None:
        self.id = id
        self._build = build
        own = {name: value.default for name, value in inspect.signature(build).parameters.items()}
        for name in given:
            if name not in own and name not in CHANNEL_DEFAULTS:
                raise SettingError(unknown("setting", name, [*own, *CHANNEL_DEFAULTS]))
        self.given = dict(given)
        """The settings as they were passed, which may hold live objects."""
        self.world = build(**{name: value for name, value in given.items() if name in own})

        channel = CHANNEL_DEFAULTS | self.given
        horizon = self.world.horizon if channel["horizon"] is None else channel["horizon"]
        self.messages = whole_number("messages", channel["messages"], 1, MAX_MESSAGES)
        self.horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)
        self.timing = one_of("timing", channel["timing"], ("turns", "simultaneous"))
        self.share_reward = flag("share_reward", channel["share_reward"])
        settings = own | self.given | dict(self.world.settings)
        self._settings = json.dumps(settings | {name: getattr(self, name) for name in CHANNEL_DEFAULTS})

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
        """The world's public model. It is for architects: a builder is never given it."""
        return model_of(self.world)

    def changed(self, **settings: Any) -> "Problem":
        return Problem(self.id, self._build, self.given | settings)

    def action_space(self, role: str) -> Discrete | Box:
        if check_role(role) == ARCHITECT:
            return Discrete(self.messages)
        space = self.world.action_space
        return Discrete(space.n) if isinstance(space, Discrete) else _copy(space)

    def observation_space(self, role: str) -> Dict:
        world = self.world
        if check_role(role) == BUILDER:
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
