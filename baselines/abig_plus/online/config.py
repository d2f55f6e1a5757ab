"""The settings of online learning."""

from dataclasses import dataclass
from typing import Literal

from buildworld import SettingError, one_of

from ... import abig_plus
from ...limits import check_at_most, check_below, check_whole
from ..balance import BALANCES

_WHOLE = {
    "iterations": (1, 100_000),
    "rounds": (1, 100_000),
    "episodes": (1, 100_000),
    "scored_episodes": (1, 1_000_000),
    "window": (1, 10_000_000),
    "updates": (1, 10_000),
    "batch": (1, 10_000),
    "units": (1, 4096),
    "simulations": (0, 100_000),
}


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of online learning."""

    then: tuple[str, ...] = ("hline", "grasp", "vline")
    """The tasks that follow the environment's own. On the table these are goals."""
    control: Literal["none", "no-intent", "frozen"] = "none"
    """no-intent learns under random messages; frozen stops learning when the task first changes."""
    iterations: int = 10
    """On each task. Each begins with a score, and ends with a checkpoint."""
    rounds: int = 5
    """In each iteration. After each round both agents learn."""
    episodes: int = 16
    """In each round."""
    scored_episodes: int = 200
    """For each score. They have no random messages, and nobody learns from them."""
    babbling: float = 0.2
    """The share of its messages that the architect draws at random, in place of a modelling frame."""
    window: int = 5000
    """The latest moves that each agent remembers."""
    updates: int = 8
    """Of each network, after each round."""
    batch: int = 256
    """Moves in each update."""
    units: int = 32
    """In each of the two hidden layers of both networks."""
    architect_rate: float = 3e-3
    """Adam's learning rate for the model of the builder."""
    builder_rate: float = 1e-3
    """Adam's learning rate for the builder's network."""
    table_rate: float = 0.02
    """Adam's learning rate for each agent's table of action logits for each message."""
    balance: Literal["both", "actions", "none"] = "both"
    """What weighs equally in self-imitation, as in abig-plus."""
    sharpening: float = 1.5
    """The builder acts on its logits times this, and then imitates what it did."""
    simulations: int = 0
    """Of the tree search, for each message. With 0 the architect looks one move ahead."""

    def __post_init__(self) -> None:
        if not isinstance(self.then, tuple | list) or not all(isinstance(task, str) for task in self.then):
            raise SettingError(f'then must be a list of names, such as ["hline"], not {self.then!r}')
        one_of("control", self.control, ("none", "no-intent", "frozen"))
        one_of("balance", self.balance, BALANCES)
        check_whole(self, _WHOLE)
        check_below(self, {"architect_rate": 10, "builder_rate": 10, "table_rate": 10})
        check_at_most(self, {"sharpening": 100, "babbling": 1})

    @property
    def at_play(self) -> abig_plus.Config:
        """Between rounds the agents are those of abig-plus."""
        episodes = max(self.episodes, self.scored_episodes)
        return abig_plus.Config(
            units=self.units, simulations=self.simulations, modelling_episodes=episodes, guiding_episodes=1
        )
