import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import buildworld
from buildworld import Run, StoredDataError
from buildworld_baselines import abig
from buildworld_baselines.runs import report
from buildworld_baselines.runs.folders import read_metrics
from buildworld_baselines.runs.recorder import Recorder, planned_run

# The planner brings the mishap about, so that it falls between the first checkpoint and the second.
PLANNER = """
import os, resource
from pathlib import Path

calls = []

def plan(states, model, builder_model):
    calls.append(1)
    if "MISHAP" in os.environ and Path("run/checkpoint.safetensors").exists():
        if os.environ["MISHAP"] == "disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        else:
            os.kill(os.getpid(), int(os.environ["MISHAP"]))
    return builder_model(model.builder_scene(states))[:, :, 0].argmax(axis=1)
"""


def opened(folder="run", seed=0, overwrite=False):
    problem = buildworld.make("BuildWorld-v0", horizon=2).problem
    return Recorder(planned_run(folder, "abig", problem, abig.Config(), seed), overwrite)


def finish(recorder):
    env = buildworld.make("BuildWorld-v0", horizon=2)
    pair = (buildworld.load_agent("random", env, role) for role in ("architect", "builder"))
    return recorder.finish(env.problem, *pair, {"weight": np.arange(50.0)})


def cut(content):
    return content[: len(content) // 2]


def flipped(content):
    return content[:-3] + bytes([content[-3] ^ 1]) + content[-2:]


@pytest.mark.parametrize(
    ("mishap", "status", "message"),
    [(9, -9, ""), (int(signal.SIGINT), 130, "interrupted"), ("disk", 1, "run/checkpoint.safetensors")],
    ids=["kill -9", "Ctrl-C", "full disk"],
)
def test_stopped_training_resumes_to_the_weights_of_an_unbroken_run(shell, tiny, mishap, status, message):
    Path("mishaps.py").write_text(PLANNER)
    config = tiny | {"planner": "mishaps.py:plan"}
    flags = " ".join(f"--{name} {value}" for name, value in config.items())
    stopped = shell.run(f"buildworld train abig --out run --set horizon=5 {flags}", MISHAP=str(mishap))
    assert stopped.returncode == status
    assert message in stopped.stderr.splitlines()[-1]
    assert "Traceback" not in stopped.stderr
    assert Run.read("run").result is None

    calls = buildworld.load_object("mishaps.py:calls")
    resumed = abig.train(config=abig.Config(**config), out="run", resume=True, progress=False, horizon=5)
    resuming = len(calls)
    unbroken = abig.train(config=abig.Config(**config), out="unbroken", progress=False, horizon=5)
    assert resumed.files == unbroken.files
    assert resuming < len(calls) - resuming


@pytest.mark.parametrize(
    ("name", "damage", "fault"),
    [
        ("run.json", cut, "cut short"),
        ("run.json", lambda content: content.replace(b'"seed": 0', b'"seed": 1'), "edited"),
        ("run.json", lambda content: content.replace(b'"format": 2', b'"format": 99'), "newer format 99"),
        ("metrics.csv", lambda content: content.replace(b"0.5", b"0.9"), "edited"),
        ("weights.safetensors", cut, "cut short"),
        ("weights.safetensors", flipped, "edited"),
    ],
)
def test_damage_to_a_finished_run_is_named_by_training_and_by_reports(name, damage, fault):
    recorder = opened()
    recorder.save({"episodes": 1, "success": 0.5}, {})
    path = finish(recorder).path / name
    path.write_bytes(damage(path.read_bytes()))
    for use in (opened, lambda: report("run")):
        with pytest.raises(StoredDataError, match=f"{name}.*{fault}"):
            use()
    assert not opened(overwrite=True).finished


@pytest.mark.parametrize(("damage", "fault"), [(cut, "cut short"), (flipped, "edited")])
def test_a_damaged_checkpoint_is_named(damage, fault):
    opened().save({"episodes": 1, "success": 0.5}, {"weight": np.arange(50.0)})
    path = Path("run/checkpoint.safetensors")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(StoredDataError, match=rf"checkpoint\.safetensors.*{fault}.*delete it"):
        opened()


def test_the_checkpoint_of_another_run_is_refused():
    opened("other", seed=1).save({"episodes": 1, "success": 0.5}, {})
    opened().begin()
    shutil.copy("other/checkpoint.safetensors", "run")
    with pytest.raises(StoredDataError, match="checkpoint of another run"):
        opened()


def test_a_checkpoint_gives_back_any_names_and_clears_half_written_files():
    opened().save({"episodes": 1, "success": 0.5}, {"progress": np.ones(2), "checksum": np.eye(2)[:, 0]})
    Path("run/.partial-1234-checkpoint.safetensors").touch()
    recorder = opened()
    found = {name: array.tolist() for name, array in recorder.checkpoint.items()}
    finish(recorder)
    assert found == {"progress": [1, 1], "checksum": [1, 0]}
    assert not list(Path("run").glob(".*"))


def test_a_second_writer_is_refused_until_the_first_has_ended():
    with opened() as first:
        first.save({"episodes": 1, "success": 0.5}, {})
        for overwrite in False, True:
            with pytest.raises(StoredDataError, match="another command is writing to run"):
                opened(overwrite=overwrite)
    assert opened().metrics == first.metrics


def test_a_refused_training_changes_nothing(tiny):
    def train(out, **config):
        return abig.train(
            config=abig.Config(**tiny | config), out=out, overwrite=True, progress=False, horizon=2
        )

    run = train("run")
    for out in "run", "new":
        with pytest.raises(buildworld.AgentError, match="not a learning builder"):
            train(out, builder=print)
    assert (Run.read("run"), Path("new").exists()) == (run, False)


def test_metrics_may_be_numpy_numbers_and_may_come_and_go():
    recorder = opened()
    rows = [{"episodes": 1, "success": np.float32(0.5)}, {"episodes": np.int64(2), "loss": 3.0}]
    for row in rows:
        recorder.save(row, {})
    assert read_metrics(finish(recorder)) == rows
