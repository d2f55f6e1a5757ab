"""abig-plus with a builder that forms a habit, and goes on with the task when the messages stop.

It learns to do by itself what it is guided to do, and is still given no reward and no goal.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from buildworld import Array, Experience, Observation

from .abig import findings, trainable_problem
from .abig.agents import Builder as PlainBuilder
from .abig.cloning.clone import clone
from .abig.train import train_function_of
from .abig_plus.agents import Builder as PlusBuilder
from .abig_plus.config import Config as PlusConfig
from .abig_plus.variant import PLUS
from .limits import Below, Whole
from .nn.network import sample, under_prefix, with_prefix

__all__ = ["Config", "findings", "load", "train", "trainable_problem"]

SPAN = 4.0  # neighbouring cells differ too little in [0, 1] for a small network to tell apart


@dataclass(frozen=True, kw_only=True)
class Config(PlusConfig):
    """The settings of abig-plus with other defaults, and those of the habit."""

    iterations: int = 30
    """Pairs of a modelling and a guiding frame."""
    guiding_episodes: int = 600
    """In each guiding frame. A habit needs many more examples than a protocol does."""
    babbling: float = 0.1
    """The share of a guiding frame's messages that the architect draws at random. The habit copies them."""
    habit_epochs: Annotated[int, Whole(0, 100_000)] = 6
    """Of cloning each guiding frame without its messages. With 0 there is no habit, as in abig-plus."""
    habit_units: Annotated[int, Whole(1, 4096)] = 64
    """In each of the habit's two hidden layers."""
    habit_rate: Annotated[float, Below(10)] = 3e-3
    """Adam's learning rate for the habit."""
    habit_batch: Annotated[int, Whole(1, 1_000_000)] = 128
    """Moves in each of its updates."""


def _distinct(experience: Experience) -> Array:
    """The first move of each scene and action. Idling at a finished task would drown the others."""
    moves = np.column_stack([experience.scenes.reshape(len(experience.actions), -1), experience.actions])
    return np.unique(moves.view(f"V{moves[0].nbytes}"), return_index=True)[1]


class Builder(PlusBuilder):
    """Follows a message if it hears one, and otherwise its habit: a network over the scene alone.

    The habit is never reset, so it gathers what all the guiding frames have in common.
    """

    _config: Config

    def __init__(self, observation_space: Any, action_space: Any, config: Config, seed: int) -> None:
        super().__init__(observation_space, action_space, config, seed)
        self._habit_config = replace(config, units=config.habit_units, batch=config.habit_batch)
        self._habit = PlainBuilder(observation_space, action_space, self._habit_config, seed + 1).network
        self._none, scene = int(observation_space["message"].n) - 1, observation_space["scene"]
        bounded = scene.bounded_below & scene.bounded_above & (scene.low < scene.high)
        self._low = np.where(bounded, scene.low, -SPAN / 2)
        self._width = np.where(bounded, scene.high, SPAN / 2) - self._low

    def _normalised(self, scenes: Array) -> Array:
        return np.asarray(SPAN * ((scenes - self._low) / self._width - 0.5))

    def act_batch(self, observations: Observation) -> Array:
        actions, messages = super().act_batch(observations), observations["message"]
        if self._config.habit_epochs and (alone := messages == self._none).any():
            streams = self.streams(len(actions))
            scenes, own = self._normalised(observations["scene"][alone]), streams[alone]
            actions[alone] = sample(self._habit, scenes, messages[alone], own)
            streams[alone] = own
        return actions

    def imitate(self, experience: Experience) -> None:
        super().imitate(experience)
        if epochs := self._config.habit_epochs:
            kept = _distinct(experience)
            scenes, messages, actions = (column[kept] for column in experience)
            unaided = Experience(self._normalised(scenes), np.full_like(messages, self._none), actions)
            rng = np.random.default_rng([0 if self._streams is None else self._streams[0], 1])
            config = self._habit_config
            self._habit = clone(self._habit, unaided, config, config.habit_rate, epochs, rng)

    def weights(self) -> dict[str, Array]:
        return super().weights() | with_prefix("habit", self._habit._asdict())

    def load_weights(self, weights: Mapping[str, Array]) -> None:
        super().load_weights(weights)
        self._habit = self._habit.with_weights(under_prefix("habit", weights))


AUTONOMY = PLUS._replace(name="abig-autonomy", config=Config, builder=Builder)
train, load = train_function_of(AUTONOMY), AUTONOMY.load
