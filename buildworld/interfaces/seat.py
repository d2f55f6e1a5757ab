"""One role of a game, with a fixed partner in any other: what every single-agent interface steps."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..core.arrays import Array, Observation
from ..core.code import user_traceback
from ..core.errors import ActionError, SettingError, UserCodeError
from ..core.problem import Problem
from ..core.snapshots import Snapshot
from ..core.world import ARCHITECT, BUILDER
from .base import Interface
from .partner import Partner


class Seat(Interface):
    """A step is an action of the role's, and the partner's until its next.

    As in `Game`, values have a leading axis unless `rows` is None.
    """

    def __init__(
        self,
        problem: Problem,
        rows: int | None,
        role: str | None,
        partner: Any,
        render_mode: str | None,
        threads: int = 1,
    ) -> None:
        if problem.solo and partner is not None:
            raise SettingError(f"{problem.id} has one agent, so it takes no partner")
        if not problem.solo and (role is None or partner is None):
            raise SettingError(
                f"{problem.id} has two agents: say which one you play and who plays the other, as in "
                "role='architect', partner='oracle'. To play both, use buildworld.make"
            )
        self.role = role = problem.check_role(BUILDER if role is None else role)
        if role == BUILDER and not problem.solo and "share_reward" not in problem.given:
            raise SettingError(
                "the builder's reward is always 0 unless it is shared: pass share_reward=True to train "
                "on the task's reward, or share_reward=False to go without"
            )
        super().__init__(problem, rows, render_mode, threads)
        self._other = BUILDER if role == ARCHITECT else ARCHITECT
        self._partner: Any = None if problem.solo else Partner(partner, problem, self._other, rows)
        self._sees_outcome = role == ARCHITECT or problem.share_reward

    def reset(self, seed: Any = None, options: Mapping[str, Any] | None = None, rows: Any = None) -> None:
        game = self._game
        game.reset_some(rows, seed, options)
        if seed is None:
            seeds = game.streams  # an episode that follows another has no seed but its row's stream
        elif np.ndim(seed) == 0:
            seeds = np.arange(game.rows or 1, dtype=np.uint64) + np.uint64(seed)
        else:
            seeds = seed
        if self._partner is not None:
            self._asking(self._partner.reset, seeds)
        self._hand_over()

    def step(self, action: Any) -> Any:
        """Play one move, and return the role's reward."""
        game, other = self._game, self._other
        if not game.running:
            game.step({})  # the game says why it cannot go on
        # Checked first, so that a bad action does not cost the partner a decision.
        actions = {self.role: action if game.turn else game.check[self.role](action)}
        if game.turn is None:
            actions[other] = self._asking(self._decide)
        reward = game.step(actions)
        while game.turn == other == BUILDER and game.running:
            reward = reward + game.step({other: self._asking(self._decide)})
        self._hand_over()
        if self._sees_outcome:
            return reward
        return 0.0 if game.rows is None else np.zeros_like(reward)

    def _hand_over(self) -> None:
        """Let an architect partner speak, so that the builder observes all that it has to say."""
        game = self._game
        while game.running and game.turn == self._other:
            game.step({self._other: self._asking(self._decide)})
        if self.render_mode == "human":
            self.render()

    def _decide(self) -> Any:
        role = self._other
        return self._game.check[role](self._partner.act(self._game.observe(role)))

    def _asking(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """If the partner fails, the episode ends: half a move may have been played."""
        game = self._game
        game.running = False
        try:
            answer = call(*arguments)
        except Exception as error:
            detail = f" {error}" if isinstance(error, ActionError) else f"\n{user_traceback(error)}"
            raise UserCodeError(
                f"the partner, who is the {self._other}, failed at move {game.moves}:{detail}"
            ) from error
        game.running = True
        return answer

    def observation(self) -> Observation:
        return self._game.observe(self.role)

    def info(self) -> dict[str, Any]:
        """Success would tell a builder about the goal, so it comes only with the reward."""
        game = self._game
        if not self._sees_outcome:
            return {}
        return {"is_success": game.success if game.rows is None else game.success.copy(), **game.info()}

    def ends(self) -> tuple[Any, Any]:
        """Whether each episode has terminated, and whether it was truncated."""
        game = self._game
        if game.some_ended and self.role == ARCHITECT and self.problem.signal_steps:
            return game.truncated, copy.copy(game.terminated)  # a teacher's last step has paid it everything
        if game.some_ended:
            return copy.copy(game.terminated), game.truncated
        if game.rows is None:
            return False, False
        return np.zeros(game.rows, np.bool_), np.zeros(game.rows, np.bool_)

    def ended(self) -> Array | None:
        """A mask of the rows whose episodes have ended, if any have."""
        game = self._game
        mask = game.terminated | game.truncated if game.some_ended and game.streams is not None else None
        return mask if mask is not None and mask.any() else None

    def restart(self, ended: Array) -> None:
        self.reset(rows=None if ended.all() else ended)

    def pictures(self) -> list[Any]:
        """What `render` gives, for every row. A window shows only the first."""
        world, rows = self.problem.world, range(self._game.rows or 1)
        draw = {"rgb_array": world.draw, "ansi": world.text}.get(self.render_mode or "")
        return [draw(self._game.moment(row)) for row in rows] if draw else [self.render()] * len(rows)

    def get_state(self) -> Snapshot:
        return self._game.snapshot(f"the {self.role}'s seat", self._partner)

    def set_state(self, snapshot: Snapshot) -> None:
        self._partner = self._game.restore(f"the {self.role}'s seat", snapshot)


class Seated:
    """What an adapter passes straight on to its seat. Its library's spaces rule out being one."""

    _seat: Seat

    @property
    def problem(self) -> Problem:
        return self._seat.problem

    @property
    def role(self) -> str:
        return self._seat.role

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, with the defaults filled in."""
        return self._seat.settings

    @property
    def horizon(self) -> int:
        return self._seat.horizon

    @property
    def state_space(self) -> Box:
        return self._seat.state_space

    def state(self) -> Array:
        """Everything, the goal included, as one flat float32 array."""
        return self._seat.state()

    def world_state(self) -> Array:
        """A copy of the array that the world's rules work on."""
        return self._seat.world_state()

    @property
    def compute_reward(self) -> Callable[[Array, Array, Any], Array]:
        """For hindsight replay. Libraries tell a goal environment by this attribute, so others lack it."""
        solo = self.problem.world.solo
        if solo is None or solo.compute_reward is None:
            raise AttributeError(f"{self.problem.id} has no compute_reward")
        return solo.compute_reward

    def get_state(self) -> Snapshot:
        """A snapshot of the episode and of the partner."""
        return self._seat.get_state()

    def set_state(self, snapshot: Snapshot) -> None:
        self._seat.set_state(snapshot)
