"""Playing a pair of agents through seeded episodes: in batches where both can, else one by one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..agents.completing import plays_batches
from ..agents.protocol import Agent
from ..core.arrays import Array
from ..core.code import user_traceback
from ..core.errors import ActionError, UserCodeError
from ..core.game import Game
from ..core.problem import Problem
from ..core.streams import agent_seeds, derive_seed
from ..core.world import ARCHITECT, BUILDER, ROLES

MAX_BATCH = 1024
MAX_BATCH_BYTES = 2**26


class AgentFailedError(UserCodeError):
    """An agent raised, or returned a bad action."""

    partial: Any = None
    """From `compare`: the comparison of the episodes that had finished."""


OnError = Callable[[AgentFailedError], object]


@dataclass(frozen=True)
class Episodes:
    """N finished episodes of T moves."""

    seeds: Array  # [N]
    success: Array  # [N]
    held_last: Array  # [N], whether the goal held after the last move
    moves: Array  # [N], until the goal first held, or 0 if it never did
    failed: Array  # [N], whether an agent's error cut the episode short
    played: Array  # [N], the moves until then, or all T
    messages: Array  # [N, T]; the value `problem.messages` stands for none
    actions: Array  # [N, T, ...]
    scenes: Array  # [N, T, ...], as the builder saw them; [N, 0] unless they were asked for

    @classmethod
    def joined(cls, parts: Sequence["Episodes"]) -> "Episodes":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def episode_seeds(seed: int, episodes: int, *purpose: str | int) -> Array:
    """The seeds of a command's episodes. Those of different purposes never overlap."""
    return derive_seed(seed, *purpose) + np.arange(episodes)


class _Rollout:
    def __init__(self, problem: Problem, architect: Agent | None, builder: Agent, keep_scenes: bool) -> None:
        self._problem, self._keep_scenes = problem, keep_scenes
        self._agents: dict[str, Any] = {ARCHITECT: architect, BUILDER: builder}
        self._games: dict[int | None, Game] = {}

    def _failure(self, role: str, seeds: Array, when: str, error: Exception, own: bool) -> AgentFailedError:
        where = f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {seeds[0]} to {seeds[-1]} (as one batch)"
        detail = f":\n{user_traceback(error)}" if own else f": {error}"
        failure = AgentFailedError(f"the {role} failed {when} of the episode with {where}{detail}")
        failure.__cause__ = error
        return failure

    def _reset(self, role: str, seeds: Array, batched: bool) -> None:
        agent, own_seeds = self._agents[role], agent_seeds(seeds, role)
        try:
            if batched and hasattr(agent, "reset_batch"):
                agent.reset_batch(own_seeds)
            elif not batched and agent is not None:
                agent.reset(int(own_seeds[0]))
        except Exception as error:
            raise self._failure(role, seeds, "in its reset, before step 0", error, own=True) from error

    def _act(self, game: Game, role: str, seeds: Array) -> Any:
        agent = self._agents[role]
        if agent is None:
            return 0 * game.message
        observation = game.architect_observation() if role == ARCHITECT else game.builder_observation()
        own = True
        try:
            action = agent.act(observation) if game.rows is None else agent.act_batch(observation)
            own = False
            return (game.check_message if role == ARCHITECT else game.check_action)(action)
        except Exception as error:
            when = f"at step {game.steps} (move {game.moves})"
            raise self._failure(
                role, seeds, when, error, own or not isinstance(error, ActionError)
            ) from error

    def play(self, seeds: Array, script: Array | None, batched: bool, on_error: OnError | None) -> Episodes:
        problem, rows = self._problem, len(seeds) if batched else None
        game = self._games.get(rows) or self._games.setdefault(rows, Game(problem, rows))
        game.reset(seeds if batched else seeds[0])
        shape = (problem.horizon, len(seeds))
        messages, holds = np.full(shape, problem.messages, np.int16), np.zeros(shape, np.bool_)
        actions = np.full(shape + np.shape(problem.no_action()), problem.no_action())
        space = problem.world.scene_space
        scenes = np.zeros(shape + space.shape if self._keep_scenes else (0, len(seeds)), space.dtype)
        try:
            for role in ROLES:
                self._reset(role, seeds, batched)
            for move in range(problem.horizon):
                if self._keep_scenes:
                    scenes[move] = game.scene
                for roles in problem.steps_of_move:
                    game.step({role: self._act(game, role, seeds) for role in roles})
                    if script is not None:
                        game.message = script[:, move].astype(np.int64) if batched else int(script[0, move])
                messages[move], actions[move], holds[move] = game.message, game.builder_action, game.holds
        except AgentFailedError as error:
            if on_error is None:
                raise
            on_error(error)
        failed = np.full(len(seeds), game.running)
        success = game.success & ~failed
        moves = (holds.argmax(axis=0) + 1) * success
        by_episode = (each.swapaxes(0, 1) for each in (messages, actions, scenes))
        return Episodes(
            seeds, success, holds[-1], moves, failed, np.full(len(seeds), game.moves), *by_episode
        )


def rollouts(
    problem: Problem,
    architect: Agent | None,
    builder: Agent,
    seeds: Array,
    *,
    script: Array | None = None,
    on_error: OnError | None = None,
    keep_scenes: bool = False,
) -> Iterator[Episodes]:
    """The episodes of `seeds`, in order, handed over as soon as they finish.

    With a `script` [N, T] of messages the builder hears those, and no architect is needed. With
    `on_error`, an agent's error is handed to it, the episode is a failure, and play goes on.
    """
    rollout = _Rollout(problem, architect, builder, keep_scenes)
    batched = all(agent is None or plays_batches(agent) for agent in (architect, builder))
    world = problem.world
    row_bytes = world.scene_space.low.nbytes + world.goal_space.low.nbytes + 16 * problem.horizon
    size = max(1, min(MAX_BATCH, MAX_BATCH_BYTES // row_bytes)) if batched else 1

    def play(first: int, count: int) -> Episodes:
        rows = slice(first, first + count)
        own_script = None if script is None else script[rows]
        return rollout.play(seeds[rows], own_script, batched, on_error if count == 1 else None)

    for first in range(0, len(seeds), size):
        count = min(size, len(seeds) - first)
        try:
            episodes = play(first, count)
        except AgentFailedError as error:
            if count == 1:
                raise
            in_batch = error
        else:
            yield episodes
            continue
        # Batches of one row show which episodes are at fault, and save the others.
        yield from (play(row, 1) for row in range(first, first + count))
        if on_error is None:
            raise in_batch
        on_error(in_batch)


def play_again(game: Game, episodes: Episodes, row: int) -> Iterator[Game]:
    """One of the episodes once more: the game at its start, then after each move."""
    game.reset(episodes.seeds[row])
    yield game
    for move in range(episodes.played[row]):
        for _ in game.problem.steps_of_move:
            game.step(game.problem.actions(episodes.messages[row, move], episodes.actions[row, move]))
        yield game
