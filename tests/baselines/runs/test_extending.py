"""Unions of grids, an algorithm's findings, and runs that were stored before a setting existed."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import buildworld
from buildworld import Run, SettingError, StoredDataError
from buildworld_baselines import abig
from buildworld_baselines.runs import report, sweep
from buildworld_baselines.runs.recorder import Recorder

HEAD = 'algorithm = "abig"\nseeds = 2\n'
FINDINGS = """

def findings(groups):
    from buildworld import Table
    from buildworld_baselines.runs import Finding
    from matplotlib.figure import Figure

    def figure():
        Path("drawn").touch()
        return Figure()

    table = Table(["habit"], [[group.runs[0].config["habit"]] for group in groups])
    yield Finding("Habits <b>", "Of toys.", table, figure)
"""


def planned(text):
    Path("study.toml").write_text(HEAD + text)
    return sweep("study.toml", "out", dry_run=True)


def test_several_grids_are_a_union_and_not_a_product():
    runs = planned('[[grid]]\nmessages = [6, 18]\n[[grid]]\nmessages = [18]\ncontrol = ["no-intent"]')
    found = [(run.seed, run.settings["messages"], run.config["control"]) for run in runs]
    assert found == [
        (seed, *each) for seed in (0, 1) for each in ((6, "none"), (18, "none"), (18, "no-intent"))
    ]
    assert len({run.path for run in runs}) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[grid]]\nmessages = [18]\n[[grid]]\ncontrol = ["none"]', "the same run"),
        ("[config]\nunits = 4\n[[grid]]\nmessages = [6]\n[[grid]]\nunits = [8]", "units is set both"),
        (2 * f"[[grid]]\nunits = {list(range(1, 2600))}\n", "the limit is 10,000"),
    ],
    ids=["overlap", "fixed", "limit"],
)
def test_a_union_is_checked_as_a_whole(text, message):
    with pytest.raises(SettingError, match=message):
        planned(text)


def test_an_algorithms_findings_are_of_its_own_groups_and_reach_every_form(shell):
    trainer = shell.folder / "installed/toy_trainer.py"
    trainer.write_text(trainer.read_text() + FINDINGS)
    for algorithm, habit in ("toy", "rest"), ("toy", "work"), ("uninstalled", "other"):
        config = {"habit": habit, "horizon": 3}
        run = Run(
            path=Path("out", habit),
            algorithm=algorithm,
            id="BuildWorld-v0",
            settings={},
            config=config,
            seed=0,
        )
        run.finish({"success": 0.5, "episodes": 10}, {"metrics.csv": b"episodes\n"})
    Path("forms.py").write_text(
        "import json, os\nfrom buildworld_baselines.runs import report\nresult = report('out')\n"
        "forms = [result.formatted(form) for form in ('table', 'json', 'csv')]\n"
        "print(json.dumps([*forms, os.path.exists('drawn'), result.page()]))"
    )
    text, as_json, as_csv, drawn_early, page = json.loads(
        shell.run("runpy forms", PYTHONSAFEPATH="", PYTHONPATH=f"{trainer.parent}:.").stdout
    )
    assert json.loads(as_json)["findings"] == [
        {"title": "Habits <b>", "header": ["habit"], "rows": [["rest"], ["work"]]}
    ]
    assert "Habits <b>. Of toys." in text
    assert "Habits" not in as_csv
    assert '<img alt="Habits &lt;b&gt;"' in page
    assert (drawn_early, Path("drawn").exists()) == (False, True)


def without(values, *names):
    assert set(names) <= values.keys()
    return {name: value for name, value in values.items() if name not in names}


def make_older(folder):
    """As if the folder were from before the setting `noise` and the field `leaf_weight`."""
    run = Run.read(folder)
    replace(run, settings=without(run.settings, "noise"), config=without(run.config, "leaf_weight")).write()
    if (file := folder / "checkpoint.safetensors").exists():
        arrays = without(safetensors.numpy.load_file(file), "checksum")
        progress = json.loads(arrays["progress"].tobytes())
        seed, _, recipe = progress["run"].partition(" ")
        *names, settings, config = json.loads(recipe)
        recipe = json.dumps([*names, without(settings, "noise"), without(config, "leaf_weight")])
        progress = without(progress, "processor_seconds") | {"run": f"{seed} {recipe}"}
        arrays["progress"] = np.frombuffer(json.dumps(progress).encode(), np.uint8)
        checksum = np.frombuffer(hashlib.sha256(safetensors.numpy.save(arrays)).digest(), np.uint8)
        safetensors.numpy.save_file(arrays | {"checksum": checksum}, file)


def test_an_older_run_opens_is_not_trained_again_and_groups_with_new_ones(tiny):
    study = {"algorithm": "abig", "seeds": 1, "config": tiny, "settings": {"horizon": 5}}
    [old] = sweep(study, "out", jobs=1, progress=False)
    make_older(old.path)
    manifest = (old.path / "run.json").read_text()
    sweep(study | {"seeds": 2}, "out", jobs=1, progress=False)
    assert (old.path / "run.json").read_text() == manifest
    assert "noise" not in manifest
    [group] = report("out").groups
    assert [run.seed for run in group.runs] == [0, 1]
    assert buildworld.load_agent(old.path, buildworld.make("BuildWorld-v0"), "architect").note is None
    with pytest.raises(StoredDataError, match=r"leaf_weight=1\.0, not 0\.5"):
        sweep(study | {"config": tiny | {"leaf_weight": 0.5}}, "out", jobs=1, progress=False)


def test_an_older_checkpoint_resumes_to_the_weights_of_an_unbroken_run(tiny, monkeypatch):
    def train(out):
        return abig.train(config=abig.Config(**tiny), out=out, horizon=5, progress=False)

    def save_and_stop(self, *arguments, save=Recorder.save):
        save(self, *arguments)
        saves.append(len(self.metrics))
        if saves == [1]:
            raise KeyboardInterrupt

    unbroken, saves = train("unbroken"), []
    monkeypatch.setattr(Recorder, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train("stopped")
    make_older(Path("stopped"))
    assert train("stopped").files == unbroken.files
    assert saves == [1, 2]
