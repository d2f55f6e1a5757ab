"""Reading run folders."""

import csv
import dataclasses
import io
import math
from pathlib import Path

from buildworld import Array, Run, SettingError, StoredDataError
from buildworld.extend import needs_resume, trainer

from .identities import stored_form

MANIFEST, METRICS, WEIGHTS, CHECKPOINT = (
    "run.json",
    "metrics.csv",
    "weights.safetensors",
    "checkpoint.safetensors",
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


def verified(run: Run) -> Run:
    """The run, once each of its files is known to be whole."""
    for name in run.files:
        run.file(name)
    return run


def existing_run(planned: Run, resume: bool) -> Run | None:
    """The same run, finished or not, if its folder holds work on it. Anything else there is refused."""
    folder, advice = planned.path, "choose another --out, or pass --overwrite"
    if not (folder / MANIFEST).exists():
        if folder.is_file() or any((folder / name).exists() for name in (METRICS, WEIGHTS, CHECKPOINT)):
            raise StoredDataError(f"{folder} holds other results, and no {MANIFEST}: {advice}")
        return None
    found = read_run(folder)
    if found.result is None and [path.name for path in folder.glob("[!.]*")] == [MANIFEST]:
        return None  # it never reached a checkpoint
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
    for name, files in found.inputs.items():
        if planned.inputs.get(name) != files:
            raise StoredDataError(f"the {name} has changed since the run in {folder} was begun: {advice}")
    if (own_code := planned.own_code or found.own_code) and not resume:
        raise needs_resume(folder, own_code)
    return verified(found)
