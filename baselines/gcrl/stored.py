"""Stored actors: to play, to teach with, or to train further."""

import os
from pathlib import Path

from buildworld import Array, Problem, Run, SettingError

from ..runs.recorder import read_weights
from ..shipped import PRETRAINED
from .agent import Policy
from .config import Learning

ID = "FetchStackGoal-v0"
CRITICS = "critics."
"""How the names of their layers begin, in a run's weights."""
SHIPPED = {"gcrl": "gcrl", "naive": "gcrl"} | {name: name for name in ("pedagogical", "literal", "pragmatic")}
"""The folder of `pretrained/` for each name."""


def load(run: Run, problem: Problem | None = None, role: str = "builder") -> Policy:
    return Policy(Learning(units=run.config.get("units", 0)).units, read_weights(run))


def shipped_as(run: Run) -> str:
    return f"{'pedagogical' if run.config.get('bonus') else 'gcrl'}/{run.id}"


def run_with_actor(setting: str, spec: str | os.PathLike[str]) -> Run:
    """The run that a shipped name or a folder stands for."""
    folder = PRETRAINED / SHIPPED[spec] / ID if isinstance(spec, str) and spec in SHIPPED else Path(spec)
    if not os.path.isdir(folder.expanduser()):  # noqa: PTH112 - Path raises on too long a name
        raise SettingError(f"{setting}={spec} is no run folder, and none of: {', '.join(SHIPPED)}")
    run = Run.read(folder.expanduser())
    if run.algorithm not in ("gcrl", "teaching"):
        raise SettingError(f"{setting}={spec} is a run of {run.algorithm}: give one of gcrl or teaching")
    return run


def starting_weights(config: Learning) -> dict[str, Array]:
    assert config.start_from is not None
    run = run_with_actor("start_from", config.start_from)
    if (units := run.config.get("units")) != config.units:
        raise SettingError(
            f"start_from={config.start_from} has {units} units, not {config.units}: pass --units {units}"
        )
    load(run)  # refuses weights that hold no actor
    return read_weights(run)
