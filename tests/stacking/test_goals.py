import csv
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import buildworld
from buildworld.stacking import ACHIEVED, GOAL_CLASSES, GOALS, PREDICATES, arrangement, goal_index, goal_met

STILL = [[0, 0, 0, 0]]
TOWER = [[0, 0, 0.025], [0, 0, 0.075], [0, 0, 0.125]]


def named(*names):
    return np.float32([name in names for name in PREDICATES])


@pytest.mark.reference
def test_the_goals_are_the_published_ones_in_order():
    lines = Path(os.environ["BUILDWORLD_REFERENCE_DATA"], "stack_goals.csv").read_text().splitlines()
    header, *rows = csv.reader(lines)
    assert header == ["class", *PREDICATES]
    assert [row[0] for row in rows] == list(GOAL_CLASSES)
    assert [list(map(float, row[1:])) for row in rows] == GOALS.tolist()


def test_there_are_35_different_goals_in_nine_classes():
    assert [goal_index(goal) for goal in GOALS] == list(range(35))
    assert list(Counter(GOAL_CLASSES).values()) == [1, 3, 3, 1, 6, 6, 6, 3, 6]


def test_each_arrangement_can_stand_and_meets_its_goal_exactly(play):
    for goal in GOALS:
        _, scene, reward, info = play(arrangement(goal), STILL, goal=goal, match="exact")
        assert (scene[ACHIEVED:].tolist(), reward, info["is_success"]) == (goal.tolist(), 3, True)


@pytest.mark.parametrize(
    ("point", "true"),
    [
        ([0.089, 0, 0.025], ["close_01"]),
        ([0.065, 0.065, 0.025], []),
        ([0.02, 0.02, 0.075], ["close_01", "above_10"]),
    ],
)
def test_predicates_follow_the_distances(play, point, true):
    assert play([[0, 0, 0.025], point, [-0.2, 0, 0.025]])[1][ACHIEVED:].tolist() == named(*true).tolist()


def test_a_held_cube_is_above_nothing(play):
    assert play(TOWER, held=2)[1][ACHIEVED:].tolist() == named("close_01", "close_12", "above_10").tolist()


def test_a_goal_holds_only_with_an_empty_gripper_though_the_reward_is_earned(play):
    _, _, reward, info = play(TOWER, STILL, held=2, goal=named("close_01"))
    assert (reward, info["is_success"]) == (3, False)


def test_a_success_can_be_undone(play):
    goal, lift = named("close_01", "close_12", "above_10", "above_21"), [[0, 0, 0, -1], [0, 0, 1, 0]]
    assert not play(TOWER, STILL + lift, goal=goal)[3]["is_success"]


def test_a_pyramid_meets_14_goals_by_the_published_rule_and_one_exactly():
    pyramid = GOALS[GOAL_CLASSES.index("pyramid")]
    assert [goal_met(pyramid, GOALS, match).sum() for match in ("required", "exact")] == [14, 1]


def test_apart_needs_every_predicate_false_under_either_rule():
    assert goal_met(GOALS, GOALS[0], "required").tolist() == [True] + [False] * 34


@pytest.mark.parametrize(
    ("goal", "settings", "reward"),
    [
        (["close_01"], {}, 3),
        (["close_02"], {}, 1),
        (["close_01", "close_02", "close_12"], {}, 1),
        (["close_01"], {"match": "exact"}, 0),
        ([], {}, 0),
        (["close_01"], {"reward": "sparse"}, 1),
        (["close_02"], {"reward": "sparse"}, 0),
    ],
)
def test_the_reward_counts_the_cubes_whose_predicates_are_right(play, goal, settings, reward):
    assert play(TOWER, STILL, goal=named(*goal), **settings)[2] == reward


@pytest.mark.parametrize("reward", ["cubes", "sparse"])
@pytest.mark.parametrize("match", ["required", "exact"])
def test_compute_reward_gives_what_a_step_does_for_any_predicates(jumble, match, reward):
    *_, scenes = jumble(1024, 25, seed=2)
    goals = np.float32(np.arange(1024)[:, None] >> np.arange(9) & 1)
    goals[512:] = scenes[512:, ACHIEVED:]
    problem = buildworld.make("FetchStack-v0", control="continuous", match=match, reward=reward).problem
    states = problem.model.from_observation({"scene": scenes, "goal": goals})
    earned = problem.model.step(states, np.zeros((1024, 4)))[1]
    compute_reward = buildworld.make("FetchStackGoal-v0", match=match, reward=reward).compute_reward
    assert compute_reward(scenes[:, ACHIEVED:], goals, None).tolist() == earned.tolist()
    assert compute_reward(scenes[0, ACHIEVED:], goals[0], {}) == earned[0]
    assert set(earned) == ({0, 1} if reward == "sparse" else {0, 1, 3})


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((GOALS[:, :8], GOALS), "achieved goal must be 9 numbers"),
        ((GOALS, "pyramid"), "desired goal must be 9 numbers"),
        ((GOALS, GOALS, "exactly"), "Did you mean 'exact'"),
    ],
)
def test_goal_met_names_a_bad_argument(arguments, complaint):
    with pytest.raises(buildworld.SettingError, match=complaint):
        goal_met(*arguments)
