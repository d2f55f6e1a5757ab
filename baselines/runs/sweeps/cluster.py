"""Training on a Dask cluster: the caller's side."""

import logging
import sys
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, as_completed
from distributed.comm.addressing import get_address_host_port

from buildworld import BuildWorldError

from .bundle import Packer, train_bundle
from .jobs import Job, Outcome

CONNECT_SECONDS = 10


class ClusterError(BuildWorldError, ConnectionError):
    """A scheduler that cannot be reached, or that went away."""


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
    bundles = list(map(Packer().pack, jobs))
    if not client.nthreads():
        print(f"waiting for a worker to join {client.scheduler.address}", file=sys.stderr)
    folders = {client.submit(train_bundle, bundle, pure=False): bundle.job.folder for bundle in bundles}
    for future in as_completed(folders, loop=client.loop):  # type: ignore[no-untyped-call]
        folder = folders.pop(future)  # so that the worker can forget the run's files
        try:
            outcome = future.result()
        except CancelledError:
            raise ClusterError(
                "the scheduler went away: finished runs are kept, and a new sweep resumes"
            ) from None
        except Exception as error:
            outcome = Outcome(folder, f"the cluster could not run it: {error!r}")
        yield outcome
