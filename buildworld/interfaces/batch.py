"""Many episodes in lock-step: the fast path."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array, Observation
from ..core.checks import whole_number
from ..core.errors import SettingError
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER
from .base import Interface

MAX_ROWS = 2**22


class Batch(Interface):
    """Every array in or out has a leading axis of `num_envs`. The spaces are those of one row."""

    def __init__(self, problem: Problem, num_envs: int, render_mode: str | None = None) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ROWS)
        super().__init__(problem, self.num_envs, render_mode)

    def reset(
        self,
        seed: int | Sequence[int] | Array | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        rows: Array | None = None,
    ) -> None:
        """Row `i` plays the episode of `seed + i`, or of `seed[i]`. With no seed, it goes on to its next.

        On a Gymnasium id, `rows` is a mask of the only rows to reset.
        """
        chosen = None if rows is None else self._mask(rows)
        if chosen is None or chosen.all():
            self._game.reset(seed, options)
        elif chosen.any():
            self._game.reset_rows(chosen, seed, options)
        if self.render_mode == "human":
            self.render()

    def _mask(self, rows: Any) -> Array:
        if not self.problem.solo:
            raise SettingError(f"the rows of {self.problem.id} end together: reset them without `rows`")
        self._game.require_reset("reset(rows=...)")
        mask = np.asarray(rows)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise SettingError(
                f"rows must be {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}"
            )
        return mask

    def observe(self, role: str) -> Observation:
        return self._game.observe(role)

    def step(self, actions: Any) -> dict[str, Array]:
        """Take the actions of whoever has the turn, or `{role: actions}`. Returns each role's rewards."""
        game = self._game
        if self.problem.solo and game.moves and not game.running:  # finished rows wait, and earn nothing
            return {BUILDER: np.zeros(self.num_envs, np.float32)}
        rewards = game.step(
            actions if game.turn is None or isinstance(actions, dict) else {game.turn: actions}
        )
        if self.render_mode == "human":
            self.render()
        if self.problem.solo:
            return {BUILDER: rewards}
        shared = rewards.copy() if self.problem.share_reward else np.zeros(self.num_envs, np.float32)
        return {ARCHITECT: rewards, BUILDER: shared}

    @property
    def success(self) -> Array:
        """Whether each episode is a success so far, as the world defines it."""
        self._game.require_reset("success")
        return np.array(self._game.success)

    @property
    def holds(self) -> Array:
        """Whether each goal is met right now."""
        self._game.require_reset("holds")
        return np.array(self._game.holds)

    @property
    def terminated(self) -> Array:
        """Never: episodes run to their horizon, as an early end would tell a builder about the goal."""
        return np.zeros(self.num_envs, np.bool_)

    @property
    def truncated(self) -> Array:
        self._game.require_reset("done")
        return np.full(self.num_envs, self._game.elapsed == self.horizon)

    @property
    def done(self) -> Array:
        return self.truncated
