"""Playing a round, into the rollout buffer.

Time goes in *ticks*: a move, or a step of the architect's signal in a teaching environment.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

import buildworld
from buildworld import Array, Problem, derive_seed, episode_seeds
from buildworld.extend import Partner, seeded_streams

from .agent import Policy
from .config import Config
from .features import Encoder, Features

Tick = tuple[tuple[str, ...], ...]
"""Who acts in each of its steps."""
SUMMARIES = 3
"""The critic's inputs beside the global state: moves-to-go, whether the goal holds, the trial's progress."""


class Pairing(NamedTuple):
    """What a share of the sub-environments plays."""

    problem: Problem
    partner: Any = None
    """The spec of the fixed agent, if only one role learns."""


def ticks_of(problem: Problem, config: Config) -> list[Tick]:
    ticks: list[Tick] = []
    for move in range(config.rollout_moves or config.trial_episodes * problem.horizon):
        if move % problem.horizon == 0:
            ticks += [(("architect",),)] * problem.signal_steps
        ticks.append(problem.steps_of_move)
    return ticks


def state_width(problem: Problem) -> int:
    """Pictures are left to the actors' value heads, as is a state that no agent observes."""
    if problem.hides_goal or Encoder(problem, "builder").picture_width:
        return 0
    return int(buildworld.make_batch(problem.id, 1, **problem.given).state_space.shape[0])


class Steps:
    """One role's steps, as arrays [T, N, ...]. Steps that do not count pad T to whole sequences."""

    def __init__(self, policy: Policy, ticks: Sequence[int], config: Config) -> None:
        self.ticks = np.array(ticks)
        """The tick of each step."""
        units, like = policy.actor.memory_units, policy.actor.distribution.actions
        sequences = math.ceil(len(ticks) / (config.sequence_length if units else 1))
        self.sequence_length = math.ceil(len(ticks) / sequences)
        shape = sequences * self.sequence_length, config.num_envs
        self.features = policy.encoder.empty(*shape)
        self.actions = np.zeros((*shape, *like.shape), like.dtype)
        self.log_probs, self.values = np.zeros((2, *shape), np.float32)
        self.memory, self.kept = np.zeros((*shape, units), np.float32), np.zeros(shape, np.bool_)
        """As each step found it."""
        self.counts = np.zeros(shape, np.bool_)
        """Whether the action had any effect, which a lost message has not."""


class RolloutBuffer:
    def __init__(self, ticks: list[Tick], policies: Mapping[str, Policy], state: int, config: Config) -> None:
        self.ticks, shape = ticks, (len(ticks), config.num_envs)
        self.states = np.zeros((*shape, SUMMARIES + state), np.float32)
        self.rewards, self.shaping, self.deviations = np.zeros((3, *shape), np.float32)
        """The task's; the moves-to-go saved; how far the builder's action was from the controller's."""
        self.holds, self.episode_ends, self.trial_ends = np.zeros((3, *shape), np.bool_)
        self.first_success = np.zeros(config.num_envs, np.bool_)
        """Of each sub-environment's first episode, as far as it got."""
        self.steps = {
            role: Steps(policy, [at for at, tick in enumerate(ticks) if role in chain(*tick)], config)
            for role, policy in policies.items()
        }


