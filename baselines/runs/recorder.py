"""Filling a run folder as training goes, so that a run that is stopped resumes where it was."""

import csv
import dataclasses
import hashlib
import io
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from buildworld import (
    Agent,
    Array,
    Episodes,
    Problem,
    Run,
    StoredDataError,
    derive_seed,
    episode_seeds,
    rollouts,
    success_interval,
    write_whole,
)

MANIFEST, METRICS, WEIGHTS, CHECKPOINT = (
    "run.json",
    "metrics.csv",
    "weights.safetensors",
    "checkpoint.safetensors",
)
EVALUATION_EPISODES = 1000


def _packed(arrays: Mapping[str, Array]) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})


def _checksum(arrays: Mapping[str, Array]) -> Array:
    return np.frombuffer(hashlib.sha256(_packed(arrays)).digest(), np.uint8)


def read_weights(run: Run) -> dict[str, Array]:
    return safetensors.numpy.load(run.file(WEIGHTS))


def read_metrics(run: Run) -> list[dict[str, float]]:
    rows = csv.DictReader(run.file(METRICS).decode().splitlines())
    return [{name: float(value) for name, value in row.items()} for row in rows]


def planned_run(out: str | Path, algorithm: str, problem: Problem, config: Any, seed: int) -> Run:
    """The run that these arguments describe, with the plain values that its folder will hold."""
    derive_seed(seed)  # refuses a bad one
    plain = {name: stored_form(getattr(config, name)) for name in _field_names(config)}
    return Run(
        path=Path(out),
        algorithm=algorithm,
        id=problem.id,
        settings=problem.settings,
        config=plain,
        seed=int(seed),
    )


def _field_names(config: Any) -> list[str]:
    return [each.name for each in dataclasses.fields(config)]


def stored_form(value: Any) -> Any:
    """A live part is stored by its name alone."""

    def named(part: Any) -> Any:
        return part.item() if isinstance(part, np.generic) else getattr(part, "__name__", type(part).__name__)

    return json.loads(json.dumps(value, default=named))


def existing_run(planned: Run) -> Run | None:
    """The same run, finished or not, if its folder holds it already. Anything else there is refused."""
    folder, advice = planned.path, "choose another --out, or pass --overwrite"
    if not (folder / MANIFEST).exists():
        if folder.is_file() or any((folder / name).exists() for name in (METRICS, WEIGHTS, CHECKPOINT)):
            raise StoredDataError(f"{folder} holds other results, and no {MANIFEST}: {advice}")
        return None
    found = Run.read(folder)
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
    for name in found.files:
        found.file(name)
    return found


class Recorder:
    """Opens a run folder, and takes up its checkpoint if it has one.

    A checkpoint is a single file, replaced in one step, so no moment of a crash leaves it half written.
    """

    def __init__(self, planned: Run, overwrite: bool = False) -> None:
        found = None if overwrite else existing_run(planned)
        self.run = found or planned
        self.metrics: list[dict[str, float]] = []
        """A row for each checkpoint so far."""
        self.checkpoint: dict[str, Array] = {}
        """The arrays of the checkpoint to resume from, if there is one."""
        self._began = time.perf_counter()
        if found is None:
            for name in (CHECKPOINT, MANIFEST, METRICS, WEIGHTS):
                (planned.path / name).unlink(missing_ok=True)
            planned.write()
        elif not self.finished and (planned.path / CHECKPOINT).exists():
            self._resume(planned.path / CHECKPOINT)

    @property
    def finished(self) -> bool:
        return self.run.result is not None

    def _resume(self, path: Path) -> None:
        advice = "delete it to train this run from its start"
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
        except SafetensorError as error:
            raise StoredDataError(f"{path} is cut short or damaged ({error}): {advice}") from None
        if not np.array_equal(arrays.pop("checksum", ()), _checksum(arrays)):
            raise StoredDataError(f"{path} was edited or damaged, as its checksum shows: {advice}")
        progress = json.loads(arrays.pop("progress").tobytes())
        self.metrics, self.checkpoint = progress["metrics"], arrays
        self._began -= progress["seconds"]

    def _metrics_file(self) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.metrics[0] if self.metrics else ["episodes"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.metrics)
        return text.getvalue().encode()

    def save(self, metrics: Mapping[str, float], arrays: Mapping[str, Array]) -> None:
        """Add a row of metrics, with `episodes` and `success` among them, and all that resuming needs."""
        self.metrics.append(dict(metrics))
        progress = json.dumps({"metrics": self.metrics, "seconds": time.perf_counter() - self._began})
        arrays = {**arrays, "progress": np.frombuffer(progress.encode(), np.uint8)}
        write_whole(self.run.path / CHECKPOINT, _packed({**arrays, "checksum": _checksum(arrays)}))
        write_whole(self.run.path / METRICS, self._metrics_file())

    def finish(self, problem: Problem, architect: Agent, builder: Agent, weights: Mapping[str, Array]) -> Run:
        """Score the pair on fresh episodes, and store the run as finished."""
        seeds = episode_seeds(self.run.seed, EVALUATION_EPISODES, "evaluation")
        episodes = Episodes.joined(list(rollouts(problem, architect, builder, seeds)))
        success, low, high = success_interval([float(episodes.success.mean())], len(seeds))
        result = {"success": success, "low": low, "high": high, "episodes": len(seeds)}
        result["success_last"] = float(episodes.held_last.mean())
        result["seconds"] = round(time.perf_counter() - self._began, 1)
        self.run = self.run.finish(result, {WEIGHTS: _packed(weights), METRICS: self._metrics_file()})
        (self.run.path / CHECKPOINT).unlink(missing_ok=True)
        return self.run
