"""A world with its agents: an architect that guides or teaches a builder, or a builder alone."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Dict, Discrete

from .arrays import Array
from .checks import flag, one_of, share, whole_number
from .code import holds_code
from .errors import SettingError, UnknownSettingError, unknown
from .spaces import ActionSpace, architect_space, builder_space, own_copy
from .world import ARCHITECT, BUILDER, ROLES, Showing, World

if TYPE_CHECKING:
    from .model import Model

MAX_MESSAGES = 4096
MAX_MESSAGE_EVERY = 4096
MAX_HORIZON = 10_000_000
TIMINGS: dict[str, tuple[tuple[str, ...], ...]] = {
    "turns": ((ARCHITECT,), (BUILDER,)),
    "simultaneous": (ROLES,),
}
CLEAR_CHANNEL = {"noise": 0.0, "message_every": 1}
"""With these the builder hears all that is sent. A world may use either name for a setting of its own."""
CHANNEL_DEFAULTS = {"messages": 18, "horizon": None, "timing": "turns", "share_reward": False} | CLEAR_CHANNEL
SCORING_SETTINGS = ("horizon", "share_reward")
"""They change nothing that an agent observes or may do."""


class Problem:
    """An environment's id with its settings checked. It never changes, and holds nothing of any episode."""

    def __init__(self, id: str, build: Callable[..., World], given: Mapping[str, Any]) -> None:
        from .kernels import pinned  # it loads Numba

        self.id = id
        self._build = build
        own = {name: value.default for name, value in inspect.signature(build).parameters.items()}
        self.given = dict(given)
        """The settings as they were passed, which may hold live objects."""
        self.world = pinned(build(**{name: value for name, value in given.items() if name in own}))
        # A copy or a record must not depend on a file that may have changed or gone by then.
        self.given |= {name: self.world.settings[name] for name in self.world.file_settings if name in given}
        self.solo = self.world.solo is not None
        self.has_channel = not self.solo and self.world.signal is None
        """Whether an architect sends a symbol in each move."""
        shared = ["horizon"] if self.solo else list(SCORING_SETTINGS)
        if self.has_channel:
            shared = [name for name in CHANNEL_DEFAULTS if name not in CLEAR_CHANNEL or name not in own]
        for name in given:
            if name not in own and name not in shared:
                error = UnknownSettingError(unknown("setting", name, [*own, *shared]))
                error.name = name
                raise error

        channel = CHANNEL_DEFAULTS | {name: value for name, value in given.items() if name in shared}
        horizon = self.world.horizon if channel["horizon"] is None else channel["horizon"]
        self.messages = whole_number("messages", channel["messages"], 1, MAX_MESSAGES) * self.has_channel
        self.noise = share("noise", channel["noise"])
        self.message_every = whole_number("message_every", channel["message_every"], 1, MAX_MESSAGE_EVERY)
        """Only the messages of moves 0, k, 2k, ... arrive."""
        self.impairments = {
            name: clear for name, clear in CLEAR_CHANNEL.items() if getattr(self, name) != clear
        }
        """The settings by which the builder hears other than what is sent, with the values that undo that."""
        self._impairable = tuple(name for name in CLEAR_CHANNEL if name in shared)
        self.horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)
        self.timing = one_of("timing", channel["timing"], TIMINGS)
        self.share_reward = self.solo or flag("share_reward", channel["share_reward"])
        self.roles: tuple[str, ...] = (BUILDER,) if self.solo else ROLES
        self.steps_of_move = TIMINGS[self.timing] if self.has_channel else ((BUILDER,),)
        """Who acts in each step of a move."""
        signal = self.world.signal
        self.signal_steps = signal.moves if isinstance(signal, Showing) else int(signal is not None)
        """The architect's steps before the builder's first move, in a teaching environment."""
        settings = own | self.given | dict(self.world.settings)
        self.setting_names = frozenset([*settings, *shared])
        self._settings = json.dumps(settings | {name: getattr(self, name) for name in shared})

    def __reduce__(self) -> tuple[Any, ...]:
        from .kernels import values_read

        return Problem, (self.id, self._build, self.given), [values_read(self.world)]

    def __setstate__(self, state: list[dict[tuple[str, str], list[str]]]) -> None:
        """A pickle only names the rules, so they have been pinned again, and must have read the same."""
        from .kernels import values_read

        now = values_read(self.world)
        for (reader, name), values in state[0].items():
            if now.get((reader, name), values) != values:
                raise SettingError(
                    f"this {self.id} was made while {name}, which its rule {reader} reads, had another "
                    "value: give it that value again before unpickling, and in every worker"
                )

    def __deepcopy__(self, memo: Any) -> "Problem":
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting with its default filled in, as plain JSON values."""
        return dict(json.loads(self._settings))

    @cached_property
    def model(self) -> "Model":
        """The world's public model. It is for whoever knows the goal: a guided builder is never given it."""
        from .model import model_of  # it loads Numba

        simulator = self.world.simulator
        return model_of(self.world if simulator is None else simulator.planned_as)

    @property
    def transfer_settings(self) -> tuple[str, ...]:
        """Those of which a trained agent may meet other values: it observes and acts as before.

        The one exception is the architect's `countdown`, which a trainer's `load` must leave out or refuse.
        """
        return *self.world.goal_settings, *self.world.neutral_settings, *self._impairable

    @property
    def hides_goal(self) -> bool:
        """Whether no agent at all observes the goal."""
        return self.world.solo is not None and self.world.solo.goal_key is None

    def observes_goal(self, role: str) -> bool:
        """Whether the role is told the goal, and so may plan with the model."""
        return role == self.roles[0] and not self.hides_goal

    def is_guided(self, role: str) -> bool:
        """Whether the role may learn of the goal only from an architect: so not from a seed or a setting."""
        return role != self.roles[0]

    def is_rewarded(self, role: str) -> bool:
        """Whether the role gets the task's reward, and with it the news of its success."""
        return role == ARCHITECT or self.share_reward

    def require_channel(self, user: str) -> None:
        """Refuse an environment in which no symbols are sent. `user` needs them, such as "ABIG"."""
        if not self.has_channel:
            why = "has no architect" if self.solo else "has one that teaches before the builder moves"
            raise SettingError(f"{user} needs an architect that sends symbols, and {self.id} {why}")

    def scene_and_goal(self, observation: Mapping[str, Any]) -> Mapping[str, Any]:
        """Any role's observation under the keys `scene` and, if it has one, `goal`."""
        return observation if self.world.solo is None else self.world.solo.scene_and_goal(observation)

    @property
    def steps(self) -> int:
        """In an episode that runs to its horizon."""
        return self.signal_steps + self.horizon * len(self.steps_of_move)

    @cached_property
    def row_bytes(self) -> int:
        """What one episode holds while it is played."""
        world, shown = self.world, self.signal_steps * self.world.scene_space.low.nbytes
        spaces = world.state_space, world.scene_space, world.goal_space, world.architect_scene_space
        return shown + sum(space.low.nbytes for space in spaces if space is not None)

    @property
    def own_code(self) -> list[str]:
        """The user's own world, and the settings that hold their code, of which only the names are stored."""
        world = [] if self._build.__module__.startswith("buildworld.") else [self.id]
        return world + [name for name, value in self.given.items() if holds_code(value)]

    def changed(self, **settings: Any) -> "Problem":
        return Problem(self.id, self._build, self.given | settings)

    def check_role(self, role: Any) -> str:
        if self.solo and isinstance(role, str) and role == ARCHITECT:
            raise SettingError(f"{self.id} has no architect: its one agent is the builder")
        return one_of("agent", role, self.roles)

    def actions(self, message: Any, action: Any) -> dict[str, Any]:
        """What to give each step of a move."""
        return {BUILDER: action} if self.solo else {ARCHITECT: message, BUILDER: action}

    def action_space(self, role: str) -> ActionSpace:
        signal = self.world.signal
        if self.check_role(role) == BUILDER or isinstance(signal, Showing):
            return own_copy(self.world.action_space)
        return Discrete(self.messages) if signal is None else own_copy(signal.tokens)

    def observation_space(self, role: str) -> Dict:
        if self.check_role(role) == ARCHITECT:
            return architect_space(self.world, self.message_every)
        return builder_space(self.world, self.messages)

    def demonstration(self, observation: Mapping[str, Any]) -> tuple[Array, Array]:
        """The scenes [..., moves + 1, *scene] and actions [..., moves, *action] that a builder has seen."""
        if "demo_scenes" not in observation:
            raise SettingError(f"there is no demonstration in an observation of {', '.join(observation)}")
        scenes, actions = np.asarray(observation["demo_scenes"]), np.asarray(observation["demo_actions"])
        return (
            scenes.reshape(*scenes.shape[:-1], -1, *self.world.scene_space.shape),
            actions.reshape(*actions.shape[:-1], -1, *(self.world.action_space.shape or ())),
        )

    def no_action(self) -> Any:
        """The value of `builder_action` before the builder's first."""
        space = self.world.action_space
        if isinstance(space, Discrete):
            return int(space.n)
        return np.clip(np.zeros_like(space.low), space.low, space.high)
