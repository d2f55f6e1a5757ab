import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import pytest

from buildworld_baselines.runs.recorder import Recorder

KILLED_RUN = """
import os, signal
from buildworld_baselines.{algorithm} import Config, train
from buildworld_baselines.runs.recorder import Recorder

def save_unless_killed(self, *arguments, save=Recorder.save):
    if len(self.metrics) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    save(self, *arguments)

Recorder.save = save_unless_killed
train({id!r}, {config!r}, out={out!r}, **{settings!r})
"""


@pytest.fixture
def kill_a_run(tmp_path):
    """Trains into `tmp_path` in another process, which dies just before its third checkpoint."""

    def kill(algorithm, id, config, settings):
        script = KILLED_RUN.format(
            algorithm=algorithm, id=id, config=config, out=str(tmp_path), settings=settings
        )
        killed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert (tmp_path / "checkpoint.safetensors").exists()

    return kill


@pytest.fixture
def stopped_after(monkeypatch):
    """Within `with stopped_after(n):`, training is interrupted as by Ctrl-C after its nth checkpoint."""

    @contextmanager
    def stopping(checkpoints):
        saves = count(1)

        def save_and_stop(self, *arguments, save=Recorder.save):
            save(self, *arguments)
            if next(saves) == checkpoints:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Recorder, "save", save_and_stop)
            with pytest.raises(KeyboardInterrupt):
                yield

    return stopping
