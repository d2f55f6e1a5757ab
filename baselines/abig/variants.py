"""Making the agents of ABIG or of a variant: for training or from a run, with our parts or the user's."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from buildworld import AgentError, Array, BatchAgent, Problem, Run, StoredDataError, load_agent
from buildworld.extend import construct

from ..nn.network import under_prefix, with_prefix
from ..parts import fresh_part, needs_naming
from ..runs.recorder import read_weights
from .agents import SEARCHES, Architect, Builder
from .config import Config

OURS = "abig"


class Variant(NamedTuple):
    """An algorithm that runs ABIG's loop with parts of its own."""

    name: str
    config: type[Config]
    architect: Callable[..., Architect]
    builder: Callable[..., Builder]
    guide: Callable[[BatchAgent, int, Any], BatchAgent] = lambda architect, messages, config: architect
    """Who speaks in the guiding frames."""
    narrow: tuple[Callable[..., Architect], Callable[..., Builder]] | None = None
    """The agents that train where `message_every` is above 1. They take that number first."""

    def for_channel(self, message_every: int) -> "Variant":
        if self.narrow is None or message_every == 1:
            return self
        architect, builder = self.narrow
        return self._replace(
            architect=partial(architect, message_every), builder=partial(builder, message_every)
        )

    def make_architect(self, problem: Problem, config: Config) -> Architect:
        planner = None if _is_ours(config.planner) else fresh_part(config.planner)
        if isinstance(planner, type):
            planner = construct(planner, problem, "architect")
        if planner is not None and not callable(planner):
            call = "planner(states, model, builder_model)"
            raise AgentError(f"{config.planner} is not a planner: {call} must work")
        return self.architect(_spaces(problem), problem.model, config, planner)

    def make_builder(
        self, problem: Problem, config: Config, seed: int = 0, part: Callable[[Any], Any] = fresh_part
    ) -> Any:
        if config.builder == OURS:
            return self.builder(*_spaces(problem), config, seed)
        kind = part(config.builder)
        if not hasattr(kind, "imitate"):
            raise AgentError(f"{config.builder} is not a learning builder: it has no imitate(experience)")
        seeded = isinstance(kind, type) and "seed" in inspect.signature(kind).parameters
        return load_agent(kind, problem, "builder", **({"seed": seed} if seeded else {}))

    def load(self, run: Run, problem: Problem, role: str, **changes: Any) -> Any:
        """A trained agent. `changes` replace settings of the run, such as `simulations`."""
        planning = "simulations", "exploration", "discount", "leaf_weight", "planner"
        allowed = planning if role == "architect" else ("builder",)
        for name in changes.keys() - allowed:
            raise AgentError(
                f"a trained {role} takes no argument {name!r}. Choose from: {', '.join(allowed)}"
            )
        if not _is_ours(run.config.get(part := allowed[-1])) and part not in changes:
            raise needs_naming(run, part, role)
        known = {each.name for each in dataclasses.fields(self.config)}
        config = self.config(**{name: value for name, value in run.config.items() if name in known} | changes)
        is_the_channels = "message_every" in problem.transfer_settings  # and not a world's own setting
        trained = self.for_channel(run.settings["message_every"] if is_the_channels else 1)
        agent = (trained.make_architect if role == "architect" else trained.make_builder)(problem, config)
        if not restore(role, agent, read_weights(run)):
            raise StoredDataError(
                f"{run.path} holds no weights for its {role}, which had no weights() method"
            )
        return agent


ABIG = Variant("abig", Config, Architect, Builder)
load = ABIG.load


def _is_ours(planner: Any) -> bool:
    return isinstance(planner, str) and planner in SEARCHES


def _spaces(problem: Problem) -> tuple[Any, Any]:
    return problem.observation_space("builder"), problem.action_space("builder")


def can_be_stored(agent: Any) -> bool:
    return all(callable(getattr(agent, name, None)) for name in ("weights", "load_weights"))


def weights_of(**agents: Any) -> dict[str, Array]:
    """By role, of those agents that can be stored."""
    weights: dict[str, Array] = {}
    for role, agent in agents.items():
        weights |= with_prefix(role, agent.weights() if can_be_stored(agent) else {})
    return weights


def restore(role: str, agent: Any, arrays: Mapping[str, Array]) -> bool:
    """Give an agent its stored weights, and say whether there were any."""
    if own := under_prefix(role, arrays):
        agent.load_weights(own)
    return bool(own)
