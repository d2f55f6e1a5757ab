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


def _check_buffers(out: Any, observation: Observation, role: str) -> None:
    if not isinstance(out, Mapping) or out.keys() != observation.keys():
        given = f"has {list(out)}" if isinstance(out, Mapping) else f"is of type {type(out).__name__}"
        raise SettingError(
            f"out must be a dictionary with the keys of the {role}'s observation, {list(observation)}, "
            f"and this one {given}"
        )
    for key, value in observation.items():
        buffer = out[key]
        if not isinstance(buffer, np.ndarray):
            raise SettingError(
                f"out[{key!r}] must be a NumPy array, not a {type(buffer).__name__}: "
                "for a tensor on the CPU, pass tensor.numpy()"
            )
        if buffer.shape != value.shape or buffer.dtype != value.dtype:
            raise SettingError(
                f"out[{key!r}] must be {value.dtype} of shape {value.shape}, "
                f"not {buffer.dtype} of shape {buffer.shape}"
            )
        if not buffer.flags.writeable:
            raise SettingError(f"out[{key!r}] is read-only: pass an array that can be written to")


class Batch(Interface):
    """Every array in or out has a leading axis of `num_envs`. The spaces are one sub-environment's."""

    def __init__(
        self, problem: Problem, num_envs: int, render_mode: str | None = None, threads: int = 1
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ROWS)
        super().__init__(problem, self.num_envs, render_mode, threads)

    def reset(
        self,
        seed: int | Sequence[int | None] | Array | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        rows: Array | None = None,
    ) -> None:
        """Sub-environment `i` plays the episode of `seed + i` or `seed[i]`, or with no seed its next.

        In a single-agent environment, `rows` is a mask of the only ones to reset.
        """
        self._game.reset_masked(rows, seed, options)
        if self.render_mode == "human":
            self.render()

    def observe(self, role: str, out: Observation | None = None) -> Observation:
        """In new arrays, or written into those of `out`, which is then returned.

        `out` has an array `[num_envs, *space.shape]` of `space.dtype` for each key of the role's space.
        """
        if out is None:
            return self._game.observe(role)
        observation = self._game.observe(role, take=np.asarray)
        _check_buffers(out, observation, role)
        for key, value in observation.items():
            out[key][...] = value
        return out

    def step(self, actions: Any) -> dict[str, Array]:
        """Take the actions of whoever has the turn, or `{role: actions}`. Returns each role's rewards."""
        game = self._game
        if self.problem.solo and game.moves and not game.running:  # all wait for a reset, and earn nothing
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
        """Only with one agent: with two, an early end would tell the builder about the goal."""
        self._game.require_reset("terminated")
        return np.array(self._game.terminated)

    @property
    def truncated(self) -> Array:
        self._game.require_reset("truncated")
        return np.asarray(self._game.truncated)

    @property
    def done(self) -> Array:
        game = self._game
        game.require_reset("done")
        return game.terminated | game.truncated if game.some_ended else np.zeros(self.num_envs, np.bool_)

    @property
    def info(self) -> dict[str, Array]:
        """What a single-agent environment adds to its info, such as each walker's cell."""
        self._game.require_reset("info")
        return self._game.info()
