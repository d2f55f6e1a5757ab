import itertools
import json

import numpy as np
import pytest

import buildworld
from buildworld.stacking import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    GOALS,
    HELD_FLAGS,
    goal_index,
    goal_met,
)

CUBES = [[0, 0, 0.025], [0.1, 0, 0.025], [0.2, 0, 0.025]]
START = {"gripper": [0, 0, 0.1], "cubes": CUBES}


def seen_at_reset(rows, options=None, **settings):
    batch = buildworld.make_batch("FetchStack-v0", rows, **settings)
    batch.reset(seed=0, options=options)
    return batch.observe("architect")


def test_cubes_start_near_the_centre_well_apart_and_stacked_one_time_in_five():
    cubes = seen_at_reset(20_000)["scene"][:, CUBE_POSITIONS:CUBE_OFFSETS].reshape(-1, 3, 3)
    assert 0.149 < abs(cubes[..., :2]).max() <= np.float32(0.15)
    assert (cubes[..., 2] > 0.05).any(axis=1).mean() == pytest.approx(0.2, abs=0.01)
    for one, other in itertools.combinations(range(3), 2):
        distances = np.linalg.norm(cubes[:, one, :2] - cubes[:, other, :2], axis=1)
        assert ((distances > 0.0707) | (distances == 0)).all()


@pytest.mark.parametrize("match", ["required", "exact"])
def test_the_goal_is_drawn_after_the_start_among_those_unmet(match):
    seen = seen_at_reset(3000, match=match)
    assert not goal_met(seen["scene"][:, ACHIEVED:], seen["goal"], match).any()
    assert len(np.unique(seen["goal"], axis=0)) == 35
    assert (seen["scene"] == seen_at_reset(3000, goal="stack_3")["scene"]).all()


@pytest.mark.parametrize(
    ("goal", "indices"),
    [
        (0, [0]),
        ("pyramid", [26, 27, 28]),
        ([34, "close_3", 7], [7, 34]),
        (GOALS[5], [5]),
        (GOALS[1:3], [1, 2]),
    ],
    ids=["index", "class", "list", "predicates", "rows"],
)
def test_a_goal_can_be_fixed_by_a_setting_or_an_option(goal, indices):
    for seen in (seen_at_reset(100, goal=goal), seen_at_reset(100, {"goal": goal}, goal="stack_2")):
        assert sorted(set(map(goal_index, seen["goal"]))) == indices
        assert not goal_met(seen["scene"][:, ACHIEVED:], seen["goal"]).any()


@pytest.mark.parametrize("goal", [np.int64(3), "pyramid", GOALS[:2], [0, 1]], ids=str)
def test_stored_settings_make_the_same_episodes(goal):
    stored = json.dumps(buildworld.make("FetchStack-v0", goal=goal).problem.settings)
    assert (seen_at_reset(50, **json.loads(stored))["goal"] == seen_at_reset(50, goal=goal)["goal"]).all()


def test_any_scene_can_be_pinned_and_is_then_shown_exactly(jumble):
    *_, scenes = jumble(150, 60, seed=5)
    env = buildworld.make("FetchStack-v0")
    for scene in scenes:
        held = np.flatnonzero(scene[HELD_FLAGS:ACHIEVED])
        cubes = scene[CUBE_POSITIONS:CUBE_OFFSETS].reshape(3, 3)
        start = {"gripper": scene[:3], "opening": scene[3], "cubes": cubes, "held": [*held, None][0]}
        assert env.reset(options={"start": start})[0]["builder"]["scene"].tolist() == scene.tolist()
        assert (scene[CUBE_OFFSETS:HELD_FLAGS].reshape(3, 3) == cubes - scene[:3]).all()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"control": "skill"}, "unknown control 'skill'. Did you mean 'skills'"),
        ({"match": None}, "unknown match"),
        ({"reward": "dense"}, "unknown reward 'dense'"),
        ({"goal": 35}, "goal must be a whole number from 0 to 34"),
        ({"goal": True}, "goal must be a whole number"),
        ({"goal": "piramid"}, "Did you mean 'pyramid'"),
        ({"goal": []}, "goal is an empty list"),
        ({"goal": [1, None]}, "goal must be a whole number"),
        ({"goal": [1] * 9}, "not one of the 35 rows"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings, complaint):
    with pytest.raises(buildworld.SettingError, match=complaint):
        buildworld.make("FetchStack-v0", **settings)


@pytest.mark.parametrize(
    ("start", "complaint"),
    [
        (CUBES, "start must be a dictionary"),
        (START | {"cube": 1}, "Did you mean 'cubes'"),
        ({"cubes": CUBES}, "start's gripper must be a point"),
        (START | {"gripper": [0, 0.3, 0.1]}, "y of start's gripper must be a number from -0.25 to 0.25"),
        (START | {"gripper": [np.nan, 0, 0.1]}, "x of start's gripper"),
        (START | {"gripper": [0, 0, "0.1"]}, "z of start's gripper"),
        (START | {"cubes": CUBES[:2]}, "start's cubes must be 3 points"),
        (START | {"cubes": [*CUBES[:2], [0.14, 0.04, 0.025]]}, "cubes 1 and 2 overlap"),
        (START | {"cubes": [*CUBES[:2], [0.2, 0, 0.075]]}, "cube 2 floats: it would rest at z = 0.025"),
        (START | {"cubes": [*CUBES[:2], [0.13, 0, 0.075]]}, "cube 2 would slide off"),
        (START | {"held": 3}, "start's held must be a whole number from 0 to 2"),
        (START | {"held": 0}, "held cube 0 must be at the gripper"),
        (START | {"held": 0, "gripper": CUBES[0], "opening": 1}, "with an opening of 0"),
        (START | {"opening": 2}, "start's opening must be a number from 0 to 1"),
        (
            {"gripper": CUBES[0], "held": 0, "cubes": [*CUBES[:2], [0, 0, 0.075]]},
            "cube 2 floats",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_impossible_start_is_named(start, complaint):
    with pytest.raises(buildworld.SettingError, match=complaint):
        buildworld.make("FetchStack-v0").reset(options={"start": start})
