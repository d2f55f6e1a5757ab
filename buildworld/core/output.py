"""Keeping a command's result apart from whatever the user's code prints."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

STDOUT, STDERR = 1, 2


def _flush() -> None:
    sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)  # what native code has buffered


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Send to standard error all that is printed: by Python, by native code and by child processes."""
    _flush()
    original = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _flush()
        os.dup2(original, STDOUT)
        os.close(original)
