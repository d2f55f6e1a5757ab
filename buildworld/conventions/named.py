"""The conventions under their names, each a matched pair."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..agents.protocol import Shipped
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER
from .commands import CommandArchitect, CommandBuilder
from .feedback import FeedbackArchitect, FeedbackBuilder
from .halves import ContextualCode, DriftingCode, Half
from .learned import TRAINED_ON, NetworkArchitect, NetworkBuilder, PlanningArchitect
from .novice import FrozenNovice


def _pair(
    summary: str, architect: Callable[..., Half], builder: Callable[..., Half], **style: Any
) -> Shipped:
    def load(problem: Problem, role: str, seed: int = 0) -> Half:
        return (architect if role == ARCHITECT else builder)(problem, seed, **style)

    return Shipped(load, f"a convention: {summary}", on_request=True)


def _learned(method: str, architect: Callable[..., Half]) -> Shipped:
    def load(problem: Problem, role: str, seed: int = 0, split: str = "practice") -> Half:
        return (architect if role == ARCHITECT else NetworkBuilder)(problem, seed, method, split)

    return Shipped(load, f"a convention that {method} invented", ids=(TRAINED_ON[0],), on_request=True)


_COMMANDS, _FEEDBACK = (CommandArchitect, CommandBuilder), (FeedbackArchitect, FeedbackBuilder)

COMMANDS = _pair("a symbol is the next action", *_COMMANDS)
SYNONYMS = _pair("commands, with three symbols an action", *_COMMANDS, synonyms=3)
DRIFT = _pair("commands, dealt again in the second or third episode", *_COMMANDS, code=DriftingCode)
RELATIVE = _pair("a symbol is the next action's offset from the last", *_COMMANDS, relative=True)
CONTEXTUAL = _pair("commands, in another code while something is held", *_COMMANDS, code=ContextualCode)
FEEDBACK = _pair("a symbol says whether the last move was good", *_FEEDBACK)
MIXED = _pair("a symbol says that the last move was good, or is a command", *_FEEDBACK, commands=True)
LAGGING = _pair("feedback on the move before last", *_FEEDBACK, lag=1)
FROZEN_ABIG = _learned("abig", partial(PlanningArchitect, depth=2))
FROZEN_ABIG_PLUS = _learned("abig-plus", partial(PlanningArchitect, depth=1))
FROZEN_MAPPO = _learned("mappo", NetworkArchitect)
FROZEN_NOVICE = Shipped(
    lambda problem, role, seed=0: FrozenNovice(problem, seed),
    "novice, as the first-contact suite has frozen it",
    roles=(BUILDER,),
    on_request=True,
)
