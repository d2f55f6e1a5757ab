"""Filling a run folder as training goes, so that a run that is stopped resumes where it was."""

import csv
import dataclasses
import hashlib
import io
import json
import math
import os
import time
from collections.abc import Mapping
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from buildworld import (
    Agent,
    Array,
    Episodes,
    Problem,
    Run,
    SettingError,
    StoredDataError,
    derive_seed,
    episode_seeds,
    fingerprint,
    identity_of,
    plain_spec,
    rollouts,
    success_interval,
    trainer,
    write_whole,
)

MANIFEST, METRICS, WEIGHTS, CHECKPOINT = (
    "run.json",
    "metrics.csv",
    "weights.safetensors",
    "checkpoint.safetensors",
)
EVALUATION_EPISODES = 1000
EVERY_ROW_UP_TO = 500
_CLOCKS = {"seconds": time.perf_counter, "processor_seconds": time.process_time}
_TRAINERS = "trainer/"
"""Keeps the trainer's names in a checkpoint apart from ours."""


def _packed(arrays: Mapping[str, Array]) -> bytes:
    import safetensors.numpy  # not at the top, so that pages and tables need no extra

    # safetensors writes an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})


def _checksum(arrays: Mapping[str, Array]) -> Array:
    return np.frombuffer(hashlib.sha256(_packed(arrays)).digest(), np.uint8)


def read_weights(run: Run) -> dict[str, Array]:
    import safetensors.numpy

    try:
        return safetensors.numpy.load(run.file(WEIGHTS))
    except (safetensors.SafetensorError, KeyError) as error:
        raise StoredDataError(f"{run.path / WEIGHTS} does not hold weights: {error}") from None


def read_metrics(run: Run) -> list[dict[str, float]]:
    """The rows of a finished run. A row leaves out the metrics that were not measured then."""
    content = run.file(METRICS)
    try:
        rows = csv.DictReader(io.StringIO(content.decode(), newline=""))
        read = [{name: float(value) for name, value in row.items() if value} for row in rows]
    except (ValueError, TypeError, csv.Error) as error:
        raise StoredDataError(f"{run.path / METRICS} is not a table of numbers: {error}") from None
    if not all(math.isfinite(row.get("episodes", math.nan)) for row in read):
        raise StoredDataError(f"{run.path / METRICS} has a row with no number of episodes")
    return read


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


def read_run(path: Path) -> Run:
    """A stored run, with the default of each setting that its algorithm has gained since."""
    run = Run.read(path)
    try:
        known = dataclasses.fields(trainer(run.algorithm).Config)
    except SettingError:  # the algorithm's package is not installed
        return run
    defaults = {
        each.name: stored_form(each.default) for each in known if each.default is not dataclasses.MISSING
    }
    return dataclasses.replace(run, config=defaults | run.config)


def recipe(run: Run) -> str:
    """All that fixes a run but its seed, as text that is equal for equal settings."""
    text = json.dumps([run.algorithm, run.id, run.settings, run.config])
    return json.dumps(json.loads(text, parse_int=float), sort_keys=True)  # 1 and 1.0 are one value


def identity(run: Run) -> str:
    """The same for two runs that train the same thing, wherever they lie."""
    return f"{run.seed} {recipe(run)}"


