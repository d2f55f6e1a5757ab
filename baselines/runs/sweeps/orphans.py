"""Ending a training process with the one that started it, after a `kill -9` too."""

import os
import threading
import time
from contextlib import suppress

import psutil

_WATCH_SECONDS = 0.05


def end_with(parent: int) -> None:
    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
