"""abig-plus as a trainer: ABIG's loop, given our parts."""

from typing import Any

from buildworld import Problem, Run

from .. import shipping
from ..abig.train import train_function_of
from ..abig.variants import Variant, load_variant
from .agents import Architect, Builder, guide
from .config import Config

PLUS = Variant("abig-plus", Config, Architect, Builder, guide)
train = train_function_of(PLUS)


def load(run: Run, problem: Problem, role: str, **changes: Any) -> Any:
    """A trained agent. `changes` replace settings of the run, such as `simulations`."""
    return load_variant(PLUS, run, problem, role, changes)


def shipped_as(run: Run) -> str | None:
    """The controls are left out: the pretrained `no-intent` and `untrained` are ABIG's."""
    if run.config["control"] != "none":
        return None
    return f"{shipping.shipped_as(run)}-{run.settings['messages']}-messages"
