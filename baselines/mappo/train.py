"""The MAPPO loop."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, starmap
from typing import Any

import numpy as np

import buildworld
from buildworld import Array, Problem, Run, SettingError, derive_seed, fresh_agent
from buildworld.extend import check_memory

from ..nn.network import with_prefix
from ..runs.evaluations import Pair
from ..runs.harness import train_function
from ..runs.recorder import Recorder
from .agent import Policy
from .config import Config
from .networks import Critic
from .rollout import SUMMARIES, Collector, Pairing, RolloutBuffer, state_width, ticks_of
from .update import advantages_of, update_actor, update_critic, values_of

CHECKPOINT_TICKS = 2**16
"""Writing one more often would cost more than it could save."""


class Learner:
    """The networks, and the sub-environments that the pairings share out. The first sets the sizes."""

    def __init__(self, pairings: Sequence[Pairing], config: Config, seed: int) -> None:
        problem, self._config = pairings[0].problem, config
        roles = problem.roles if config.role == "both" else (config.role,)
        self.policies = {role: Policy(problem, role, config) for role in roles}
        state = max(state_width(each.problem) for each in pairings)
        self._critic = Critic(SUMMARIES + state, config.critic_units)
        self._parameters = {role: each.actor.parameters for role, each in self.policies.items()}
        self._parameters["critic"] = self._critic.parameters
        for name, parameters in self._parameters.items():
            parameters.initialise(np.random.default_rng(derive_seed(seed, "weights", name)))
        if config.responsive and "builder" in self.policies:
            self.policies["builder"].amplify_signals()
        self.buffer = RolloutBuffer(ticks_of(problem, config), self.policies, state, config)
        bounds = [config.num_envs * at // len(pairings) for at in range(len(pairings) + 1)]
        self._collectors = [
            Collector(pairing, self.policies, slice(*rows), config)
            for pairing, rows in zip(pairings, pairwise(bounds), strict=True)
        ]
        self._curiosity = None
        if config.curiosity:
            from .curiosity import Curiosity  # it needs torch

            self._curiosity = Curiosity(self.policies["builder"], derive_seed(seed, "curiosity"))

    def play_and_learn(self, seed: int, learning_rate: float) -> None:
        """One round. Only the checkpoint and the arguments bear on it."""
        buffer, config, rng = self.buffer, self._config, np.random.default_rng(seed)
        for at, collector in enumerate(self._collectors):
            collector.collect(buffer, derive_seed(seed, at))
        saved = buffer.shaping.clip(-config.shaping_clip, config.shaping_clip)
        rewards = buffer.rewards + np.float32(config.shaping) * saved
        rewards -= np.float32(config.imitation) * buffer.deviations
        if self._curiosity:
            surprise = self._curiosity.reward_and_learn(buffer, derive_seed(seed, "curiosity"))
            rewards += config.curiosity * surprise

        values = values_of(self._critic, buffer.states)
        returns = values + advantages_of(rewards, values, buffer.trial_ends, config)
        update_critic(self._critic, buffer.states, returns, config, learning_rate, rng)
        for role, steps in buffer.steps.items():
            own_values = values.copy()
            own_values[steps.ticks] += steps.values[: len(steps.ticks)]
            advantages = advantages_of(rewards, own_values, buffer.trial_ends, config)
            update_actor(self.policies[role].actor, steps, advantages, config, learning_rate, rng)

    def _state_dict(self) -> dict[str, Array]:
        parts = [with_prefix(name, each.state_dict()) for name, each in self._parameters.items()]
        return {name: array for part in parts for name, array in part.items()}

    def checkpoint(self) -> dict[str, Array]:
        return self._state_dict() | (self._curiosity.state.checkpoint() if self._curiosity else {})

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        for name, array in self._state_dict().items():
            array[:] = checkpoint[name]
        if self._curiosity:
            self._curiosity.state.restore(checkpoint)


def learn_pairings(pairings: Sequence[Pairing], config: Config, seed: int, recorder: Recorder) -> Run:
    """The run's score is over all the pairings, and over the first episodes of trials."""
    learner, last = Learner(pairings, config, seed), {"round": 0.0, "episodes": 0.0}
    if recorder.checkpoint:
        learner.restore(recorder.checkpoint)
        last = recorder.metrics[-1]
    buffer, episodes = learner.buffer, int(last["episodes"])
    every = math.ceil(CHECKPOINT_TICKS / buffer.rewards.size)
    for round in recorder.progress_bar(int(last["round"]), config.rounds):
        learning_rate = config.learning_rate * (1 - round / config.rounds)
        learner.play_and_learn(derive_seed(seed, "round", round), learning_rate)
        episodes += config.num_envs + int(buffer.episode_ends[:-1].sum())
        if (round + 1) % every == 0 or round + 1 == config.rounds:
            scores = {"success": buffer.first_success, "held": buffer.holds, "reward": buffer.rewards}
            means = {name: float(np.round(each.mean(dtype=float), 5)) for name, each in scores.items()}
            recorder.save({"round": round + 1, "episodes": episodes} | means, learner.checkpoint())

    def pair(problem: Problem, partner: Any) -> Pair:
        agents = {
            role: learner.policies.get(role) or fresh_agent(partner, problem, role) for role in problem.roles
        }
        return Pair(problem, agents.get("architect"), agents["builder"])

    weights: dict[str, Array] = {}
    for role, policy in learner.policies.items():
        weights |= with_prefix(role, policy.actor.parameters.weights)
    first, *others = starmap(pair, pairings)
    return recorder.finish(*first, weights, others=others)


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    partners = [None] if problem.solo or config.role == "both" else config.partner
    return learn_pairings([Pairing(problem, partner) for partner in partners], config, seed, recorder)


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    problem: Problem = buildworld.make(id, **settings).problem
    roles = problem.roles if config.role == "both" else (problem.check_role(config.role),)
    if len(roles) == len(problem.roles) and config.partner != Config.partner:
        why = f"{problem.id} has one agent" if problem.solo else "both roles learn: choose one with role"
        raise SettingError(f"there is no place for a partner, as {why}")
    if "builder" in roles and not problem.solo:
        problem = problem.changed(**{"share_reward": True} | settings)
        if not problem.share_reward:
            raise SettingError("a MAPPO builder learns from the task's reward: leave out share_reward=False")
    if config.curiosity and not (problem.solo and np.ndim(problem.no_action()) == 0):
        raise SettingError("curiosity is for one agent with discrete actions, as in Maze-v0")
    has_target = problem.world.controller is not None and not problem.hides_goal
    if config.imitation and not (has_target and np.ndim(problem.no_action()) > 0):
        raise SettingError("imitation needs continuous actions and a world with a controller, as in stacking")
    if config.role == "architect" and config.trial_episodes > 1:
        for partner in config.partner:
            builder = fresh_agent(partner, problem, "builder")
            if hasattr(builder, "imitate") and getattr(builder, "origin", None) is None:
                raise SettingError("a partner's `imitate` is never called in training: try frozen-novice")
    floats: float = state_width(problem)
    for role in roles:
        policy = Policy(problem, role, config)
        units = max(config.units, policy.actor.memory_units) * (1 + 12 / config.minibatches)
        floats += policy.encoder.picture_width + policy.encoder.width + units
    moves = config.rollout_moves or config.trial_episodes * problem.horizon
    ticks = moves * (1 + problem.signal_steps / problem.horizon)
    check_memory("a rollout", int(4 * floats * ticks * config.num_envs), "lower num_envs or rollout_moves")
    return problem


train = train_function("mappo", "BuildWorld-v0", Config(), trainable_problem, learn)


def shipped_as(run: Run) -> str | None:
    if run.id == "Maze-v0":
        bonus = "icm" if run.config["curiosity"] else "ppo"
        return None if run.settings["phase"] == "free" else f"pixel-{bonus}/{run.id}"
    own = [str(run.settings[name]) for name in ("task", "control", "view") if name in run.settings]
    return f"mappo/{'-'.join([run.id, *own])}"
