"""abig-plus as a trainer: ABIG's loop, given our parts."""

from pathlib import Path
from typing import Any

from buildworld import Problem, Run

from .. import shipping
from ..abig.parts import Variant, load_variant, trainable_problem
from ..abig.train import iterate
from .agents import Architect, Builder, guide
from .config import Config

PLUS = Variant("abig-plus", Config, Architect, Builder, guide)


def train(
    id: str = "BuildWorld-v0",
    config: Config = Config(),  # noqa: B008 - it is frozen
    *,
    out: str | Path,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train a pair into the run folder `out`, or resume the run that is there."""
    return iterate(PLUS, trainable_problem(id, config, **settings), config, out, seed, overwrite, progress)


def load(run: Run, problem: Problem, role: str, **changes: Any) -> Any:
    """A trained agent. `changes` replace settings of the run, such as `simulations`."""
    return load_variant(PLUS, run, problem, role, changes)


def shipped_as(run: Run) -> str | None:
    """The controls are left out: the shipped `no-intent` and `untrained` are ABIG's."""
    if run.config["control"] != "none":
        return None
    return f"{shipping.shipped_as(run)}-{run.settings['messages']}-messages"