def _is_of(stored_identity: str, run: Run) -> bool:
    """Whether an identity is this run's, but for settings that did not exist when it was stored."""
    seed, _, text = stored_identity.partition(" ")
    algorithm, id, settings, config = json.loads(text)
    then = {"settings": run.settings | settings, "config": run.config | config}
    return identity(dataclasses.replace(run, algorithm=algorithm, id=id, seed=int(seed), **then)) == identity(
        run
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


def verified(run: Run) -> Run:
    """The run, once each of its files is known to be whole."""
    for name in run.files:
        run.file(name)
    return run


def existing_run(planned: Run) -> Run | None:
    """The same run, finished or not, if its folder holds it already. Anything else there is refused."""
    folder, advice = planned.path, "choose another --out, or pass --overwrite"
    if not (folder / MANIFEST).exists():
        if folder.is_file() or any((folder / name).exists() for name in (METRICS, WEIGHTS, CHECKPOINT)):
            raise StoredDataError(f"{folder} holds other results, and no {MANIFEST}: {advice}")
        return None
    found = read_run(folder)
    for part in ("algorithm", "id", "seed", "settings", "config"):
        theirs, ours = getattr(found, part), getattr(planned, part)
        pairs = (
            {name: (theirs.get(name), ours[name]) for name in ours}
            if isinstance(ours, dict)
            else {part: (theirs, ours)}
        )
        for name, (stored, asked) in pairs.items():
            if stored != asked:
                raise StoredDataError(f"{folder} holds a run with {name}={stored}, not {asked}: {advice}")
    if found.code != planned.code:
        raise StoredDataError(
            f"your own code or partner has changed since the run in {folder} was begun: {advice}"
        )
    return verified(found)


def holds_no_work(folder: Path) -> bool:
    """Whether a folder has only the manifest of a run that never reached a checkpoint."""
    return [path.name for path in folder.glob("[!.]*")] == [MANIFEST] and Run.read(folder).result is None


class Recorder:
    """Opens a run folder, and takes up its checkpoint if it has one.

    A checkpoint is a single file, replaced in one step, so no moment of a crash leaves it half written.
    """

    def __init__(self, planned: Run, overwrite: bool = False) -> None:
        import safetensors  # noqa: F401 - without the extra, fail now and not at the first checkpoint

        found = None if overwrite else existing_run(planned)
        self.run = found or planned
        self.metrics: list[dict[str, float]] = []
        """A row for each checkpoint so far."""
        self.checkpoint: dict[str, Array] = {}
        """The arrays of the checkpoint to resume from, if there is one."""
        self._began = {name: clock() for name, clock in _CLOCKS.items()}
        if found is None:
            # In this order, a crash at any point leaves a folder that the same command can take up.
            self._remove(CHECKPOINT)
            planned.write()
            self._remove(METRICS, WEIGHTS)
        elif self.finished:
            self._remove(CHECKPOINT)
        elif (planned.path / CHECKPOINT).exists():
            self._resume(planned.path / CHECKPOINT)
        self._remove(".partial-*")  # what `write_whole` leaves if it is killed

    def _remove(self, *patterns: str) -> None:
        for pattern in patterns:
            for path in self.run.path.glob(pattern):
                path.unlink(missing_ok=True)

    @property
    def finished(self) -> bool:
        return self.run.result is not None

    def _resume(self, path: Path) -> None:
        import safetensors.numpy

        advice = "delete it to train this run from its start"
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
        except (safetensors.SafetensorError, KeyError) as error:
            raise StoredDataError(f"{path} is cut short or damaged ({error}): {advice}") from None
        if not np.array_equal(arrays.pop("checksum", ()), _checksum(arrays)):
            raise StoredDataError(f"{path} was edited or damaged, as its checksum shows: {advice}")
        progress = json.loads(arrays.pop("progress").tobytes())
        if not _is_of(progress["run"], self.run):
            raise StoredDataError(f"{path} is the checkpoint of another run: {advice}")
        self.metrics = progress["metrics"]
        self.checkpoint = {name.removeprefix(_TRAINERS): array for name, array in arrays.items()}
        self._began = {name: self._began[name] - progress.get(name, progress["seconds"]) for name in _CLOCKS}

    def _spent(self) -> dict[str, float]:
        return {name: round(clock() - self._began[name], 1) for name, clock in _CLOCKS.items()}

    def _metrics_file(self) -> bytes:
        text = io.StringIO()
        columns = dict.fromkeys(name for row in self.metrics for name in row)
        writer = csv.DictWriter(text, list(columns) or ["episodes"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.metrics)
        return text.getvalue().encode()

    def save(self, metrics: Mapping[str, float], arrays: Mapping[str, Array]) -> None:
        """Add a row of metrics, with `episodes` and `success` among them, and all that resuming needs."""
        self.metrics.append(stored_form(dict(metrics)))
        if len(self.metrics) % (1 + len(self.metrics) // EVERY_ROW_UP_TO):
            return  # a checkpoint holds all rows, so writing each of very many would take quadratic time
        progress = json.dumps({"run": identity(self.run), "metrics": self.metrics, **self._spent()})
        arrays = {_TRAINERS + name: array for name, array in arrays.items()}
        arrays["progress"] = np.frombuffer(progress.encode(), np.uint8)
        write_whole(self.run.path / CHECKPOINT, _packed({**arrays, "checksum": _checksum(arrays)}))
        write_whole(self.run.path / METRICS, self._metrics_file())

    def finish(
        self,
        problem: Problem,
        architect: Agent | None,
        builder: Agent,
        weights: Mapping[str, Array],
        scores: Mapping[str, float] | None = None,
    ) -> Run:
        """Score the pair on fresh episodes, and store the run as finished, with any `scores` of its own."""
        seeds = episode_seeds(self.run.seed, EVALUATION_EPISODES, "evaluation")
        episodes = Episodes.joined(list(rollouts(problem, architect, builder, seeds)))
        success, low, high = success_interval([float(episodes.success.mean())], len(seeds))
        result = {"success": success, "low": low, "high": high, "episodes": len(seeds)}
        result["success_last"] = float(episodes.held_last.mean())
        result |= scores or {}
        result |= self._spent()
        self.run = self.run.finish(result, {WEIGHTS: _packed(weights), METRICS: self._metrics_file()})
        self._remove(CHECKPOINT)
        return self.run
