import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import buildworld_baselines
from buildworld import BuildWorldError, Run
from buildworld_baselines.runs import sweep

pytest.importorskip("distributed")

PLANNER = """
from cluster_neighbour import choose

def plan(states, model, builder_model):
    return choose(builder_model(model.builder_scene(states)))
"""
NEIGHBOUR = "def choose(chances):\n    return chances[:, :, 0].argmax(axis=1)\n"


class Cluster:
    """A scheduler and workers on loopback, in a folder where the study's files are not."""

    def __init__(self, shell, retries=3):
        shell.variables["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = str(retries)
        self.shell, self.folder = shell, shell.folder / "far" / "away"
        self.folder.mkdir(parents=True)
        card = self.folder / "scheduler.json"
        self.scheduler = self.start("scheduler --port 0 --scheduler-file scheduler.json")
        shell.wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        self.sweep = f"buildworld sweep study.toml --out out --scheduler {self.address}"

    def start(self, line):
        private = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        return self.shell.start(f"dask {line} {private}", self.folder, subprocess.DEVNULL)

    def add_worker(self):
        return self.start(f"worker {self.address} --nthreads 1 --no-nanny --local-directory scratch")


@pytest.fixture
def cluster(shell):
    return Cluster(shell)


def finished(habit):
    return Run.read(f"out/habit={habit}/seed-0").result is not None


def test_a_cluster_gets_the_users_files_and_gives_the_same_run_as_this_machine(cluster, shell, tiny):
    Path("code").mkdir()
    Path("code/cluster_planner.py").write_text(PLANNER)
    Path("code/cluster_neighbour.py").write_text(NEIGHBOUR)
    config = tiny | {"planner": f"{Path('code/cluster_planner.py').absolute()}:plan"}
    lines = [f"{name} = {value!r}" for name, value in config.items()]
    Path("study.toml").write_text("\n".join(['algorithm = "abig"', "seeds = 1", "[config]", *lines]))
    [local] = sweep("study.toml", "local", jobs=1, progress=False)

    process = shell.start(cluster.sweep)
    assert any("waiting for a worker" in line for line in process.stderr)
    Path("code").rename("gone")
    cluster.add_worker()
    assert shell.end_of(process).returncode == 0
    remote = Run.read("out/seed-0")
    assert (remote.config, remote.files) == (local.config, local.files)
    assert remote.file("weights.safetensors")


def test_results_arrive_one_by_one_and_outlast_a_lost_worker_and_failing_runs(cluster, shell):
    shell.study(["work", "wait", "raise", "crash"])
    worker, process = cluster.add_worker(), shell.start(cluster.sweep)
    [(_, _, orphan, parent)] = shell.wait_for(lambda: shell.logged("waiting"))
    assert parent == worker.pid
    worker.kill()
    shell.wait_for_end(orphan)
    cluster.add_worker()
    shell.wait_for(lambda: finished("work"))
    assert not finished("wait")

    Path("go").touch()
    done = shell.end_of(process)
    assert "2 of 4 runs failed" in done.stderr
    assert "habit=crash/seed-0: its process crashed" in done.stderr
    assert "ZeroDivisionError" in done.stderr
    assert Run.read("out/habit=wait/seed-0").files == Run.read("out/habit=work/seed-0").files


def test_ctrl_c_frees_the_workers_and_a_lost_scheduler_is_an_error(cluster, shell):
    shell.study(["wait"])
    cluster.add_worker()
    process = shell.start(cluster.sweep)
    [(_, _, run, _)] = shell.wait_for(lambda: shell.logged("waiting"))
    os.killpg(process.pid, signal.SIGINT)
    stopped = shell.end_of(process)
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (130, False)
    shell.wait_for_end(run)

    process = shell.start(cluster.sweep, DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="1s")
    shell.wait_for(lambda: shell.logged("waiting")[1:])
    cluster.scheduler.kill()
    stopped = shell.end_of(process)
    assert "the scheduler went away" in stopped.stderr.splitlines()[-1]
    assert "Traceback" not in stopped.stderr


def test_a_worker_with_other_source_trains_nothing(cluster, shell):
    other = shell.folder / "other"
    shutil.copytree(Path(buildworld_baselines.__file__).parent, other / "buildworld_baselines")
    with (other / "buildworld_baselines/limits.py").open("a") as file:
        file.write("EDITED = True\n")
    shell.study(["work"])
    process = shell.start(cluster.sweep)
    shell.variables["PYTHONPATH"] += f"{os.pathsep}{other}"
    cluster.add_worker()
    assert "install the same on both" in shell.end_of(process).stderr
    assert not shell.logged("step0")


def test_a_run_that_dask_gives_up_on_is_named(shell):
    cluster = Cluster(shell, retries=0)
    shell.study(["wait"])
    worker, process = cluster.add_worker(), shell.start(cluster.sweep)
    shell.wait_for(lambda: shell.logged("waiting"))
    worker.kill()
    assert "habit=wait/seed-0: the cluster could not run it: KilledWorker" in shell.end_of(process).stderr


def test_an_unreachable_scheduler_is_a_short_error(shell):
    shell.study(["work"])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        line = f"buildworld sweep study.toml --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = shell.run(line, DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="0.3s")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: no Dask scheduler answers at tcp://127.0.0.1")
    assert "Traceback" not in done.stderr


def test_a_malformed_address_is_refused_before_anything_is_overwritten():
    with pytest.raises(BuildWorldError, match="no Dask scheduler answers at bad://"):
        sweep({"algorithm": "abig", "seeds": 1}, "out", scheduler="bad://127.0.0.1", overwrite=True)
    assert not Path("out").exists()


def test_local_cores_and_a_cluster_exclude_each_other():
    with pytest.raises(BuildWorldError, match="give only one"):
        sweep("study.toml", "out", jobs=2, scheduler="unused")
