"""What was stored in format 1 opens whole. `data/format-1` holds a small sample of each kind."""

import json
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import buildworld
from buildworld import Run, StoredDataError
from buildworld.extend import stamped, trainer, unstamped
from buildworld_baselines import abig
from buildworld_baselines.runs import report, sweep
from buildworld_baselines.runs.recorder import Recorder, read_weights

SAMPLES = Path(__file__).with_name("data") / "format-1"
ID = "BuildWorld-v0"
SETTINGS = {"horizon": 5, "messages": 6}
TINY = {"iterations": 2, "modelling_episodes": 8, "guiding_episodes": 8, "simulations": 2, "units": 4}
RUNS = sorted(path.parent.relative_to(SAMPLES).as_posix() for path in SAMPLES.glob("runs/**/run.json"))


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_of_each_algorithm_is_reported(command):
    algorithms = command("list")[1].partition("for buildworld train\n")[2].splitlines()
    reported = sorted(group.runs[0].algorithm for group in report("runs").groups)
    assert reported == sorted({line.split()[0] for line in algorithms} - {"mappo", "rl2"})  # of format 2


@pytest.mark.parametrize("folder", RUNS)
def test_a_run_loads_and_is_not_trained_again(folder):
    run, before = Run.read(folder), contents(folder)
    player = {run.config.get("role", "builder"): folder, "controls": False, "baselines": False}
    assert buildworld.compare(run.id, **player, episodes=1, **run.settings).rows[0]["errors"] == 0

    algorithm = trainer(run.algorithm)
    config = algorithm.Config(**{k: tuple(v) if isinstance(v, list) else v for k, v in run.config.items()})
    # Format 1 cannot tell a teacher's run folder from the user's code.
    resume = run.algorithm == "teaching"
    assert bool(run.own_code) == resume
    assert algorithm.train(run.id, config, out=folder, resume=resume, **run.settings).result == run.result
    assert contents(folder) == before


def test_an_unfinished_run_resumes():
    resumed = abig.train(config=abig.Config(**TINY), out="unfinished", progress=False, **SETTINGS)
    first_rows = [run.file("metrics.csv").splitlines()[:2] for run in (resumed, Run.read("runs/abig/seed-0"))]
    assert first_rows[0] == first_rows[1]


SAC = {
    "learning_rate": 0.002,
    "tau": 0.02,
    "policy_delay": 3,
    "n_step": 2,
    "her_ratio": 0.7,
    "buffer_episodes": 64,
}
PPO = {"learning_rate": 0.004, "gae_lambda": 0.5}
RENAMED = {"gcrl": SAC, "teaching": SAC, "ppo": PPO, "explorer": PPO}


@pytest.mark.parametrize("algorithm", RENAMED)
def test_renamed_hyperparameters_keep_their_values(algorithm):
    config, defaults = Run.read(f"runs/{algorithm}").config, vars(trainer(algorithm).Config())
    assert config.keys() <= defaults.keys()
    for name, value in RENAMED[algorithm].items():
        assert config[name] == value
    assert any(defaults[name] != value for name, value in RENAMED[algorithm].items())


@pytest.mark.parametrize(("algorithm", "name"), [("ppo", "learning_rate"), ("another-packages", "rate")])
def test_only_our_algorithms_hyperparameters_are_renamed(algorithm, name):
    manifest = Path("runs/ppo/run.json")
    content = unstamped("run", manifest.read_bytes(), manifest)
    del content["code"]  # as in the pretrained agents of format 1, which people may have copied
    content |= {"format": 1, "algorithm": algorithm, "config": {"rate": 0.1}}
    manifest.write_text(json.dumps(stamped("run", content)))
    assert Run.read("runs/ppo").config == {name: 0.1}


@pytest.mark.parametrize("algorithm", RENAMED)
def test_an_old_name_is_an_unknown_setting(algorithm, command):
    with pytest.raises(TypeError, match="'rate'"):
        trainer(algorithm).Config(rate=0.1)
    with pytest.raises(buildworld.SettingError, match=r"unknown .*'rate'.*learning_rate"):
        sweep({"algorithm": algorithm, "seeds": 1, "config": {"rate": 0.1}}, "swept")
    status, _, error = command("train", algorithm, "--rate", "0.1")
    assert status
    assert "--rate" in error


