"""Training on this machine's cores."""

import os
import signal
import threading
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError

from .jobs import CRASHED, Job, Outcome

_WATCH_SECONDS = 0.05


def _start_worker(parent: int, pool: str) -> None:
    """`pool` is new in each sweep, or joblib would reuse workers that have an old folder and imports."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the sweep too, which ends its workers
    end_with(parent)


def _in_workers(jobs: Iterable[Job], workers: int, pool: str) -> Generator[Outcome, None, None]:
    starting = {"initializer": _start_worker, "initargs": (os.getpid(), pool)}
    with parallel_config("loky", inner_max_num_threads=1, **starting):
        # Given one worker, joblib would train in this process.
        parallel = Parallel(max(workers, 2), return_as="generator_unordered", batch_size=1)
    yield from parallel(delayed(Job.attempt)(job) for job in jobs)


def _alone(job: Job, pool: str) -> Outcome:
    try:
        [outcome] = _in_workers([job], 1, pool)
    except TerminatedWorkerError:
        return Outcome(job.folder, CRASHED)
    return outcome


def train_locally(jobs: Sequence[Job], workers: int | None, pool: str) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends. One worker means this process, where a debugger works."""
    workers = workers or cpu_count()
    if workers == 1:
        yield from map(Job.attempt, jobs)
        return
    waiting = {job.folder: job for job in jobs}
    while waiting:
        try:
            for outcome in _in_workers(list(waiting.values()), min(workers, len(waiting)), pool):
                del waiting[outcome.folder]
                yield outcome
        except TerminatedWorkerError:
            # One death ends the whole pool. Jobs start in order, so the first that wait were training.
            for folder in list(waiting)[:workers]:
                yield _alone(waiting.pop(folder), pool)


def end_with(parent: int) -> None:
    """End this process with the one that started it, after a `kill -9` too."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
