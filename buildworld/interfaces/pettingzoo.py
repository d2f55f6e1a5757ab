"""PettingZoo's two interfaces: parallel, and agent by agent (AEC)."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv

from ..core.arrays import Observation
from ..core.checks import whole_number
from ..core.errors import ActionError, EpisodeError
from ..core.problem import MAX_HORIZON, Problem
from ..core.world import ARCHITECT, BUILDER, ROLES
from .base import Interface

Infos = dict[str, dict[str, Any]]


class Capped(Interface):
    """An interface with PettingZoo's `max_cycles`."""

    _steps_per_cycle = 1
    _max_cycles: int | None = None

    @property
    def max_cycles(self) -> int | None:
        """An optional cap on an episode's length, besides the horizon."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int | None) -> None:
        self._max_cycles = None if cycles is None else whole_number("max_cycles", cycles, 1, MAX_HORIZON**2)
        self._game.max_steps = (self._max_cycles or MAX_HORIZON**2) * self._steps_per_cycle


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


class AEC(Capped, AECEnv[str, Any, Any]):
    """One step a turn. With simultaneous timing, a message waits here until the builder has acted."""

    _kept = (
        *("agents", "agent_selection", "rewards", "_cumulative_rewards", "terminations", "truncations"),
        *("infos", "_waiting", "_skip_agent_selection"),
    )

    def __init__(self, problem: Problem, render_mode: str | None, max_cycles: int | None) -> None:
        super().__init__(problem, None, render_mode)
        self._steps_per_cycle = len(problem.steps_of_move)
        # With turns or phases, the builder observes what the architect did earlier in the same cycle.
        self.metadata["is_parallelizable"] = problem.timing == "simultaneous"
        self.max_cycles = max_cycles
        self.agents = []

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._game.reset(seed, options)
        self.agents = list(ROLES)
        self.agent_selection = ARCHITECT
        self.terminations = {ARCHITECT: False, BUILDER: False}
        self._cumulative_rewards = {ARCHITECT: 0.0, BUILDER: 0.0}
        self._waiting = self._skip_agent_selection = None  # type: ignore[assignment]
        self._report(0.0)

    def observe(self, agent: str) -> Observation:
        return self._game.observe(agent)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_agents("last")
        return super().last(observe)

    def step(self, action: Any) -> None:
        self._require_agents("step")
        game, agent = self._game, self.agent_selection
        if not game.running:
            if action is not None:
                raise ActionError(
                    f"the episode is over, so the {agent}'s action must be None, not {action!r}"
                )
            self._was_dead_step(None)
            return
        if game.turn is not None:
            reward = game.step({agent: action})
        elif agent == ARCHITECT:
            self._waiting, reward = game.check[ARCHITECT](action), 0.0
        else:
            reward = game.step({ARCHITECT: self._waiting, BUILDER: action})
        self._cumulative_rewards[agent] = 0.0
        self.agent_selection = game.turn or (BUILDER if agent == ARCHITECT else ARCHITECT)
        self._report(reward)

    def _require_agents(self, call: str) -> None:
        if not self.agents:
            self._game.require_reset(call)
            raise EpisodeError(f"the episode is over: call reset() before the next {call}()")

    def _report(self, reward: float) -> None:
        over = not self._game.running
        self.rewards = {ARCHITECT: reward, BUILDER: reward if self.problem.share_reward else 0.0}
        self.truncations = {ARCHITECT: over, BUILDER: over}
        self.infos = {ARCHITECT: {"is_success": self._game.success}, BUILDER: {}}
        self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()
