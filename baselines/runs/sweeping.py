"""Sweeps: every run of a study, trained once."""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from buildworld import BuildWorldError, Run, SettingError, StoredDataError, naming_extras, whole_number

from .jobs import Job, Outcome
from .names import folder_name
from .recorder import MANIFEST, Recorder, existing_run, holds_no_work, identity, read_run
from .study import PARTS, Study, checked_study, read_toml

MAX_JOBS = 4096


class SweepFailedError(BuildWorldError, RuntimeError):
    """Some runs failed. The others were trained and stored."""

    def __init__(self, runs: list[Run], failures: dict[Path, str]) -> None:
        self.runs = runs
        """The finished runs."""
        self.failures = failures
        """The error of each folder whose run failed."""
        folders: dict[str, list[str]] = {}
        for folder, error in failures.items():
            folders.setdefault(error, []).append(str(folder))
        count = f"{len(failures)} of {len(runs) + len(failures)} runs failed"
        lines = [f"{', '.join(names)}: {error}" for error, names in folders.items()]
        super().__init__("\n".join([f"{count}, and the same command tries them again", *lines]))


def _named_runs(study: Study, out: Path) -> list[tuple[Job, Run]]:
    """Seed by seed, so that a sweep that is half done has something to say about every setting."""
    checked, seen = [], set[str]()
    for point in study.points():
        values = study.fixed | point
        settings, config = ({key[1]: values[key] for key in values if key[0] == part} for part in PARTS)
        job = Job(study.algorithm, study.env, settings, config, 0, str(out / folder_name(point, 0)))
        shown = ", ".join(f"{name}={value}" for (_, name), value in point.items())
        try:
            run = job.planned()
        except SettingError as error:
            raise SettingError(f"with {shown}: {error}" if shown else str(error)) from None
        if seen & (marks := {identity(run), job.folder}):
            raise SettingError(f"two combinations of [grid] are the same run, with {shown}: remove one")
        seen |= marks
        checked.append((point, job, run))
    return [
        (replace(job, seed=seed), replace(run, seed=seed, path=out / folder_name(point, seed)))
        for seed in study.seeds
        for point, job, run in checked
    ]


def _stored_runs(out: Path) -> dict[str, Path]:
    """Where each run in `out` lies. A damaged one matters only if the study needs its folder."""
    stored = []
    for manifest in sorted(out.rglob(MANIFEST)):
        with suppress(StoredDataError):
            stored.append(read_run(manifest.parent))
    return {identity(run): run.path for run in sorted(stored, key=lambda run: run.result is not None)}


def _plan(study: str | Path | Mapping[str, Any], out: Path) -> list[tuple[Job, Run]]:
    try:
        content = study if isinstance(study, Mapping) else read_toml(Path(study))
        named = _named_runs(checked_study(content), out)
    except SettingError as error:
        raise SettingError(f"{'the study' if isinstance(study, Mapping) else study}: {error}") from None
    if out.is_file() or (out / MANIFEST).exists():
        raise StoredDataError(f"{out} is a file or a single run's folder: choose another --out")
    # A new key in the grid changes every name, so runs are also found by what they hold.
    wanted = {run.path for _, run in named}
    elsewhere = {mark: path for mark, path in _stored_runs(out).items() if path not in wanted}
    plan = []
    for job, run in named:
        path = run.path if run.path.exists() else elsewhere.get(identity(run), run.path)
        plan.append((replace(job, folder=str(path.absolute())), replace(run, path=path)))
    return plan


@contextmanager
def _training(waiting: Sequence[Job], jobs: int | None, scheduler: str | None) -> Iterator[Iterator[Outcome]]:
    """The outcomes to come. Training starts when the first is asked for, and stops with the block."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", r"\d+ tasks", module="joblib")  # its advice on stopping early
        if scheduler is None:
            from .local import train_locally

            outcomes = train_locally(waiting, jobs)
        else:
            with naming_extras("sweep --scheduler"):
                from .cluster import connected, train_on_cluster

            outcomes = train_on_cluster(waiting, stack.enter_context(connected(scheduler)))
        yield stack.enter_context(closing(outcomes))


def sweep(
    study: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    progress: bool = True,
) -> list[Run]:
    """Train the runs of a study that `out` does not hold yet, and return them all.

    `study` is a TOML file, or what such a file holds. With `dry_run` nothing is trained or written, and
    the runs still to train have no `result`. If any run fails, `SweepFailedError` comes after the others.
    """
    if jobs is not None:
        whole_number("jobs", jobs, 1, MAX_JOBS)
        if scheduler is not None:
            raise SettingError("--jobs counts local cores, and a cluster uses all its workers: give only one")
    plan = _plan(study, Path(out))
    runs = {
        job.folder: run if overwrite or holds_no_work(run.path) else existing_run(run) or run
        for job, run in plan
    }
    waiting = [job for job, _ in plan if runs[job.folder].result is None]
    if dry_run or not waiting:
        return list(runs.values())

    failures, done = {}, len(runs) - len(waiting)
    with (
        _training(waiting, jobs, scheduler) as outcomes,
        tqdm(desc="sweep", total=len(runs), initial=done, unit="run", disable=not progress) as bar,
    ):
        # Every folder is opened now: a report can then name what is missing, and --overwrite is needed once.
        for run in (runs[job.folder] for job in waiting):
            Recorder(run, overwrite or holds_no_work(run.path))
        for outcome in outcomes:
            run = runs[outcome.folder]
            if outcome.error is not None:
                failures[run.path] = outcome.error
                if progress:
                    bar.write(f"{run.path} failed: " + outcome.error.rpartition("\n")[2], sys.stderr)
            else:
                if outcome.result is not None:
                    run.finish(outcome.result, outcome.files)
                runs[outcome.folder] = Recorder(run).run
            bar.update()
    if failures:
        raise SweepFailedError([run for run in runs.values() if run.result is not None], failures)
    return list(runs.values())
