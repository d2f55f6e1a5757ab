"""What a Dask worker does with a job.

A worker lives long and runs its tasks as threads. So each run gets a process of its own, with its own
generators, working directory and copy of the user's modules, and a run that crashes spares the worker.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from buildworld import Run

from .bundle import Parcel, installation
from .jobs import CRASHED, Job, Outcome
from .orphans import end_with

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
_WATCH_SECONDS = 0.5
_JOB, _ERROR = "job.json", "error.txt"


def train_parcel(parcel: Parcel) -> Outcome:
    from distributed import get_worker  # slow to import, and the run's own process has no use for it

    worker, folder = get_worker(), parcel.job.folder
    if (own := installation()) != parcel.installation:
        return Outcome(
            folder,
            f"{worker.address} has {own}, and the caller {parcel.installation}: install the same on both",
        )
    task = worker.state.tasks[worker.get_current_task()]
    # Dask clears the directory of a worker that was killed.
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as name:
        scratch = Path(name).absolute()
        job = replace(parcel.job, folder=str(scratch / "run"))
        (scratch / _JOB).write_text(json.dumps(asdict(job)), encoding="utf-8")
        script = f"from {__name__} import main; main()"
        command = [sys.executable, "-P", "-c", script, str(scratch / _JOB), str(os.getpid())]
        cwd = parcel.unpack(scratch / "files")
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, cwd=cwd, env=os.environ | _ONE_THREAD
        ) as child:
            while child.poll() is None and task.state != "cancelled":
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_WATCH_SECONDS)
            child.kill()
        if (scratch / _ERROR).exists():
            return Outcome(folder, (scratch / _ERROR).read_text(encoding="utf-8"))
        if child.returncode:
            return Outcome(folder, f"{CRASHED} (status {child.returncode}): see the log of {worker.address}")
        run = Run.read(job.folder)
        return Outcome(folder, None, run.result, {name: run.file(name) for name in run.files})


def main() -> None:
    job_file, worker = sys.argv[1:]
    end_with(int(worker))
    job = Job(**json.loads(Path(job_file).read_bytes()))
    if (error := job.attempt().error) is not None:
        Path(job.folder).with_name(_ERROR).write_text(error, encoding="utf-8")