@pytest.mark.parametrize("algorithm", ["gcrl", "teaching", "ppo", "explorer", "abig-online"])
def test_a_checkpoint_with_old_names_resumes_to_the_weights_of_an_unbroken_run(algorithm, monkeypatch):
    def counted_save(self, *arguments, save=Recorder.save):
        saves[self.run.path.name] += 1
        save(self, *arguments)

    saves = Counter()
    monkeypatch.setattr(Recorder, "save", counted_save)
    stored, module = Run.read(f"interrupted/{algorithm}"), trainer(algorithm)
    train = partial(
        module.train, stored.id, module.Config(**stored.config), progress=False, **stored.settings
    )
    resumed, unbroken = read_weights(train(out=stored.path, resume=True)), read_weights(train(out="unbroken"))
    assert 0 < saves[algorithm] < saves["unbroken"]
    assert resumed.keys() == unbroken.keys()
    for name, array in unbroken.items():  # another processor may have rounded the sample's first round
        np.testing.assert_allclose(resumed[name], array, atol=1e-5, err_msg=name)


def test_a_sweep_keeps_its_runs_and_their_evaluations():
    before = contents("runs/abig")
    evaluate = [{"task": ["grasp"], "episodes": 10, "beside": ["oracle"]}]
    study = {"algorithm": "abig", "seeds": 1, "config": TINY, "settings": SETTINGS, "evaluate": evaluate}
    sweep(study, "runs/abig", jobs=1, progress=False)
    assert contents("runs/abig") == before


def scores_in(journal):
    names = "row", "pair", "success", "held_last", "moves", "failed", "messages"
    return [[json.loads(line)[name] for name in names] for line in journal.read_text().splitlines()[1:]]


def resumed(name, **arguments):
    """Whether each row has the stored success, and no episode was played again."""
    folder = Path("comparisons", name)
    stored, journal = json.loads((folder / "comparison.json").read_bytes()), folder / "episodes.jsonl"
    before = scores_in(journal)
    rows = buildworld.compare(ID, **arguments, episodes=5, baselines=False, out=folder).rows
    scores = [[(row["name"], row["success"]) for row in each] for each in (rows, stored["rows"])]
    return scores[0] == scores[1] and scores_in(journal) == before


def test_a_comparison_of_shipped_agents_or_of_a_run_resumes_unasked():
    run = {"architect": "runs/abig/seed-0", "builder": "runs/abig/seed-0", **SETTINGS}
    with pytest.raises(StoredDataError, match="--resume"):
        resumed("run", **run, architect_args={"simulations": 2})
    assert resumed("run", **run, architect_args={"simulations": 1})

    shipped = {
        "architect": "oracle",
        "builder": "oracle",
        "horizon": 9,
        "record": "comparisons/shipped.jsonl",
    }
    assert resumed("shipped", **shipped)
    buildworld.compare(ID, **shipped, episodes=7, baselines=False, out="comparisons/shipped")
    assert len(buildworld.read_trajectory(shipped["record"])) == 7


def test_a_comparison_of_the_users_agent_resumes_when_asked():
    def still(observation):
        raise AssertionError

    with pytest.raises(StoredDataError, match="--resume"):
        resumed("own", architect="oracle", builder=still, **SETTINGS)
    assert resumed("own", architect="oracle", builder=still, **SETTINGS, resume=True)


def test_a_comparison_that_lost_a_line_is_refused_and_kept():
    journal = Path("comparisons/own/episodes.jsonl")
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(damaged := b"".join(lines[:2] + lines[3:]))
    with pytest.raises(StoredDataError, match="line 3, is out of order"):
        resumed("own", architect="oracle", builder="random", **SETTINGS, resume=True)
    assert journal.read_bytes() == damaged
