"""The settings of the explorers that PPO trains."""

from dataclasses import dataclass
from typing import Annotated

from ... import ppo
from ...limits import AtMost, Checked, Whole


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    """The explorer's settings."""

    curiosity: Annotated[float, AtMost(1000)] = 0.0
    """The mean bonus for a step, shared out by an ICM's prediction error. The agent ppo-icm has 0.002."""
    rounds: Annotated[int, Whole(0, 1_000_000)] = 100
    """Each learns from mazes with a trail of apples, then from mazes without, and stores a checkpoint."""
    rows: Annotated[int, Whole(2, 1_000_000)] = 96
    """Sub-environments, each with its own maze."""
    steps: Annotated[int, Whole(1, 1_000_000)] = 256
    """Of each sub-environment, in each half of a round."""
    frames: Annotated[int, Whole(1, 256)] = 4
    """The latest observations that the policy sees, each with the action that led to it."""
    units: Annotated[int, Whole(1, 4096)] = 64
    """In each of the two hidden layers of the policy and of the critic."""
    epochs: Annotated[int, Whole(1, 100_000)] = 2
    """Passes over the steps of each half."""
    batch: Annotated[int, Whole(2, 1_000_000)] = 1024
    """Steps in each minibatch."""
    learning_rate: Annotated[float, AtMost(10)] = 3e-3
    """Adam's learning rate in the first round. It falls in a straight line towards 0."""
    discount: Annotated[float, AtMost(1)] = 0.98
    """Of rewards."""
    gae_lambda: Annotated[float, AtMost(1)] = 0.9
    """The lambda of generalised advantage estimation."""
    clip: Annotated[float, AtMost(10)] = 0.2
    """The clip range: how far an update may move the ratio of an action's probabilities."""
    entropy: Annotated[float, AtMost(1000)] = 0.01
    """The weight of the entropy bonus."""

    @property
    def of_ppo(self) -> ppo.Config:
        return ppo.Config(**{name: value for name, value in vars(self).items() if hasattr(ppo.Config, name)})
