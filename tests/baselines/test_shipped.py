import json
import shutil

import pytest

import buildworld
from buildworld_baselines.shipped import PRETRAINED, SCORES
from buildworld_baselines.shipping import ship


def pair(name, **settings):
    alone = {"controls": False, "baselines": False, "episodes": 100}
    return buildworld.compare("BuildWorld-v0", architect=name, builder=name, **alone, **settings).rows[0]


@pytest.mark.parametrize("task", ["grasp", "place", "hline", "vline"])
def test_the_shipped_pairs_do_as_their_reference_scores_say(task):
    scores = json.loads((PRETRAINED / SCORES).read_text())
    for name in ("abig", "no-intent", "untrained"):
        row, by_seed = pair(name, task=task), sorted(scores[f"{name}/{task}-5x6"]["by_seed"].values())
        assert row["success"] == pytest.approx(by_seed[2], abs=0.15)
        assert row["reference"]["success"] == pytest.approx(sum(by_seed) / 5, abs=1e-4)
    assert pair("abig", task=task)["success"] > 0.85


def test_ppo_has_learned_both_roles():
    assert pair("ppo")["success"] > 0.85


def test_a_pair_trained_on_another_task_says_so():
    assert pair("abig", task="shape", horizon=5)["note"] == "trained on task=place"


def test_they_are_small():
    assert sum(path.stat().st_size for path in PRETRAINED.rglob("*")) < 4 * 2**20


def test_shipping_copies_runs_and_their_scores(tmp_path):
    shutil.copytree(PRETRAINED / "no-intent", tmp_path / "runs")
    ship(tmp_path / "runs", tmp_path / "shipped")
    run = buildworld.Run.read(tmp_path / "shipped/no-intent/place-5x6")
    scores = json.loads((tmp_path / "shipped" / SCORES).read_text())
    assert scores["no-intent/place-5x6"]["by_seed"] == {str(run.seed): run.result["success"]}
