"""`buildworld list`"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..agents.loading import built_in_agents
from ..agents.runs import trainer
from ..core import registry
from ..core.code import plugins
from .arguments import parse


@dataclass
class List:
    """Show the environments with their default settings, the agents and the algorithms."""


def _summary(thing: object) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]


def _print_columns(summaries: Mapping[str, str]) -> None:
    width = max(map(len, summaries), default=0)
    for name, summary in summaries.items():
        print(f"  {name:<{width}}  {summary}")


def main(words: Sequence[str]) -> None:
    parse(List, "list", words)
    print("Environments")
    for id in registry.ids():
        settings = registry.problem_of(id, {}).settings
        print(f"  {id}  {_summary(registry.world_function(id))}")
        print("    " + " ".join(f"{name}={value}".replace(" ", "") for name, value in settings.items()))
    print("\nAgents")
    described = {name: agent.summary for name, agent in built_in_agents().items()}
    _print_columns(
        described
        | {name: _summary(point.load()) for name, point in plugins("agents").items() if name not in described}
    )
    print("\nAlgorithms, for buildworld train")
    _print_columns({name: _summary(trainer(name)) for name in plugins("trainers")})
