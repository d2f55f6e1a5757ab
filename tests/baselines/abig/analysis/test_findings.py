import json

import numpy as np
import pytest
import safetensors.numpy
from scipy import stats

from buildworld import Run, success_interval
from buildworld.extend import stamped
from buildworld_baselines.runs import report

NAMES = "action_entropy", "policy_entropy", "message_information", "scene_information"


@pytest.fixture
def store(tmp_path):
    def store(seed=0, success=0.5, *, control="none", course=None, protocol=None, **settings):
        """`course` has I(message; action) and I(scene; action) untrained, halfway and at the end."""
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}"
        run = Run(
            path=path,
            algorithm="abig",
            id="BuildWorld-v0",
            settings=settings,
            config={"control": control},
            seed=seed,
        )
        *rows, last = (
            [dict(zip(NAMES, (2, 1, *bits), strict=True)) for bits in course] if course else [{}] * 3
        )
        lines = [["episodes", *last], *([10 * at, *row.values()] for at, row in enumerate(rows))]
        weights = {} if protocol is None else {"protocols": np.float32([protocol])}
        files = {"metrics.csv": "\n".join(",".join(map(str, line)) for line in lines).encode()}
        files["weights.safetensors"] = safetensors.numpy.save(weights)
        return run.finish({"success": success, "episodes": 100} | last, files)

    return store


def found(folder):
    return {finding.title: finding for finding in report(folder).findings}


def test_runs_that_hold_no_study_and_no_measures_have_no_findings(store, tmp_path):
    store(task="grasp")
    store(task="place")
    assert found(tmp_path) == {}


def test_each_task_stands_beside_its_controls(store, tmp_path):
    store(success=0.9, task="grasp")
    store(success=0.3, task="grasp", control="untrained")
    store(success=0.8, task="place")
    store(success=0.1, task="place", control="no-intent")
    table = found(tmp_path)["Against the controls"].table
    assert table.header == ["runs", "abig", "untrained", "no-intent"]
    assert [[cell and cell[0] for cell in row[1:]] for row in table.rows] == [
        [0.9, 0.3, None],
        [0.8, None, 0.1],
    ]


def test_success_is_drawn_against_the_vocabulary(store, tmp_path):
    for messages, success in (72, 1.0), (6, 0.2), (18, 0.9):
        store(success=success, messages=messages)
    [line] = found(tmp_path)["Size of the vocabulary"].figure().axes[0].lines
    assert line.get_xydata().tolist() == [[6, 0.2], [18, 0.9], [72, 1.0]]


def test_information_is_judged_by_its_interval_and_set_beside_the_published_finding(store, tmp_path):
    ends = [1.9, 2.0, 2.2]
    for seed, end in enumerate(ends):
        store(seed, course=[(0, 0), (1 + seed / 10, 0.5), (end, 0.1 + seed / 100)])
        store(seed, course=[(0, 0), (0.1 * (seed - 0.5), 0.5), (0, 0.9 + seed / 100)], control="no-intent")
    finding = found(tmp_path)["Entropies and mutual information"]
    assert [row[-2:] for row in finding.table.rows] == [
        ["rises", "rises"],
        ["unclear", "rises"],
        ["rises, then falls", "falls"],
        ["rises", "falls"],
    ]
    interval = stats.ttest_rel(ends, [1, 1.1, 1.2]).confidence_interval()
    assert finding.table.rows[0][4][1:] == pytest.approx(tuple(interval))
    assert [len(axes.collections) for axes in finding.figure().axes] == [2] * 4  # a band for each group


def test_a_report_warns_of_actions_that_died_out(store, tmp_path):
    for seed, meanings in enumerate([[0, 1, 2, 3, 4, 5], [1, 1, 2, 3, 4, 5], [1, 1, 2, 3, 4, 4]]):
        store(seed, protocol=np.eye(6)[meanings])
    assert "warning: stay in 2, toggle in 1" in str(report(tmp_path))


def test_the_best_protocol_is_chosen_by_its_own_task_and_not_by_the_shapes(store, tmp_path):
    for seed, (own, rates) in enumerate([(0.7, (1.0, 1.0)), (0.9, (0.8, 0.6))]):
        run = store(seed, own)
        (run.path / "evaluations").mkdir()
        for shape, rate in zip("uc", rates, strict=True):
            evaluation = {"changes": {"task": "shape", "shape": shape}, "episodes": 50}
            score = {"of": run.files, "evaluation": evaluation, "success": rate, "success_last": rate}
            (run.path / f"evaluations/{shape}.json").write_text(json.dumps(stamped("evaluation", score)))
    best = found(tmp_path)["Each protocol on the shapes"].table.rows[0]
    assert best == ["abig", 1, 0.9, 2, success_interval([0.7], 50), 0.6]
