"""What makes a run the run that it is: its algorithm, settings, seed and own code."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from buildworld import Problem, Run, derive_seed
from buildworld.extend import is_own_code, plain_spec, run_named_by, with_current_names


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


def planned_run(out: str | Path, algorithm: str, problem: Problem, config: Any, seed: int) -> Run:
    """The run that these arguments describe, with the plain values that its folder will hold."""
    derive_seed(seed)  # refuses a bad one
    values = {each.name: getattr(config, each.name) for each in dataclasses.fields(config)}
    run = Run(
        path=Path(out).expanduser(),
        algorithm=algorithm,
        id=problem.id,
        settings=problem.settings,
        config={name: stored_form(value) for name, value in values.items()},
        seed=int(seed),
        inputs={name: used.files for name, value in values.items() if (used := run_named_by(value))},
    )
    parts = [name for name, value in values.items() if is_own_code(value)]
    return dataclasses.replace(run, own_code=[algorithm] * run.has_own_algorithm + problem.own_code + parts)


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
    then = {"settings": run.settings | settings, "config": run.config | with_current_names(algorithm, config)}
    stored = dataclasses.replace(run, algorithm=algorithm, id=id, seed=int(seed), **then)
    return identity(stored) == identity(run)
