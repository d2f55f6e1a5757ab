"""Making ABIG's agents: for training or from a run, with our parts or the user's."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gymnasium.spaces import Discrete

from buildworld import (
    AgentError,
    Array,
    BatchAgent,
    Problem,
    Run,
    SettingError,
    StoredDataError,
    UnfitError,
    load_agent,
    make,
)
from buildworld.extend import construct

from ..parts import fresh_part
from ..runs.recorder import read_weights
from .agents import SEARCHES, Architect, Builder
from .config import Config

OURS = "abig"
PROTOCOLS = "protocols"
MAX_FRAME_BYTES = 2**32


class Variant(NamedTuple):
    """An algorithm that runs ABIG's loop with parts of its own."""

    name: str
    config: type[Config]
    architect: type[Architect]
    builder: type[Builder]
    guide: Callable[[BatchAgent, int, Any], BatchAgent] = lambda architect, messages, config: architect
    """Who speaks in the guiding frames."""


ABIG = Variant("abig", Config, Architect, Builder)


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    problem: Problem = make(id, **settings).problem
    if problem.solo:
        raise SettingError(f"ABIG needs an architect, and {problem.id} has none")
    if not problem.has_channel:
        raise SettingError(f"ABIG needs an architect that sends symbols, and that of {problem.id} does not")
    if problem.timing != "turns":
        raise SettingError("ABIG needs timing='turns': its builder answers the message of the same move")
    if not isinstance(problem.action_space("builder"), Discrete):
        raise SettingError(f"ABIG needs a builder with discrete actions, and that of {problem.id} has none")
    episodes = max(config.modelling_episodes, config.guiding_episodes)
    needed = 4 * episodes * problem.horizon * (problem.world.scene_space.low.size + problem.messages)
    if needed > MAX_FRAME_BYTES:
        raise SettingError(
            f"a frame of {episodes} episodes would hold {needed / 2**30:,.0f} GiB with these "
            f"settings, and the limit is {MAX_FRAME_BYTES // 2**30} GiB: use fewer episodes"
        )
    return problem


def _is_ours(planner: Any) -> bool:
    return isinstance(planner, str) and planner in SEARCHES


def _spaces(problem: Problem) -> tuple[Any, Any]:
    return problem.observation_space("builder"), problem.action_space("builder")


def make_architect(problem: Problem, config: Config, variant: Variant = ABIG) -> Architect:
    planner = None if _is_ours(config.planner) else fresh_part(config.planner)
    if isinstance(planner, type):
        planner = construct(planner, problem, "architect")
    if planner is not None and not callable(planner):
        raise AgentError(
            f"{config.planner} is not a planner: planner(states, model, builder_model) must work"
        )
    return variant.architect(_spaces(problem), problem.model, config, planner)


def make_builder(
    problem: Problem,
    config: Config,
    seed: int,
    variant: Variant = ABIG,
    part: Callable[[Any], Any] = fresh_part,
) -> Any:
    if config.builder == OURS:
        return variant.builder(*_spaces(problem), config, seed)
    kind = part(config.builder)
    if not hasattr(kind, "imitate"):
        raise AgentError(f"{config.builder} is not a learning builder: it has no imitate(experience)")
    seeded = isinstance(kind, type) and "seed" in inspect.signature(kind).parameters
    return load_agent(kind, problem, "builder", **({"seed": seed} if seeded else {}))


def can_be_stored(agent: Any) -> bool:
    return all(callable(getattr(agent, name, None)) for name in ("weights", "load_weights"))


def weights_of(role: str, agent: Any) -> dict[str, Array]:
    weights = agent.weights() if can_be_stored(agent) else {}
    return {f"{role}.{name}": array for name, array in weights.items()}


def restore(role: str, agent: Any, arrays: Mapping[str, Array]) -> bool:
    """Give an agent its stored weights, and say whether there were any."""
    own = {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{role}.")}
    if own:
        agent.load_weights(own)
    return bool(own)


def read_protocols(run: Run) -> Array | None:
    """P(action | message) [iterations + 1, M, A] of the builder after 0, 1, ... guiding frames.

    A table that was not measured is NaN, and a run from before they were stored gives None.
    """
    return read_weights(run).get(PROTOCOLS)


def load(run: Run, problem: Problem, role: str, **changes: Any) -> Any:
    """A trained agent. `changes` replace settings of the run, such as `simulations`."""
    return load_variant(ABIG, run, problem, role, changes)


def load_variant(variant: Variant, run: Run, problem: Problem, role: str, changes: Mapping[str, Any]) -> Any:
    planning = "simulations", "exploration", "discount", "leaf_weight", "planner"
    playing = planning if role == "architect" else ("builder",)
    for name in changes.keys() - playing:
        raise AgentError(f"a trained {role} takes no argument {name!r}. Choose from: {', '.join(playing)}")
    part = playing[-1]
    # A stored name is never imported: whoever wants the user's part back names it again.
    if not _is_ours(run.config.get(part)) and part not in changes:
        raise UnfitError(
            f"{run.path} was trained with the {part} {run.config.get(part)}, and a stored run never imports "
            f"code: name it again with --{role}-args {part}=FILE.py:NAME"
        )
    known = {each.name for each in dataclasses.fields(variant.config)}
    config = variant.config(
        **{name: value for name, value in run.config.items() if name in known} | dict(changes)
    )
    agent = (
        make_architect(problem, config, variant)
        if role == "architect"
        else make_builder(problem, config, 0, variant)
    )
    if not restore(role, agent, read_weights(run)):
        raise StoredDataError(f"{run.path} holds no weights for its {role}, which had no weights() method")
    return agent
