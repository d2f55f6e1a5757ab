"""Training on a Dask cluster, through joblib's backend for it."""

import logging
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client
from distributed.comm.addressing import get_address_host_port
from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from buildworld import BuildWorldError

from .bundle import Packer
from .jobs import Job, Outcome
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


@contextmanager
def connected(address: str) -> Iterator[Any]:
    connect: Any = Client
    seconds = min(CONNECT_SECONDS, parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))
    try:
        get_address_host_port(address)  # the client takes long to fail on a malformed one
        client = connect(address, timeout=seconds, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address} ({error}): give the address that `dask scheduler` prints"
        ) from None
    try:
        yield client
    finally:
        # A client that has lost its scheduler logs a traceback for each goodbye that it cannot say.
        logger = logging.getLogger("distributed.client")
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            with suppress(OSError):
                client.close()
        finally:
            logger.setLevel(level)


def train_on_cluster(jobs: Sequence[Job], client: Any) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends, with its files. Dask gives a lost worker's jobs to the others."""
    parcels = list(map(Packer().pack, jobs))
    if not client.nthreads():
        print(f"waiting for a worker to join {client.scheduler.address}", file=sys.stderr)
    backend = _Backend(client=client)
    parallel = Parallel(backend=backend, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
    yield from parallel(map(delayed(train_parcel), parcels))
