"""PettingZoo's parallel interface."""

from typing import Any

from pettingzoo import ParallelEnv

from ..core.arrays import Observation
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER, ROLES
from .base import Capped

Infos = dict[str, dict[str, Any]]


class Parallel(Capped, ParallelEnv[str, Any, Any]):
    """One episode at a time. By default a move is two steps: the architect's, then the builder's."""

    _kept = ("agents",)

    def __init__(self, problem: Problem, render_mode: str | None, max_cycles: int | None) -> None:
        super().__init__(problem, None, render_mode)
        self.max_cycles = max_cycles
        self.agents = []
        self._shares_reward = problem.share_reward

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        game = self._game
        game.reset(seed, options)
        self.agents = list(ROLES)
        if self.render_mode == "human":
            self.render()
        return (
            {ARCHITECT: game.architect_observation(), BUILDER: game.builder_observation()},
            {ARCHITECT: {"is_success": game.success}, BUILDER: {}},
        )

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        game = self._game
        reward = game.step(actions)
        over = not game.running
        if over:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return (
            {ARCHITECT: game.architect_observation(), BUILDER: game.builder_observation()},
            {ARCHITECT: reward, BUILDER: reward if self._shares_reward else 0.0},
            {ARCHITECT: False, BUILDER: False},
            {ARCHITECT: over, BUILDER: over},
            {ARCHITECT: {"is_success": game.success}, BUILDER: {}},
        )
