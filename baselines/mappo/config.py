"""MAPPO's settings."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from buildworld import SettingError

from ..limits import AtMost, Checked, Whole
from ..nn.matmul import WIDTH


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    """MAPPO's settings."""

    folder_fields = ("role",)

    role: Literal["both", "architect", "builder"] = "both"
    """Who learns. A builder is given the task's reward, which ABIG's builder never is."""
    partner: tuple[str, ...] = ("oracle",)
    """The fixed agents beside one role, which share out the sub-environments: built-in names, run folders
    or file.py:name."""
    memory: Literal["none", "episode", "trial"] = "none"
    """What an actor remembers, in a GRU."""
    trial_episodes: Annotated[int, Whole(1, 10_000)] = 1
    """The episodes of a trial. Each trial has a fresh partner."""
    lookahead: bool = False
    """Whether the architect is given what each of the builder's actions would gain, by the public model."""
    symmetric: bool = False
    """Whether an actor is a small one for each symbol, all with the same weights. It needs memory, and an
    architect needs lookahead."""
    responsive: bool = False
    """Whether the builder starts with large weights from the message to its action, so that a code can begin
    where pictures would drown the message."""
    units: Annotated[int, Whole(WIDTH, 4096)] = 128
    """In each hidden layer of an actor: a multiple of 32."""
    critic_units: Annotated[int, Whole(WIDTH, 4096)] = 64
    """In each of the critic's two hidden layers: a multiple of 32."""
    rounds: Annotated[int, Whole(0, 1_000_000)] = 200
    """Each collects a rollout from fresh trials, and learns from it."""
    num_envs: Annotated[int, Whole(1, 1_000_000)] = 128
    """Sub-environments."""
    rollout_moves: Annotated[int, Whole(0, 10_000_000)] = 0
    """Of each sub-environment in a round. 0 is a whole trial."""
    sequence_length: Annotated[int, Whole(1, 10_000_000)] = 40
    """The most steps that a GRU's gradients go back through time."""
    epochs: Annotated[int, Whole(1, 100_000)] = 2
    """Passes over a rollout."""
    minibatches: Annotated[int, Whole(1, 1_000_000)] = 8
    """In each pass."""
    learning_rate: Annotated[float, AtMost(10)] = 6e-3
    """Adam's learning rate in the first round. It falls in a straight line towards 0."""
    max_grad_norm: Annotated[float, AtMost(1e6)] = 0.5
    """Of each network's gradients."""
    discount: Annotated[float, AtMost(1)] = 0.8
    """Of rewards."""
    gae_lambda: Annotated[float, AtMost(1)] = 0.3
    """The lambda of generalised advantage estimation."""
    clip: Annotated[float, AtMost(10)] = 0.3
    """The clip range: how far an update may move the ratio of an action's probabilities."""
    entropy: Annotated[float, AtMost(1000)] = 0.0
    """The weight of the entropy bonus."""
    marginal_entropy: Annotated[float, AtMost(1000)] = 0.3
    """The weight of the entropy of a minibatch's mean policy, which keeps every symbol and action in use."""
    log_barrier: Annotated[float, AtMost(1000)] = 0.02
    """The weight of KL(uniform ‖ policy). Unlike entropy, it brings back a choice that has almost gone."""
    value_weight: Annotated[float, AtMost(1000)] = 0.1
    """The weight of the value loss in an actor with memory or pictures, which has a value head."""
    shaping: Annotated[float, AtMost(1000)] = 1.0
    """What a move earns, on top of the reward, for each move-to-go fewer. Maze-v0 has none."""
    shaping_clip: Annotated[float, AtMost(1e6)] = 1e6
    """The most moves-to-go that one move counts for, either way."""
    imitation: Annotated[float, AtMost(1000)] = 0.0
    """What a continuous action costs for each unit of its L1 distance from the world's controller's."""
    curiosity: Annotated[float, AtMost(1000)] = 0.0
    """The mean bonus for a move, shared out by an ICM's prediction error. It needs torch."""

    def __post_init__(self) -> None:
        super().__post_init__()
        partners: Any = self.partner if isinstance(self.partner, list | tuple) else [self.partner]
        object.__setattr__(self, "partner", tuple(partners))
        if not 1 <= len(self.partner) <= self.num_envs:
            raise SettingError(f"partner must name from 1 to num_envs={self.num_envs} agents")
        for name in ("units", "critic_units"):
            if getattr(self, name) % WIDTH:
                raise SettingError(f"{name} must be a multiple of {WIDTH}, not {getattr(self, name)}")
        if self.symmetric and (self.memory == "none" or self.responsive):
            raise SettingError("symmetric needs memory, and does not go with responsive")
        if self.symmetric and self.role != "builder" and not self.lookahead:
            raise SettingError("a symmetric architect sees neither scene nor goal, so it needs lookahead")
        if self.memory == "trial" and self.trial_episodes == 1:
            raise SettingError("memory=trial needs trial_episodes of 2 or more: for one, use memory=episode")
