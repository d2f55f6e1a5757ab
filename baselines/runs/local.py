"""Training on this machine's cores."""

import os
import signal
import threading
import time
from collections.abc import Generator, Iterable, Sequence

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError

from .jobs import CRASHED, Job, Outcome

_WATCH_SECONDS = 0.05


def _follow(parent: int) -> None:
    """Make a worker end when the sweep does. Loky's would otherwise train on after a `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the sweep too, which ends its workers
    if os.name == "posix":  # on Windows a process keeps its parent's id for good
        threading.Thread(target=watch, daemon=True).start()


def _in_workers(jobs: Iterable[Job], workers: int) -> Generator[Outcome, None, None]:
    with parallel_config("loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)):
        # Given one worker, joblib would train in this process.
        parallel = Parallel(max(workers, 2), return_as="generator_unordered", batch_size=1)
    yield from parallel(delayed(Job.attempt)(job) for job in jobs)


def _alone(job: Job) -> Outcome:
    try:
        [outcome] = _in_workers([job], 1)
    except TerminatedWorkerError:
        return Outcome(job.folder, CRASHED)
    return outcome


def train_locally(jobs: Sequence[Job], workers: int | None) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends. One worker means this process, where a debugger works."""
    workers = workers or cpu_count()
    if workers == 1:
        yield from map(Job.attempt, jobs)
        return
    waiting = {job.folder: job for job in jobs}
    while waiting:
        try:
            for outcome in _in_workers(list(waiting.values()), min(workers, len(waiting))):
                del waiting[outcome.folder]
                yield outcome
        except TerminatedWorkerError:
            # One death ends the whole pool. Jobs start in order, so the first that wait were training.
            for folder in list(waiting)[:workers]:
                yield _alone(waiting.pop(folder))
