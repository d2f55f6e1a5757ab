import numpy as np
import pytest

import buildworld
from buildworld.stacking import ACHIEVED, GOAL_CLASSES, GOALS, PREDICATES, SKILL_NAMES, arrangement

APART = [[0, 0, 0.025], [0.12, 0.1, 0.025], [-0.14, 0.03, 0.025]]
both_rules = pytest.mark.parametrize("match", ["required", "exact"])


def under_every_goal(problem, scenes):
    seen = {"scene": np.repeat(scenes, len(GOALS), axis=0), "goal": np.tile(GOALS, (len(scenes), 1))}
    return problem.model.from_observation(seen)


def drawn(rows, **settings):
    batch = buildworld.make_batch("FetchStack-v0", rows, **settings)
    batch.reset(seed=0)
    return batch.problem, under_every_goal(batch.problem, batch.observe("builder")["scene"])


@both_rules
@pytest.mark.parametrize("control", ["continuous", "skills"])
def test_the_controller_solves_every_goal_with_moves_to_spare_and_then_keeps_still(control, match):
    problem, states = drawn(200, control=control, match=match)
    for _ in range(problem.horizon - 4):
        states = problem.model.step(states, problem.world.controller(states))[0]
    assert not problem.model.moves_to_go(states).any()
    assert not problem.world.controller(states).any()


@both_rules
def test_the_controller_recovers_from_any_jumble_one_move_at_a_time(jumble, match):
    *_, scenes = jumble(500, 100, seed=3)
    problem = buildworld.make("FetchStack-v0", control="continuous", match=match).problem
    states = under_every_goal(problem, scenes)
    now = problem.model.moves_to_go(states)
    following = problem.model.moves_to_go(problem.model.step(states, problem.world.controller(states))[0])
    assert now.max() <= problem.horizon
    assert (following == np.maximum(now - 1, 0)).all()


@both_rules
def test_the_controllers_skill_always_lowers_moves_to_go(jumble, match):
    *_, scenes = jumble(1000, 100, seed=4)
    problem = buildworld.make("FetchStack-v0", match=match).problem
    model, states = problem.model, under_every_goal(problem, scenes)
    while (now := model.moves_to_go(states)).any():
        states = model.step(states, problem.world.controller(states))[0]
        assert (model.moves_to_go(states) <= np.maximum(now - 1, 0)).all()


@pytest.mark.parametrize(
    ("skills", "true"),
    [
        ("take 1, put on 0", "close_01 above_10"),
        ("take 1, put beside 2", "close_12"),
        ("take 1, put beside 0, take 2, put beside 0", "close_01 close_02"),
        ("take 1, put beside 0, take 2, put beside both", "close_01 close_02 close_12"),
        ("take 1, put beside 0, take 2, put across", "close_01 close_02 close_12 above_20 above_21"),
        ("take 1, put on 0, take 2, put on 0", "close_01 close_12 above_10 above_21"),
        ("take 1, put on 0, take 1, put away", ""),
    ],
)
def test_skills_do_what_their_names_say(play, skills, true):
    table, scene, *_ = play(APART, map(SKILL_NAMES.index, skills.split(", ")), control="skills")
    assert [PREDICATES[at] for at in np.flatnonzero(scene[ACHIEVED:])] == true.split()
    assert table.held == -1


@pytest.mark.parametrize(
    ("held", "skill"), [(None, "wait"), (None, "take 1"), (None, "put away"), (2, "take 0"), (2, "put on 2")]
)
def test_a_skill_that_does_not_apply_is_a_wait(play, held, skill):
    cubes = arrangement(GOAL_CLASSES.index("stack_2"))  # cube 2 on cube 1
    after = play(cubes, [SKILL_NAMES.index(skill)], held=held, control="skills")[1]
    assert after.tolist() == play(cubes, held=held)[1].tolist()


@pytest.mark.parametrize(
    ("settings", "name"), [({}, "pyramid"), ({"goal": 0}, "apart"), ({"match": "exact"}, "stack_3")]
)
def test_the_blind_goal_is_the_best_fixed_arrangement(settings, name):
    blind_goal = buildworld.make("FetchStack-v0", **settings).problem.world.blind_goal
    assert GOAL_CLASSES[buildworld.stacking.goal_index(blind_goal)] == name


@pytest.mark.parametrize("states", [np.zeros((2, 27)), np.full((2, 9, 3), 7), np.full((2, 9, 3), np.nan)])
def test_the_controller_refuses_what_is_not_a_state(states):
    with pytest.raises(buildworld.SettingError, match="needs states"):
        buildworld.make("FetchStack-v0").problem.world.controller(states)
