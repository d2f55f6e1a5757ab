"""Filling a run folder as training goes, so that a run that is stopped resumes where it was."""

import csv
import hashlib
import io
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from buildworld import Agent, Array, Problem, Run, StoredDataError, success_interval
from buildworld.extend import PARTIAL, atomic_write, check_resume, locked

from .evaluations import Pair, pair_scores
from .folders import CHECKPOINT, METRICS, WEIGHTS, existing_run, identity, is_of, planned_run, stored_form

__all__ = ["Recorder", "planned_run", "read_weights"]  # all that a trainer needs

EVALUATION_EPISODES = 1000
EVERY_ROW_UP_TO = 500
_CLOCKS = {"seconds": time.perf_counter, "processor_seconds": time.process_time}
_PARTIAL = f"{PARTIAL}*"
"""What `atomic_write` leaves if it is killed."""
_TRAINERS = "trainer/"
"""Keeps the trainer's names in a checkpoint apart from ours."""


def _packed(arrays: Mapping[str, Array]) -> bytes:
    import safetensors.numpy  # not at the top, so that pages and tables need no extra

    # safetensors writes an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})


def read_weights(run: Run) -> dict[str, Array]:
    import safetensors.numpy

    try:
        return safetensors.numpy.load(run.file(WEIGHTS))
    except (safetensors.SafetensorError, KeyError) as error:
        raise StoredDataError(f"{run.path / WEIGHTS} does not hold weights: {error}") from None


def _checksum(arrays: Mapping[str, Array]) -> Array:
    return np.frombuffer(hashlib.sha256(_packed(arrays)).digest(), np.uint8)


class Recorder:
    """The one writer of a run folder, until it finishes or its `with` block ends.

    It takes up the folder's checkpoint, and changes nothing before training begins. A checkpoint is a single
    file, replaced in one step, so no moment of a crash leaves it half written.
    """

    def __init__(
        self, planned: Run, overwrite: bool = False, *, resume: bool = False, progress: bool = True
    ) -> None:
        import safetensors  # noqa: F401 - without the extra, fail now and not at the first checkpoint

        check_resume(resume, overwrite)
        self.progress = progress
        """Whether to show a progress bar and remarks."""
        self.metrics: list[dict[str, float]] = []
        """A row for each checkpoint so far."""
        self.checkpoint: dict[str, Array] = {}
        """The arrays of the checkpoint to resume from, if there is one."""
        self._began = {name: clock() for name, clock in _CLOCKS.items()}
        self._bar: Any = None
        with ExitStack() as opening:
            opening.enter_context(locked(planned.path))
            found = None if overwrite else existing_run(planned, resume)
            self.run, self._is_written = found or planned, found is not None
            if self.finished:
                self._remove(CHECKPOINT, _PARTIAL)
            elif found is not None and (planned.path / CHECKPOINT).exists():
                self._resume(planned.path / CHECKPOINT)
            self._held = ExitStack() if self.finished else opening.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def begin(self) -> None:
        """Make the folder this run's. `progress_bar`, `save` and `finish` do so themselves."""
        if not self._is_written:
            # In this order, a crash at any point leaves a folder that the same command can take up.
            self._remove(CHECKPOINT)
            self.run.write()
            self._remove(METRICS, WEIGHTS, _PARTIAL)
            self._is_written = True

    def progress_bar(self, done: int, total: int) -> Any:
        """A tqdm over `range(done, total)`, which shows the `success` of each `save`."""
        self.begin()
        bar = tqdm(range(done, total), self.run.algorithm, total, initial=done, disable=not self.progress)
        self._bar = self._held.enter_context(bar)
        return bar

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
        if not is_of(progress["run"], self.run):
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
        self.begin()
        self.metrics.append(stored_form(dict(metrics)))
        if self._bar is not None and "success" in metrics:
            self._bar.set_postfix(success=f"{metrics['success']:.2f}", refresh=False)
        if len(self.metrics) % (1 + len(self.metrics) // EVERY_ROW_UP_TO):
            return  # a checkpoint holds all rows, so writing each of very many would take quadratic time
        progress = json.dumps({"run": identity(self.run), "metrics": self.metrics, **self._spent()})
        arrays = {_TRAINERS + name: array for name, array in arrays.items()}
        arrays["progress"] = np.frombuffer(progress.encode(), np.uint8)
        atomic_write(self.run.path / CHECKPOINT, _packed({**arrays, "checksum": _checksum(arrays)}))
        atomic_write(self.run.path / METRICS, self._metrics_file())

    def finish(
        self,
        problem: Problem,
        architect: Agent | None,
        builder: Agent,
        weights: Mapping[str, Array],
        scores: Mapping[str, float] | None = None,
        others: Sequence[Pair] = (),
    ) -> Run:
        """Score the pair on fresh episodes, and store the run as finished, with any `scores` of its own.

        `others` share the episodes with it, where a role trained beside several partners.
        """
        played = pair_scores([Pair(problem, architect, builder), *others], self.run.seed, EVALUATION_EPISODES)
        success, low, high = success_interval([played["success"]], EVALUATION_EPISODES)
        result = {"success": success, "low": low, "high": high, "episodes": EVALUATION_EPISODES}
        result["success_last"] = played["success_last"]
        if problem.has_channel:  # elsewhere an episode may end at its goal
            result["held"] = played["held"]
        result |= scores or {}
        result |= self._spent()
        self.begin()
        self.run = self.run.finish(result, {WEIGHTS: _packed(weights), METRICS: self._metrics_file()})
        self._remove(CHECKPOINT, _PARTIAL)
        self._held.close()
        return self.run
