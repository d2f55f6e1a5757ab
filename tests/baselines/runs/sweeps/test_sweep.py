import os
import signal
from pathlib import Path

import numpy as np
import pytest

from buildworld import Run, StoredDataError
from buildworld_baselines import abig
from buildworld_baselines.runs import SweepFailedError, sweep

SWEEP = "buildworld sweep study.toml --out out --jobs 2"


@pytest.fixture
def train(tiny):
    def train(grid, config=None, **options):
        study = {"algorithm": "abig", "seeds": [3], "config": tiny | (config or {}), "grid": grid}
        return sweep(study | {"settings": {"horizon": 5}}, "out", jobs=1, progress=False, **options)

    return train


def written(run):
    return (run.path / "run.json").stat().st_mtime_ns


def finished(habit):
    folder = Path(f"out/habit={habit}/seed-0")
    return (folder / "run.json").exists() and Run.read(folder).result is not None


def test_a_swept_run_is_the_one_that_train_makes(train, tiny):
    [run] = train({"task": ["grasp"]})
    alone = abig.train(
        config=abig.Config(**tiny), out="alone", seed=3, progress=False, task="grasp", horizon=5
    )
    assert run.files == alone.files


def test_more_values_and_more_keys_reuse_the_finished_runs(train):
    [first] = train({"task": ["grasp"]})
    when = written(first)
    runs = train({"task": ["place", "grasp"], "control": ["none", "untrained"]})
    assert first in runs
    assert written(first) == when
    assert len(list(Path("out").rglob("weights.safetensors"))) == 4


def test_other_fixed_settings_replace_nothing_unasked(train):
    [first] = train({"task": ["grasp"]})
    with pytest.raises(StoredDataError, match=r"epochs=1, not 2.*--overwrite"):
        train({"task": ["place", "grasp"]}, {"builder_epochs": 2})
    assert [Run.read(path.parent) for path in Path("out").rglob("run.json")] == [first]
    [second] = train({"task": ["grasp"]}, {"builder_epochs": 2}, overwrite=True)
    assert (second.path, second.config["builder_epochs"]) == (first.path, 2)


def test_a_failure_carries_the_finished_runs_and_can_be_put_right_in_place(train):
    with pytest.raises(SweepFailedError, match="1 of 2 runs failed") as caught:
        train({"device": ["abacus", "cpu"]})
    assert [run.config["device"] for run in caught.value.runs] == ["cpu"]
    assert list(caught.value.failures) == [Path("out/device=abacus/seed-3")]
    with pytest.raises(SweepFailedError):
        train({"task": ["grasp"]}, {"device": "abacus"})
    assert train({"task": ["grasp"]})[0].result


def test_runs_that_raise_or_crash_are_named_and_the_others_finish(shell):
    shell.study(["crash", "work", "raise", "rest"])
    done = shell.run(SWEEP)
    assert done.returncode == 1
    assert "2 of 4 runs failed" in done.stderr
    assert "habit=crash/seed-0: its process crashed" in done.stderr
    assert "habit=raise/seed-0: Traceback" in done.stderr
    assert "ZeroDivisionError: a bug of the user's" in done.stderr
    assert "habit=work" in done.stdout
    assert Run.read("out/habit=rest/seed-0").file("threads") == b"1"


@pytest.mark.parametrize("stop", ["kill -9", "Ctrl-C"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes_from_its_checkpoints(shell, stop):
    shell.study(["work", "wait"])
    process = shell.start(SWEEP)
    [(_, _, worker, _)] = shell.wait_for(lambda: finished("work") and shell.logged("waiting"))
    assert "another command is writing to out" in shell.run(f"{SWEEP} --overwrite").stderr
    if stop == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    shell.wait_for_end(worker)
    stopped = shell.end_of(process)
    if stop == "Ctrl-C":
        assert stopped.returncode == 130
        assert "Traceback" not in stopped.stderr
        assert "Warning" not in stopped.stderr

    Path("go").touch()
    again = shell.run(SWEEP.replace("--jobs 2", "--jobs 1 --resume"))
    assert again.returncode == 0
    assert "reused 1 of 2 runs, the checkpoints of 1 more" in again.stderr
    assert len(shell.logged("step0")) == 2
    resumed, unbroken = (Run.read(f"out/habit={habit}/seed-0") for habit in ("wait", "work"))
    assert np.frombuffer(resumed.file("total")) == np.frombuffer(unbroken.file("total")) > 0


TWO_SWEEPS = """
import os, shutil, pathlib
from buildworld_baselines.runs import sweep

study = {"algorithm": "toy", "seeds": 2}
sweep(study, "first", jobs=2)
trainer = pathlib.Path("installed/toy_trainer.py")
trainer.write_text(trainer.read_text().replace('"threads": threads', '"threads": os.getcwd().encode()'))
os.mkdir("elsewhere")
os.chdir("elsewhere")
sweep(study, "second", jobs=2)
"""


def test_a_second_sweep_has_workers_with_the_folder_and_the_code_of_its_own_time(shell):
    Path("two_sweeps.py").write_text(TWO_SWEEPS)
    done = shell.run("runpy two_sweeps", PYTHONPATH=f"{shell.folder / 'installed'}:{shell.folder}")
    assert done.returncode == 0, done.stderr
    assert Run.read("elsewhere/second/seed-0").file("threads").endswith(b"elsewhere")


def test_a_full_disk_stops_the_sweep_and_loses_nothing(shell):
    shell.study(["work", "hoard", "rest"])
    line = "buildworld sweep study.toml --out out --jobs 1"
    full = shell.run(line, TOY_DISK="small")
    assert full.returncode == 1
    assert "habit=hoard/seed-0/checkpoint.safetensors" in full.stderr.splitlines()[-1]
    assert "Traceback" not in full.stderr
    assert (finished("work"), finished("rest")) == (True, False)
    assert "your own code (toy)" in shell.run(line).stderr
    assert shell.run(f"{line} --resume").returncode == 0
    assert len(shell.logged("step0")) == 3
    assert Run.read("out/habit=hoard/seed-0").files == Run.read("out/habit=work/seed-0").files
