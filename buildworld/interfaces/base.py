"""What every interface has, whatever its way of stepping."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.spaces import Box, Dict

from ..core.arrays import Array
from ..core.checks import one_of
from ..core.games import game_of
from ..core.games.base import Snapshot
from ..core.games.global_state import GlobalState
from ..core.problem import Problem
from ..core.spaces import ActionSpace

if TYPE_CHECKING:
    from ..display.window import Window

RENDER_FPS = 8
RENDER_MODES = ("human", "rgb_array", "ansi")


class Interface:
    """A game with its spaces, snapshots and pictures."""

    _kept: tuple[str, ...] = ()
    """The attributes that a snapshot holds beside the game."""

    def __init__(self, problem: Problem, rows: int | None, render_mode: str | None, threads: int = 1) -> None:
        modes = [mode for mode in RENDER_MODES if mode != "ansi" or problem.world.text]
        self.problem = problem
        self.metadata: dict[str, Any] = {"name": problem.id, "render_modes": modes, "render_fps": RENDER_FPS}
        self.render_mode = None if render_mode is None else one_of("render_mode", render_mode, modes)
        self.possible_agents = list(problem.roles)
        self.observation_spaces: dict[str, Any] = {
            role: problem.observation_space(role) for role in problem.roles
        }
        self.action_spaces: dict[str, Any] = {role: problem.action_space(role) for role in problem.roles}
        self._game = game_of(problem, rows, threads)
        self._window: Window | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, with the defaults filled in."""
        return self.problem.settings

    @property
    def horizon(self) -> int:
        return self.problem.horizon

    @property
    def turn(self) -> str | None:
        """Who acts next, or None with simultaneous timing."""
        return self._game.turn

    def observation_space(self, agent: str) -> Dict:
        space: Dict = self.observation_spaces[self.problem.check_role(agent)]
        return space

    def action_space(self, agent: str) -> ActionSpace:
        space: ActionSpace = self.action_spaces[self.problem.check_role(agent)]
        return space

    @cached_property
    def _global_state(self) -> GlobalState:
        return GlobalState(self.problem)

    @property
    def state_space(self) -> Box:
        return self._global_state.space

    def state(self) -> Array:
        """Everything, the goal included, as one flat float32 array."""
        return self._global_state.of(self._game)

    def world_state(self) -> Array:
        """A copy of the array that the world's rules work on."""
        self._game.require_reset("world_state")
        return self._game.states.copy()

    def get_state(self) -> Snapshot:
        return self._game.snapshot(type(self).__name__, {name: getattr(self, name) for name in self._kept})

    def set_state(self, snapshot: Snapshot) -> None:
        for name, value in self._game.restore(type(self).__name__, snapshot).items():
            setattr(self, name, value)

    def render(self) -> Any:
        """The picture that `render_mode` asks for. A batch shows its first sub-environment."""
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing without a render_mode, such as 'rgb_array'")
            return None
        world, moment = self.problem.world, self._game.moment()
        if self.render_mode == "ansi" and world.text:
            return world.text(moment)
        if self.render_mode == "rgb_array":
            return world.draw(moment)
        if self._window is None:
            from ..display.window import Window

            self._window = Window(self.problem.id)
        self._window.show(world.draw(moment), self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}
