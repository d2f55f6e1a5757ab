import json
import shutil
from dataclasses import replace

import pytest

import buildworld
from buildworld_baselines import ppo
from buildworld_baselines.shipped import PRETRAINED, SCORES
from buildworld_baselines.shipping import ship


def pair(name, **settings):
    alone = {"controls": False, "baselines": False, "episodes": 100}
    return buildworld.compare("BuildWorld-v0", architect=name, builder=name, **alone, **settings).rows[0]


@pytest.mark.parametrize("task", ["grasp", "place", "hline", "vline"])
def test_the_pretrained_pairs_do_as_their_reference_scores_say(task):
    for name in ("abig", "no-intent", "untrained"):
        scores = json.loads((PRETRAINED / name / SCORES).read_text())
        row, by_seed = pair(name, task=task), sorted(scores[f"{task}-5x6"]["by_seed"].values())
        assert row["success"] == pytest.approx(by_seed[2], abs=0.15)
        assert row["reference"]["success"] == pytest.approx(sum(by_seed) / 5, abs=1e-4)
    assert pair("abig", task=task)["success"] > 0.85


@pytest.mark.parametrize(
    ("name", "id", "settings"),
    [
        ("abig-plus", "BuildWorld-v0", {"task": "vline"}),
        ("abig-plus", "BuildWorld-v0", {"task": "hline", "messages": 6}),
        ("abig-plus", "BuildWorld-v0", {"task": "shape"}),
        ("abig-plus", "FetchStack-v0", {}),
        ("abig-plus", "GuidedMaze-v0", {"view": "cells"}),
        ("abig", "GuidedMaze-v0", {"view": "cells"}),
        ("mappo", "BuildWorld-v0", {}),
        ("mappo", "FetchStack-v0", {"control": "continuous"}),
        ("mappo", "GuidedMaze-v0", {}),
    ],
)
def test_a_pretrained_pair_solves_its_world(name, id, settings):
    alone = {"controls": False, "baselines": False, "episodes": 30}
    assert buildworld.compare(id, architect=name, builder=name, **alone, **settings).rows[0]["success"] > 0.9


@pytest.mark.parametrize("name", ["pixel-ppo", "pixel-icm"])
def test_a_pixel_explorer_finds_the_gummy_in_unseen_mazes(name):
    rows = buildworld.compare("Maze-v0", builder=name, size=9, episodes=30, baselines=False).rows
    assert rows[0]["success"] > 0.7


def test_ppo_has_learned_both_roles():
    assert pair("ppo")["success"] > 0.85


def test_a_rewarded_pair_has_its_mark_once_beside_its_other_notes():
    assert pair("mappo")["reference"]["seeds"] == 5
    assert pair("mappo", task="grasp")["note"] == "trained on task=place; builder had a reward"


def test_a_pair_trained_on_another_task_says_so():
    assert pair("abig", task="shape", horizon=5)["note"] == "trained on task=place"


def test_they_are_small():
    assert sum(path.stat().st_size for path in PRETRAINED.rglob("*")) < 5 * 2**20


def test_shipping_copies_runs_and_their_scores(tmp_path):
    shutil.copytree(PRETRAINED / "no-intent", tmp_path / "runs")
    for _ in range(2):  # the second time, each replaces itself
        ship(tmp_path / "runs", tmp_path / "shipped")
    run = buildworld.Run.read(tmp_path / "shipped/no-intent/place-5x6")
    scores = json.loads((tmp_path / "shipped/no-intent" / SCORES).read_text())
    assert scores["place-5x6"]["by_seed"] == {str(run.seed): run.result["success"]}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ([{"settings": {"physics": "mujoco"}}], "has physics=mujoco, and .* has physics="),
        ([{"config": {"rounds": 1}}, {"config": {"rounds": 2}}], "would both ship as gcrl/"),
        ([], "a pretrained agent already"),
    ],
)
def test_shipping_never_loses_an_agent_to_another_kind_of_run(changes, named, tmp_path):
    shipped = shutil.copytree(PRETRAINED / "gcrl", tmp_path / "shipped/gcrl") / "FetchStackGoal-v0"
    before = buildworld.Run.read(shipped)
    for number, change in enumerate(changes):
        run = buildworld.Run.read(shutil.copytree(shipped, tmp_path / f"runs/{number}"))
        replace(run, **{part: getattr(run, part) | values for part, values in change.items()}).write()
    with pytest.raises(buildworld.StoredDataError, match=named):
        ship(tmp_path / "runs" if changes else shipped, tmp_path / "shipped")
    assert buildworld.Run.read(shipped) == before


def test_reference_scores_stand_only_beside_the_settings_that_they_describe():
    def reference(**arguments):
        return buildworld.compare(
            "FetchStack-v0", architect="abig", builder="abig", episodes=1, baselines=False, **arguments
        ).rows[0]["reference"]

    assert reference()["seeds"] == 5
    assert reference(goal="apart") is reference(architect_args={"simulations": 0}) is None


def test_a_run_notices_that_its_partners_folder_has_changed(tmp_path):
    def train(name):
        shutil.copytree(PRETRAINED / name / "place-5x6", tmp_path / "partner", dirs_exist_ok=True)
        config = ppo.Config(rounds=0, partner=tmp_path / "partner")
        return ppo.train(config=config, out=tmp_path / "run", progress=False)

    assert train("abig") == train("abig")
    with pytest.raises(buildworld.StoredDataError, match="partner has changed"):
        train("untrained")


def test_runs_beside_two_live_partners_are_not_taken_for_one(tmp_path, capsys):
    class Constant:
        def __init__(self, action):
            self.action = action

        def act(self, observation):
            return self.action

    def train(action, **flags):
        config = ppo.Config(rounds=0, episodes=2, partner=Constant(action))
        return ppo.train(config=config, out=tmp_path, progress=False, horizon=2, **flags)

    first = train(0)
    with pytest.raises(buildworld.StoredDataError, match=r"own code \(partner\).*--resume.*--overwrite"):
        train(3)
    assert train(0, resume=True) == first
    assert "reused the finished run" in capsys.readouterr().err
