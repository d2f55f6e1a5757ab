"""PPO's settings."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ..limits import AtMost, Checked, Whole

RENAMED_SETTINGS = {"rate": "learning_rate", "trace": "gae_lambda"}
"""From their names in runs of format 1."""


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    """PPO's settings."""

    folder_fields = ("role",)

    role: Literal["architect", "builder"] = "architect"
    """Who learns. A builder is given the task's reward, which ABIG's builder never is."""
    partner: str = "oracle"
    """The fixed agent in the other role: a built-in name, a run folder or file.py:name."""
    rounds: Annotated[int, Whole(0, 1_000_000)] = 500
    """Each plays its episodes, learns from them, and stores a checkpoint."""
    episodes: Annotated[int, Whole(2, 1_000_000)] = 128
    """In each round, one in each sub-environment."""
    units: Annotated[int, Whole(1, 4096)] = 128
    """In each of the two hidden layers of the policy and of the critic."""
    epochs: Annotated[int, Whole(1, 100_000)] = 3
    """Passes over a round's moves."""
    batch: Annotated[int, Whole(2, 1_000_000)] = 512
    """Moves in each minibatch."""
    learning_rate: Annotated[float, AtMost(10)] = 5e-3
    """Adam's learning rate in the first round. It falls in a straight line towards 0."""
    discount: Annotated[float, AtMost(1)] = 0.8
    """Of rewards."""
    gae_lambda: Annotated[float, AtMost(1)] = 0.3
    """The lambda of generalised advantage estimation."""
    clip: Annotated[float, AtMost(10)] = 0.3
    """The clip range: how far an update may move the ratio of an action's probabilities."""
    entropy: Annotated[float, AtMost(1000)] = 0.02
    """The weight of the entropy bonus."""
    shaping: Annotated[float, AtMost(1000)] = 1.0
    """What an architect earns, on top of the reward, for each move-to-go fewer. A builder gets none."""
