from dataclasses import replace

import numpy as np
import pytest

import buildworld
from buildworld import SettingError, episode_seeds, load_agent
from buildworld_baselines import abig, online
from buildworld_baselines.abig.frames import play
from buildworld_baselines.online.pair import Pair
from buildworld_baselines.runs import report
from buildworld_baselines.runs.folders import read_metrics

TINY = online.Config(then=("grasp",), iterations=2, rounds=2, episodes=4, scored_episodes=8, window=100)


def train(out, config=TINY, **settings):
    return online.train(config=config, out=out, progress=False, **settings)


def babbled(problem, builder, episodes):
    return play(problem, load_agent("random", problem, "architect"), builder, episode_seeds(0, episodes))


def test_a_pair_learns_with_no_frames_and_keeps_its_protocol_when_the_task_changes(tmp_path):
    run = train(tmp_path, online.Config(then=("hline",), iterations=2, rounds=25, scored_episodes=100))
    [finding, _] = report(tmp_path).findings
    (_, first, _, untrained, _), (_, second, before, at_once, _) = finding.table.rows
    assert (first, second) == ("place", "hline")
    assert untrained.value < 0.1 < 0.9 < min(before.value, at_once.value)
    assert [text.get_text() for text in finding.figure().axes[0].texts] == ["place", "hline"]
    scored = buildworld.compare(
        "BuildWorld-v0",
        architect=run.path,
        builder=run.path,
        task="vline",
        episodes=50,
        controls=False,
        baselines=False,
    )
    assert scored["rows"][0]["success"] > 0.9


def test_each_task_is_really_played_and_scored_before_anything_is_learned_on_it(tmp_path):
    run = train(tmp_path, replace(TINY, scored_episodes=100, control="frozen"))
    on_place, _, on_grasp, _ = (row["success"] for row in read_metrics(run))
    assert on_place < run.result["end_of_task_1"] < 0.5 < on_grasp == run.result["end_of_task_2"]


@pytest.mark.parametrize(("control", "goes_on"), [("none", True), ("no-intent", True), ("frozen", False)])
def test_only_the_frozen_control_stops_learning_when_the_task_changes(tmp_path, control, goes_on):
    tables = abig.read_protocols(train(tmp_path, replace(TINY, control=control)))
    assert not np.array_equal(tables[0], tables[2])
    assert np.array_equal(tables[2], tables[4]) != goes_on


def test_the_window_slides_and_is_never_emptied():
    problem = buildworld.make("BuildWorld-v0").problem
    pair = Pair(problem, TINY, 0)
    played = babbled(problem, pair.builder, 2)
    pair.learn(played, 0)
    pair.start_task(problem.changed(task="grasp"))
    pair.learn(played, 1)
    actions = played.seen_by_builder.actions
    assert np.array_equal(pair.checkpoint()["builder.actions"], [*actions[20:], *actions[60:], *actions[:20]])


def test_under_noise_the_architect_learns_from_what_it_sent_and_the_builder_from_what_it_heard():
    problem = buildworld.make("BuildWorld-v0", messages=6, noise=0.6).problem
    pair = Pair(problem, replace(TINY, window=2000), 0)
    pair.learn(babbled(problem, load_agent("oracle", problem, "builder"), 50), 0)
    windows = pair.checkpoint()
    obeyed = {
        role: np.mean(windows[f"{role}.messages"] == windows[f"{role}.actions"]) for role in problem.roles
    }
    assert obeyed == {"architect": pytest.approx(0.4 + 0.6 / 6, abs=0.04), "builder": 1}


@pytest.mark.parametrize("stop", [1, 2, 3])
def test_a_stopped_run_resumes_to_the_files_of_an_unbroken_one(tmp_path, stopped_after, stop):
    unbroken = train(tmp_path / "unbroken")
    with stopped_after(stop):
        train(tmp_path / "stopped")
    resumed = train(tmp_path / "stopped")
    assert resumed.files == unbroken.files
    assert resumed.result["end_of_task_2"] == unbroken.result["end_of_task_2"]


@pytest.mark.parametrize(
    ("then", "message"),
    [
        (("hlien",), "in `then`.*Did you mean 'hline'"),
        (("shape",), "set size for all"),
        ("hline", "must be a list"),
    ],
)
def test_tasks_that_cannot_follow_are_refused_before_anything_is_stored(tmp_path, then, message):
    with pytest.raises(SettingError, match=message):
        train(tmp_path / "run", replace(TINY, then=then))
    assert not (tmp_path / "run").exists()
