import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

PATIENCE = 180  # seconds, enough for a first run that compiles


class Shell:
    """Runs commands in a folder of their own, with the algorithm `toy` installed."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        installed = folder / "installed"
        (installed / "toy-1.dist-info").mkdir(parents=True)
        (installed / "toy-1.dist-info/METADATA").write_text("Name: toy\nVersion: 1\n")
        (installed / "toy-1.dist-info/entry_points.txt").write_text(
            "[buildworld.trainers]\ntoy = toy_trainer"
        )
        shutil.copy(Path(__file__).with_name("toy_trainer.py"), installed)
        self.variables = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
        self.variables |= {"PYTHONPATH": str(installed), "TOY_FOLDER": str(folder)}

    def start(self, line, cwd=None, output=subprocess.PIPE, **variables):
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *line.split()],
            cwd=cwd or self.folder,
            env=self.variables | variables,
            stdout=output,
            stderr=output,
            text=True,
            start_new_session=True,
            # A test runner in the background ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.processes.append(process)
        return process

    def end_of(self, process):
        output = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def run(self, line, **variables):
        return self.end_of(self.start(line, **variables))

    def study(self, habits, seeds=1):
        text = f'algorithm = "toy"\nseeds = {seeds}\n[grid]\nhabit = {habits!r}'
        (self.folder / "study.toml").write_text(text)

    def logged(self, word):
        """The habit, seed, process and parent of each time that the toy logged `word`."""
        log = self.folder / "log"
        lines = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
        return [(habit, *map(int, numbers)) for first, habit, *numbers in lines if first == word]

    def wait_for(self, condition, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found

    def wait_for_end(self, pid):
        def ended():
            with contextlib.suppress(psutil.NoSuchProcess):
                return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
            return True

        self.wait_for(ended, 20)

    def close(self):
        for process in self.processes:
            with process, contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def shell(tmp_path):
    if os.name != "posix":
        pytest.skip("needs POSIX signals")
    with contextlib.closing(Shell(tmp_path)) as shell:
        yield shell


@pytest.fixture
def tiny():
    return {
        "iterations": 2,
        "modelling_episodes": 8,
        "guiding_episodes": 8,
        "architect_epochs": 1,
        "builder_epochs": 1,
        "simulations": 2,
        "units": 8,
    }


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
