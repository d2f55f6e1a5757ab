"""Training on a Dask cluster, through joblib's backend for it."""

import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client
from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from buildworld import BuildWorldError

from .jobs import Job, Outcome
from .parcel import Packer
from .remote import train_parcel

CONNECT_SECONDS = 10


class ClusterError(BuildWorldError, ConnectionError):
    """A scheduler that cannot be reached, or that went away."""


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    """joblib's, with two changes that a sweep needs."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Given a cluster of one thread joblib would train here, and given none yet it would give up."""
        return 2

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        """joblib never hears of a task that Dask itself failed or cancelled, and would wait for ever."""
        [(_, (parcel,), _)] = func.items

        def ended(future: Any) -> None:
            answer = future.exception() or future.result()
            if isinstance(answer, BaseException) and not isinstance(answer, CancelledError):
                answer = [Outcome(parcel.job.folder, f"the cluster could not run it: {answer!r}")]
            callback(answer)

        future = super().submit(func, lambda answer: None)
        future.add_done_callback(ended)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, CancelledError):
            raise ClusterError("the scheduler went away: finished runs are kept, and a new sweep resumes")
        return super().retrieve_result_callback(out)


def _connect(address: str) -> Any:
    connect: Any = Client
    try:
        return connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address} ({error}): give the address that `dask scheduler` prints"
        ) from None


def train_on_cluster(jobs: Sequence[Job], address: str) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends, with its files. Dask gives a lost worker's jobs to the others."""
    packer = Packer()
    parcels = [packer.pack(job) for job in jobs]
    with _connect(address) as client:
        if not client.nthreads():
            print(f"waiting for a worker to join {address}", file=sys.stderr)
        parallel = Parallel(
            backend=_Backend(client=client), return_as="generator_unordered", batch_size=1, pre_dispatch="all"
        )
        yield from parallel(map(delayed(train_parcel), parcels))
