"""What a Dask worker does with a job.

A worker lives long and runs its tasks as threads. So each run gets a process of its own, with its own
generators, working directory and copy of the user's modules, and a run that crashes spares the worker.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from buildworld import Run

from .jobs import CRASHED, Job, Outcome
from .parcel import Parcel

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
_WATCH_SECONDS = 0.5
_ERROR = "error.txt"


def train_parcel(parcel: Parcel) -> Outcome:
    from distributed import get_worker  # slow to import, and the run's own process has no use for it

    worker, folder = get_worker(), parcel.job.folder
    task = worker.state.tasks[worker.get_current_task()]
    # Dask clears the directory of a worker that was killed.
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as name:
        scratch = Path(name).absolute()
        job = replace(parcel.job, folder=str(scratch / "run"))
        command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
        cwd = parcel.unpack(scratch / "files")
        variables = os.environ | _ONE_THREAD
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, cwd=cwd, env=variables) as child:
            print(json.dumps(asdict(job)), file=child.stdin, flush=True)
            while child.poll() is None and task.state != "cancelled":
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_WATCH_SECONDS)
        if (scratch / _ERROR).exists():
            return Outcome(folder, (scratch / _ERROR).read_text(encoding="utf-8"))
        if child.returncode:
            return Outcome(folder, f"{CRASHED} (status {child.returncode}): see the log of {worker.address}")
        run = Run.read(job.folder)
        return Outcome(folder, None, run.result, {name: run.file(name) for name in run.files})


def _end_with_input() -> None:
    """Standard input closes when the worker dies, or gives the run up."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = Job(**json.loads(input()))
    threading.Thread(target=_end_with_input, daemon=True).start()
    if (error := job.attempt().error) is not None:
        Path(job.folder).with_name(_ERROR).write_text(error, encoding="utf-8")