class Collector:
    """Plays one pairing in some `rows` of the buffer, with its own policies over the shared actors."""

    def __init__(self, pairing: Pairing, policies: Mapping[str, Policy], rows: slice, config: Config) -> None:
        self._problem = problem = pairing.problem
        self._rows, self._count, self._config = rows, rows.stop - rows.start, config
        self._batch = buildworld.make_batch(problem.id, self._count, **problem.given)
        self._policies = {role: Policy(problem, role, config, each.actor) for role, each in policies.items()}
        self._fixed = [role for role in problem.roles if role not in policies]
        self._partner_spec, self._state = pairing.partner, state_width(problem)
        self._partners = self._fresh_partners()  # refuses a bad one before training begins

    def _fresh_partners(self) -> dict[str, Partner]:
        return {role: Partner(self._partner_spec, self._problem, role, self._count) for role in self._fixed}

    def _moves_to_go(self) -> Array:
        problem = self._problem
        if problem.hides_goal:
            return np.zeros(self._count, np.float32)
        self._model_states = problem.model.from_observation(self._batch.observe(problem.roles[0]))
        return problem.model.moves_to_go(self._model_states)

    def _act(self, role: str, buffer: RolloutBuffer) -> Any:
        observations = self._batch.observe(role)
        if role not in self._policies:
            return self._partners[role].act(observations)
        policy, steps, at = self._policies[role], buffer.steps[role], (self._taken[role], self._rows)
        distribution = policy.actor.distribution
        steps.memory[at], steps.kept[at] = policy.memory, policy.kept
        features = Features(steps.features.pictures[at], steps.features.vectors[at])
        features.vectors.fill(0)
        outputs = policy.outputs(observations, features)
        if policy.actor.has_value_head:
            steps.values[at] = outputs[:, distribution.width]
        steps.log_probs[at] = distribution.sample(outputs, self._streams, policy.actions)
        steps.actions[at], steps.counts[at] = policy.actions, observations.get("countdown", 0) == 0
        self._taken[role] += 1
        return distribution.for_environment(policy.actions)

    def _begin_episodes(self, seed: int, tick: int, rows: Array, new_trial: Array) -> None:
        """With two agents, all rows begin together."""
        seeds = episode_seeds(seed, self._count, "episodes", tick)
        self._batch.reset(seeds, rows=rows)
        for policy in self._policies.values():
            policy.begin_episodes(rows, new_trial)
        if new_trial.all():
            self._partners = self._fresh_partners()
        for partner in self._partners.values():
            if new_trial.all():
                partner.begin_trial(seeds)
            partner.reset(seeds)

    def collect(self, buffer: RolloutBuffer, seed: int) -> None:
        """From fresh trials. Only the actors' weights and the seed bear on it."""
        batch, problem, rows, trial_episodes = (
            self._batch,
            self._problem,
            self._rows,
            self._config.trial_episodes,
        )
        self._streams = seeded_streams(derive_seed(seed, "actions") + np.arange(self._count))
        self._taken = dict.fromkeys(self._policies, 0)
        episodes, elapsed = np.zeros((2, self._count), np.int64)  # finished in the round; ticks in the trial
        done = trial_done = np.ones(self._count, np.bool_)
        for policy in self._policies.values():
            policy.begin_trial(self._streams)
        for tick, steps in enumerate(buffer.ticks):
            if done.any():
                self._begin_episodes(seed, tick, done, trial_done)
                before = self._moves_to_go()
            state = buffer.states[tick, rows]
            state[:, 0], state[:, 1] = np.log1p(before), batch.holds
            state[:, 2] = elapsed / (trial_episodes * (problem.signal_steps + problem.horizon))
            if self._state:
                state[:, SUMMARIES : SUMMARIES + self._state] = batch.state()
            for roles in steps:
                actions = {role: self._act(role, buffer) for role in roles}
                rewards = batch.step(actions)
            if self._config.imitation and "builder" in actions and problem.world.controller:
                deviations = np.abs(actions["builder"] - problem.world.controller(self._model_states))
                buffer.deviations[tick, rows] = deviations.reshape(self._count, -1).sum(axis=1)
            after, done = self._moves_to_go(), batch.done
            buffer.rewards[tick, rows], buffer.holds[tick, rows] = rewards[problem.roles[0]], batch.holds
            buffer.shaping[tick, rows], before = (before - after) * (steps == problem.steps_of_move), after
            np.copyto(buffer.first_success[rows], batch.success, where=episodes == 0)
            episodes += done
            trial_done = done & (episodes % trial_episodes == 0)
            buffer.episode_ends[tick, rows], buffer.trial_ends[tick, rows] = done, trial_done
            elapsed = (elapsed + 1) * ~trial_done
