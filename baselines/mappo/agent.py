"""An actor as an agent. Training and play share it, and it needs no torch."""

import math
from collections.abc import Sequence

import numpy as np

from buildworld import Array, BatchAgent, Observation, Problem, Run, SettingError, StoredDataError, UnfitError

from ..nn.network import under_prefix
from ..runs.recorder import read_weights
from .config import Config
from .distributions import distribution_of
from .features import Encoder, Features
from .networks import Actor, AnyActor, SymmetricActor

NETWORK_FIELDS = "role", "memory", "trial_episodes", "lookahead", "symmetric", "units"


class Policy(BatchAgent):
    """It samples discrete actions, and takes the mean of continuous ones.

    One with memory is also given its own last action, and whether an episode has just begun. If it remembers
    a whole trial and knows the goal, it gets the moves-to-go that the last move saved, as RL² gets a reward.
    """

    def __init__(self, problem: Problem, role: str, config: Config, actor: AnyActor | None = None) -> None:
        distribution, recurrent = distribution_of(problem.action_space(role)), config.memory != "none"
        self.remembers = config.memory == "trial"
        self._problem, self._sees_progress = problem, self.remembers and problem.observes_goal(role)
        extra = self._sees_progress + recurrent * (distribution.action_width + 1)
        self.encoder = Encoder(problem, role, config.lookahead, extra)
        sizes = self.encoder.picture_width, self.encoder.width
        if actor is None and config.symmetric:
            actor = SymmetricActor(
                *self._symbol_columns(role), distribution, config.units, role == "architect"
            )
        self.actor = actor or Actor(*sizes, distribution, config.units, recurrent)
        self.trained_with_reward = problem.is_guided(role)
        self._forget(0)

    def _symbol_columns(self, role: str) -> tuple[Array, Array]:
        """Those that all symbols share, and the symbols' own. An architect makes do with its lookahead."""
        encoder, columns = self.encoder, np.arange(self.encoder.width)
        if not self._problem.has_channel or encoder.picture_width:
            raise SettingError("symmetric needs a channel of symbols, and a view with no pictures")
        if role == "architect":
            symbols = columns[-1 - self._problem.messages : -1]
            unshared = np.r_[symbols, encoder.spans["scene"], encoder.spans["goal"]]
        else:
            symbols = unshared = columns[encoder.spans["message"]]
        return np.delete(columns, unshared), symbols

    def amplify_signals(self) -> None:
        """Scale fresh weights: the one-hot inputs' as an embedding's, and the later layers' as He's."""
        weights = self.actor.parameters.weights
        first = weights["hidden1.weight"]
        first[self.encoder.one_hot_columns - self.encoder.width] *= 2 * math.sqrt(len(first))
        weights["hidden2.weight"] *= math.sqrt(6)
        weights["output.weight"] *= math.sqrt(6)

    def _forget(self, rows: int) -> None:
        like = self.actor.distribution.actions
        self.memory = np.zeros((rows, self.actor.memory_units), np.float32)
        self.actions = np.zeros((rows, *like.shape), like.dtype)
        self.kept = np.zeros(rows, np.bool_)
        """Whether each row's memory carries over to its next step."""
        self._is_first, self._moves_to_go = np.ones(rows, np.bool_), np.zeros(rows, np.float32)

    def begin_trial(self, seeds: Sequence[int] | Array) -> None:
        self._forget(len(seeds))

    def begin_episodes(self, rows: Array, new_trial: Array | bool = False) -> None:
        self._is_first |= rows
        self.kept &= ~(rows & new_trial if self.remembers else rows)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        super().reset_batch(seeds)
        if len(seeds) != len(self.memory):
            self._forget(len(seeds))
        self.begin_episodes(np.ones(len(seeds), np.bool_))

    def begin_phase(self, briefing: object = None) -> None:
        """In `explore`, each phase is an episode."""
        self.begin_episodes(np.ones(len(self.memory), np.bool_))

    def outputs(self, observations: Observation, features: Features) -> Array:
        """One step of the network. It writes its inputs into `features`, which are still 0."""
        actor, vectors = self.actor, features.vectors
        self.encoder.write(observations, features)
        if actor.memory_units:
            last = vectors[:, -self.encoder.extra : -1]
            actor.distribution.write(self.actions, last[:, -actor.distribution.action_width :])
            if self._sees_progress:
                model = self._problem.model
                moves = model.moves_to_go(model.from_observation(observations))
                last[:, 0], self._moves_to_go = np.clip(self._moves_to_go - moves, -2, 2), moves
            last[self._is_first], vectors[:, -1] = 0, self._is_first
        outputs, self.memory = actor.forward(features, self.memory, self.kept[None])
        self.kept, self._is_first = np.ones_like(self.kept), np.zeros_like(self.kept)
        return outputs

    def act_batch(self, observations: Observation) -> Array:
        streams, distribution = self.streams(self.encoder.checked_rows(observations)), self.actor.distribution
        if len(streams) != len(self.memory):  # it was never reset
            self._forget(len(streams))
        distribution.play(self.outputs(observations, self.encoder.empty(len(streams))), streams, self.actions)
        return distribution.for_environment(self.actions)


def load(run: Run, problem: Problem, role: str) -> Policy:
    """The trained agent, for a role that it was trained in."""
    config = Config(**{name: run.config[name] for name in NETWORK_FIELDS if name in run.config})
    if config.role not in ("both", role):
        raise UnfitError(f"{run.path} holds a MAPPO {config.role}, which cannot be the {role}")
    policy, weights = Policy(problem, role, config), read_weights(run)
    try:
        policy.actor.parameters.load(under_prefix(role, weights))
    except StoredDataError as error:
        # The weights passed their checksum, so it is the observation that differs: own tasks widen `goal`.
        raise UnfitError(f"{run.path} was trained on observations of another size: {error}") from None
    return policy
