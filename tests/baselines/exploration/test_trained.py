import json
from dataclasses import replace

import numpy as np
import pytest

import buildworld
from buildworld_baselines.exploration import explore, trained
from buildworld_baselines.exploration.trained.agent import FrameStack
from buildworld_baselines.exploration.trained.curiosity import CuriousEnv
from buildworld_baselines.nn.icm import ICM
from buildworld_baselines.ppo.learner import isolated
from buildworld_baselines.runs.folders import read_metrics
from buildworld_baselines.shipped import PRETRAINED, SCORES

ID, SMALL = "Maze-v0", {"size": 5, "horizon": 12}
BRIEF = trained.Config(rounds=4, rows=8, steps=16, units=16, batch=64, curiosity=0.01)


def train(out, config=BRIEF, **settings):
    return trained.train(ID, config, out=out, progress=False, **SMALL | settings)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"))


def test_it_learns_and_plays_as_well_once_loaded(tmp_path):
    run = train(
        tmp_path, replace(BRIEF, rounds=12, rows=64, units=32, batch=128, curiosity=0.0, discount=0.9)
    )
    metrics = read_metrics(run)
    assert metrics[0]["success"] < 0.4 < 0.8 < min(metrics[-1]["success"], run.result["success"])


def test_a_stopped_run_resumes_to_the_same_bits(run, tmp_path, stopped_after):
    with stopped_after(2):
        train(tmp_path)
    assert train(tmp_path).files == run.files


def test_the_bonus_changes_what_is_learned(run, tmp_path):
    assert train(tmp_path, replace(BRIEF, curiosity=0.0)).files != run.files


def test_curiosity_comes_to_pay_more_for_entering_a_cell_than_for_turning():
    env = buildworld.make_sb3(ID, 64, view="cells")
    frames, rng = FrameStack(env.problem, 2), np.random.default_rng(0)
    with isolated():
        wrapped = CuriousEnv(env, frames, ICM(frames.scene, frames.features, 4, 0), 1.0)
        wrapped.seed(0)
        wrapped.reset()
        for _ in range(64):
            wrapped.step(rng.integers(4, size=64))
        for _ in range(8):
            wrapped.train_icm(128)
        actions = rng.integers(4, size=(10, 64))
        seen, bonuses = map(np.array, zip(*(wrapped.step(each)[:2] for each in actions), strict=True))
    moved = (actions < 2) & (seen[..., 12] == 0)
    assert bonuses.mean() == pytest.approx(1, abs=0.01)
    assert bonuses[moved].mean() > 2 * bonuses[actions >= 2].mean()


def test_a_run_folder_explores_in_its_own_view(tmp_path):
    run = train(tmp_path, replace(BRIEF, rounds=1), view="rays", resolution=(6, 2))
    assert {row["view"] for row in explore(explorers=run.path, protocol="sparse", mazes=1).rows} == {"rays"}


@pytest.mark.parametrize("name", ["ppo", "ppo-icm"])
def test_the_pretrained_explorers_do_as_their_scores_say(name):
    scores = json.loads((PRETRAINED / name / SCORES).read_text())[ID]
    row = buildworld.compare(ID, builder=name, view="cells", episodes=100, baselines=False).rows[0]
    assert row["success"] == pytest.approx(sorted(scores["by_seed"].values())[1], abs=0.1)
    assert row["success"] > 0.7


@pytest.mark.parametrize(
    ("config", "settings", "named"),
    [
        ({}, {"view": "pixels"}, "view=cells"),
        ({}, {"phase": "free"}, "gummy"),
        ({"curiosity": -1}, {}, "curiosity"),
        ({"rows": 10**6}, {}, "fewer rows"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(config, settings, named, tmp_path):
    with pytest.raises(buildworld.SettingError, match=named):
        train(tmp_path / "run", trained.Config(**config), **settings)
    assert not (tmp_path / "run").exists()
