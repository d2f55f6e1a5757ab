import base64
import csv
import io
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from buildworld import BuildWorldError, Run, StoredDataError, success_interval
from buildworld.cli.main import main
from buildworld_baselines.runs import report

AWKWARD = ["<script>", "=1+1", "a_b&c", "$x^$", "積み木"]


def store(folder, seed=0, success=0.5, metrics="episodes,success\n10,0.1\n20,0.2\n", task="grasp", **config):
    """With no `success`, the run is unfinished."""
    names = {"algorithm": config.pop("algorithm", "abig"), "id": "BuildWorld-v0"}
    settings = {"task": task, "messages": config.pop("messages", 18)}
    run = Run(path=Path("runs", folder, str(seed)), **names, settings=settings, config=config, seed=seed)
    run.write()
    if success is not None:
        result = {
            "success": success,
            "episodes": 1000,
            "success_last": success / 2,
            "seconds": 10.0 + 2 * seed,
        }
        run.finish(result, {"metrics.csv": metrics.encode()})


def rows(*folders):
    return json.loads(report(folders or "runs").formatted("json"))["rows"]


def drawings(page):
    return [base64.b64decode(text) for text in re.findall(r'base64,([^"]+)"', page)]


def test_seeds_are_grouped_and_groups_are_named_by_what_differs():
    for seed in range(2):
        for messages in (10, 6):
            store(f"deep/{seed}/{messages}", seed, messages=messages, units=8)
    assert [(row["name"], row["seeds"]) for row in rows()] == [
        ("messages=6", [0, 1]),
        ("messages=10", [0, 1]),
    ]


def test_two_algorithms_are_told_apart_by_name_and_not_by_all_their_settings():
    store("a", iterations=3, units=8)
    store("b", algorithm="ppo", rounds=3, units=16)
    assert [row["name"] for row in rows()] == ["algorithm=abig", "algorithm=ppo"]


def test_the_table_sums_up_the_seeds_with_an_iqm_from_ten_of_them():
    rates = [0.0, 0.1, 0.5, 0.5, 0.6, 0.6, 0.7, 0.9, 1.0, 1.0]
    for seed, rate in enumerate(rates[:9]):
        store("a", seed, rate)
    assert "IQM" not in report("runs").table.header
    store("a", 9, rates[9])
    table = report("runs").table
    row = dict(zip(table.header, table.rows[0], strict=True))
    assert row["success"] == success_interval(rates, 1000)
    columns = ("seeds", "median", "worst seed", "IQM", "at last move", "seconds")
    assert [row[name] for name in columns] == pytest.approx([10, 0.6, 0, 3.8 / 6, 0.295, 19])


def test_a_band_is_one_for_proportions_round_success_and_students_round_a_loss():
    values = [0.4, 0.5, 0.45, 0.6]
    for seed, value in enumerate(values):
        store("a", seed, metrics=f"iteration,episodes,success,loss\n1,10,{value},{-value}\n")
    curves = rows()[0]["curves"]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert list(curves) == ["success", "loss"]
    band = success_interval(values, 4 * 20)[1:]  # the values are 1 / 20 apart
    assert curves["success"]["low"] + curves["success"]["high"] == pytest.approx(band)
    assert curves["loss"]["low"] + curves["loss"]["high"] == pytest.approx([-high, -low])


def test_seeds_that_measured_at_other_moments_are_averaged_where_they_overlap():
    store("a", 0, metrics="episodes,success\n0,0\n10,nan\n20,0.2\n")
    store("a", 1, metrics="episodes,success\n10,0.3\n15,\n30,0.5\n")
    curve = rows()[0]["curves"]["success"]
    assert (curve["episodes"], curve["mean"]) == ([10, 20], pytest.approx([0.2, 0.3]))


def test_unfinished_runs_are_named_and_no_run_counts_twice():
    store("a", 0)
    store("a", 1, success=None)
    shutil.copytree("runs/a/0", "copy")
    result = report(["runs", "runs/a/../a/0", "copy"])
    assert [len(group.runs) for group in result.groups] == [1]
    assert len(result.notes) == 2
    for text in (result.formatted(), result.page()):
        assert f"{Path('runs/a/1')} is unfinished" in text
        assert "copy is the same run as" in text


def test_the_main_study_has_a_panel_for_each_task_and_final_scores_for_runs_without_a_curve():
    tasks = ["grasp", "hline", "place", "vline"]
    for task in tasks:
        store(f"{task}/none", task=task, control="none")
        store(f"{task}/no-intent", task=task, control="no-intent")
        store(f"{task}/untrained", success=0.25, metrics="episodes\n", task=task, control="untrained")
    result = report("runs")
    figure = result.figure("success")
    assert [axes.get_title("left") for axes in figure.axes] == [f"task={task}" for task in tasks]
    legend = [text.get_text() for text in figure.legends[0].texts]
    assert legend == ["control=none", "control=no-intent", "control=untrained"]
    heights = [np.asarray(line.get_ydata()).tolist() for line in figure.axes[0].lines]
    assert heights == [[0.1, 0.2], [0.1, 0.2], [0.25, 0.25]]
    assert "success under random messages" in result.page()


def test_more_groups_than_colours_get_panels():
    for units in range(9):
        store(str(units), units=units)
    assert len(report("runs").figure().axes) == 9


def test_awkward_names_stay_text_everywhere():
    for index, name in enumerate(AWKWARD):
        store(f"a&b/{index}", metrics=f"episodes,success,<b>$y^$\n1,0.5,2\n{index + 2},1,1\n", builder=name)
    store("=1+1&amp;", success=None)
    result = report("runs")
    page = result.page()
    assert not re.search("<script|<b>|https?:|a&b|1&amp;[^a]", page)
    assert "<td>&lt;script&gt;</td>" in page
    labels = {text for drawing in drawings(page) for text in ElementTree.fromstring(drawing).itertext()}
    assert {"<b>$y^$", *(f"builder={name}" for name in AWKWARD)} <= labels
    assert "'=1+1" in [row[0] for row in csv.reader(io.StringIO(result.formatted("csv")))]
    assert r"a\_b\&c" in result.formatted("latex")


def test_the_command_prints_the_table_and_replaces_a_page_only_when_asked(capsys):
    store("a")
    Path("page.html").write_text("mine")
    with pytest.raises(StoredDataError, match="--overwrite"):
        report("runs", "page.html")
    assert Path("page.html").read_text() == "mine"
    main(["report", "runs", "--out", "page.html", "--overwrite", "--json"])
    assert json.loads(capsys.readouterr().out)["rows"][0]["success"] == 0.5
    assert len(drawings(Path("page.html").read_text(encoding="utf-8"))) == 2


@pytest.mark.parametrize(
    ("folder", "out", "message"),
    [
        ("nowhere", None, "there is no folder nowhere"),
        ("empty", None, "empty holds no run folder"),
        ("runs", None, "no run has finished"),
        ("runs", "table.csv", "use --format"),
    ],
)
def test_a_mistake_is_named(folder, out, message):
    Path("empty").mkdir()
    store("a", success=None)
    with pytest.raises(BuildWorldError, match=message):
        report(folder, out)
