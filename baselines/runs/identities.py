"""What makes a run the run that it is: its algorithm, settings, seed and own code."""

import dataclasses
import json
import os
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from buildworld import (
    Problem,
    Run,
    derive_seed,
    fingerprint,
    identity_of,
    plain_spec,
)


def stored_form(value: Any) -> Any:
    """A live part is stored by its name alone."""

    def named(part: Any) -> Any:
        if isinstance(part, np.generic | np.ndarray):
            return part.tolist()
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        return getattr(part, "__name__", type(part).__name__)

    stored = json.loads(json.dumps(value, default=named))
    return plain_spec(stored) if isinstance(stored, str) else stored


def _lasting(value: Any) -> Any:
    """Of an object that acts only the class counts, as it may change while it plays."""
    if isinstance(value, tuple):
        return [_lasting(each) for each in value]
    acts = callable(value) or hasattr(value, "act") or hasattr(value, "act_batch")
    is_code = isinstance(value, type | partial) or hasattr(value, "__code__")
    return type(value) if acts and not is_code else value


def _own_code(problem: Problem, config: Any) -> str | None:
    """A fingerprint of the user's world, tasks, parts and partner, if there are any."""
    world, *code = problem.code()
    code += [] if world.__module__.startswith("buildworld.") else [world]
    parts = (identity_of(getattr(config, each.name)) for each in dataclasses.fields(config))
    code += [_lasting(part) for part in parts if not isinstance(part, str | Number | None)]
    return fingerprint(code, unreadable="unreadable") if code else None


def planned_run(out: str | Path, algorithm: str, problem: Problem, config: Any, seed: int) -> Run:
    """The run that these arguments describe, with the plain values that its folder will hold."""
    derive_seed(seed)  # refuses a bad one
    plain = {each.name: stored_form(getattr(config, each.name)) for each in dataclasses.fields(config)}
    return Run(
        path=Path(out),
        algorithm=algorithm,
        id=problem.id,
        settings=problem.settings,
        config=plain,
        seed=int(seed),
        code=_own_code(problem, config),
    )


def recipe(run: Run) -> str:
    """All that fixes a run but its seed, as text that is equal for equal settings."""
    text = json.dumps([run.algorithm, run.id, run.settings, run.config])
    return json.dumps(json.loads(text, parse_int=float), sort_keys=True)  # 1 and 1.0 are one value


def identity(run: Run) -> str:
    """The same for two runs that train the same thing, wherever they lie."""
    return f"{run.seed} {recipe(run)}"


def is_of(stored_identity: str, run: Run) -> bool:
    """Whether an identity is this run's, but for settings that did not exist when it was stored."""
    seed, _, text = stored_identity.partition(" ")
    algorithm, id, settings, config = json.loads(text)
    then = {"settings": run.settings | settings, "config": run.config | config}
    stored = dataclasses.replace(run, algorithm=algorithm, id=id, seed=int(seed), **then)
    return identity(stored) == identity(run)
