"""An actor as an agent. Training and play share it, and it needs no torch."""

import math
from collections.abc import Sequence

import numpy as np

from buildworld import Array, BatchAgent, Observation, Problem, Run, StoredDataError, UnfitError

from ..nn.network import under_prefix
from ..runs.recorder import read_weights
from .config import Config
from .distributions import distribution_of
from .features import Encoder, Features
from .networks import Actor

NETWORK_FIELDS = "role", "memory", "trial_episodes", "lookahead", "units"


class Policy(BatchAgent):
    """It samples discrete actions, and takes the mean of continuous ones.

    One with memory is also given its own last action, and whether an episode has just begun.
    """

    def __init__(self, problem: Problem, role: str, config: Config, actor: Actor | None = None) -> None:
        distribution, recurrent = distribution_of(problem.action_space(role)), config.memory != "none"
        self.encoder = Encoder(
            problem, role, config.lookahead, extra=recurrent * (distribution.action_width + 1)
        )
        sizes = self.encoder.picture_width, self.encoder.width
        self.actor = actor or Actor(*sizes, distribution, config.units, recurrent)
        self.trained_with_reward = problem.is_guided(role)
        self.remembers = config.memory == "trial"
        self.forget(0)

    def amplify_signals(self) -> None:
        """Scale fresh weights: the one-hot inputs' as an embedding's, and the later layers' as He's."""
        weights = self.actor.parameters.weights
        first = weights["hidden1.weight"]
        first[self.encoder.one_hot_columns - self.encoder.width] *= 2 * math.sqrt(len(first))
        weights["hidden2.weight"] *= math.sqrt(6)
        weights["output.weight"] *= math.sqrt(6)

    def forget(self, rows: int) -> None:
        like = self.actor.distribution.actions
        self.memory = np.zeros((rows, self.actor.memory_units), np.float32)
        self.actions = np.zeros((rows, *like.shape), like.dtype)
        self.kept = np.zeros(rows, np.bool_)
        """Whether each row's memory carries over to its next step."""
        self._is_first = np.ones(rows, np.bool_)

    def begin_episodes(self, rows: Array, new_trial: Array | bool = False) -> None:
        self._is_first |= rows
        self.kept &= ~(rows & new_trial if self.remembers else rows)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        super().reset_batch(seeds)
        if len(seeds) != len(self.memory):
            self.forget(len(seeds))
        self.begin_episodes(np.ones(len(seeds), np.bool_))

    def begin_phase(self, briefing: object = None) -> None:
        """In `explore`, each phase is an episode."""
        self.begin_episodes(np.ones(len(self.memory), np.bool_))

    def outputs(self, observations: Observation, features: Features) -> Array:
        """One step of the network. It writes its inputs into `features`, which are still 0."""
        actor, vectors = self.actor, features.vectors
        self.encoder.write(observations, features)
        if actor.memory_units:
            actor.distribution.write(self.actions, last := vectors[:, -self.encoder.extra : -1])
            last[self._is_first], vectors[:, -1] = 0, self._is_first
        outputs, self.memory = actor.forward(features, self.memory, self.kept[None])
        self.kept, self._is_first = np.ones_like(self.kept), np.zeros_like(self.kept)
        return outputs

    def act_batch(self, observations: Observation) -> Array:
        self.encoder.check(observations)
        streams, distribution = self.streams(len(next(iter(observations.values())))), self.actor.distribution
        if len(streams) != len(self.memory):  # it was never reset
            self.forget(len(streams))
        distribution.play(self.outputs(observations, self.encoder.empty(len(streams))), streams, self.actions)
        return distribution.for_environment(self.actions)


def load(run: Run, problem: Problem, role: str) -> Policy:
    """The trained agent, for a role that it was trained in."""
    config = Config(**{name: run.config.get(name) for name in NETWORK_FIELDS})  # type: ignore[arg-type]
    if config.role not in ("both", role):
        raise UnfitError(f"{run.path} holds a MAPPO {config.role}, which cannot be the {role}")
    policy, weights = Policy(problem, role, config), read_weights(run)
    try:
        policy.actor.parameters.load(under_prefix(role, weights))
    except StoredDataError as error:
        # The weights passed their checksum, so it is the observation that differs: own tasks widen `goal`.
        raise UnfitError(f"{run.path} was trained on observations of another size: {error}") from None
    return policy
