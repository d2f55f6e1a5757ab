"""The settings of online learning."""

from dataclasses import dataclass
from typing import Annotated, Literal

from buildworld import SettingError

from ..abig_plus.config import Config as PlusConfig
from ..limits import AtMost, Below, Checked, Whole


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    """The settings of online learning."""

    folder_fields = ("control",)

    then: tuple[str, ...] = ("hline", "grasp", "vline")
    """The tasks that follow the environment's own. In the stacking world these are goals."""
    control: Literal["none", "no-intent", "frozen"] = "none"
    """no-intent learns under random messages; frozen stops learning when the task first changes."""
    iterations: Annotated[int, Whole(1, 100_000)] = 10
    """On each task. Each begins with a score, and ends with a checkpoint."""
    rounds: Annotated[int, Whole(1, 100_000)] = 5
    """In each iteration. After each round both agents learn."""
    episodes: Annotated[int, Whole(1, 100_000)] = 16
    """In each round."""
    scored_episodes: Annotated[int, Whole(1, 1_000_000)] = 200
    """For each score. They have no random messages, and nobody learns from them."""
    babbling: Annotated[float, AtMost(1)] = 0.2
    """The share of its messages that the architect draws at random, in place of a modelling frame."""
    window: Annotated[int, Whole(1, 10_000_000)] = 5000
    """The latest moves that each agent remembers."""
    updates: Annotated[int, Whole(1, 10_000)] = 8
    """Of each network, after each round."""
    batch: Annotated[int, Whole(1, 10_000)] = 256
    """Moves in each update."""
    units: Annotated[int, Whole(1, 4096)] = 32
    """In each of the two hidden layers of both networks."""
    architect_rate: Annotated[float, Below(10)] = 3e-3
    """Adam's learning rate for the model of the builder."""
    builder_rate: Annotated[float, Below(10)] = 1e-3
    """Adam's learning rate for the builder's network."""
    table_rate: Annotated[float, Below(10)] = 0.02
    """Adam's learning rate for each agent's table of action logits for each message."""
    balance: Literal["both", "actions", "none"] = "both"
    """What weighs equally in self-imitation, as in abig-plus."""
    sharpening: Annotated[float, AtMost(100)] = 1.5
    """The builder acts on its logits times this, and then imitates what it did."""
    simulations: Annotated[int, Whole(0, 100_000)] = 0
    """Of the tree search, for each message. With 0 the architect looks one move ahead."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.then, tuple | list) or not all(isinstance(task, str) for task in self.then):
            raise SettingError(f'then must be a list of names, such as ["hline"], not {self.then!r}')

    @property
    def at_play(self) -> PlusConfig:
        """Between rounds the agents are those of abig-plus."""
        episodes = max(self.episodes, self.scored_episodes)
        return PlusConfig(
            units=self.units, simulations=self.simulations, modelling_episodes=episodes, guiding_episodes=1
        )
