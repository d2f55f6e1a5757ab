"""`buildworld list`"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass

from ..agents.loading import shipped_agents
from ..agents.runs import trainer
from ..core import registry
from ..core.code import plugins
from .arguments import parse


@dataclass
class List:
    """Show the environments with their default settings, the named agents, and what can be trained."""


def _summary(thing: object) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]


def main(words: Sequence[str]) -> None:
    parse(List, "list", words)
    print("Environments")
    for id in registry.ids():
        settings = registry.problem_of(id, {}).settings
        print(f"  {id}  {_summary(registry.builder_of(id))}")
        print("    " + " ".join(f"{name}={value}".replace(" ", "") for name, value in settings.items()))
    print("\nAgents")
    described = shipped_agents()
    for name in dict.fromkeys([*described, *plugins("agents")]):
        print(
            f"  {name:<11}{described[name].summary if name in described else plugins('agents')[name].value}"
        )
    print("\nAlgorithms, for buildworld train")
    for name in plugins("trainers"):
        print(f"  {name:<11}{_summary(trainer(name))}")
