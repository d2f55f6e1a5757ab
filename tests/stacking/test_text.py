import pytest

import buildworld
from buildworld.stacking import GOALS, goal_in_words

CUBES = [[0, 0, 0.025], [0, 0, 0.075], [0.1, -0.2, 0.1]]
PINS = {"start": {"gripper": CUBES[2], "cubes": CUBES, "held": 2}, "goal": 29}


def test_each_goal_has_words_of_its_own():
    assert len(set(map(goal_in_words, GOALS))) == 35
    assert goal_in_words([1, 0, 0, 1, 0, 0, 0, 0, 0]) == "striped blue on plain red"


@pytest.mark.parametrize("control", ["skills", "continuous"])
def test_a_description_gives_the_table_to_both_and_the_goal_to_the_architect(control):
    env = buildworld.make("FetchStack-v0", control=control)
    seen = env.reset(options=PINS)[0]
    env.reset(seed=5)
    architect, builder = (buildworld.describe(env, role, seen[role]) for role in ("architect", "builder"))
    for text in (architect, builder):
        assert "The gripper is at (0.100, -0.200, 0.100) and holds cube 2." in text
        assert "Cube 1 (plain red) is at (0.000, 0.000, 0.075)." in text
        assert "Cubes 0 and 1 are close. Cube 1 is on cube 0." in text
    assert "plain red on plain blue on striped blue" in architect
    assert "The goal is" not in builder


@pytest.mark.parametrize(
    ("control", "action", "shown"),
    [("skills", 0, "wait"), ("continuous", [0.5, 0, 0, -1], "0.50 0.00 0.00 -1.00")],
)
def test_ansi_shows_the_goal_and_the_last_move(control, action, shown):
    env = buildworld.make("FetchStack-v0", control=control, horizon=9, render_mode="ansi")
    env.reset(options=PINS)
    env.step({"architect": 7})
    env.step({"builder": action})
    first, *_, last = env.render().splitlines()
    assert first == "goal: plain red on plain blue on striped blue"
    assert last == f"move 1/9, message 7, action {shown}"


def test_an_agent_that_acts_alone_is_shown_no_message():
    env = buildworld.make("FetchStackGoal-v0", render_mode="ansi")
    env.reset(seed=0)
    env.step([1, 0, 0, -1])
    assert env.render().splitlines()[-1] == "move 1/50, action 1.00 0.00 0.00 -1.00"
