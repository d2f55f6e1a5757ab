import numpy as np
import pytest

import buildworld
from buildworld import SettingError
from buildworld.display.palette import ARCHITECT, BUILDER
from buildworld.stacking import (
    ACHIEVED,
    CUBE_POSITIONS,
    GOALS,
    SCENE_SIZE,
    fitting_goals,
    goal_met,
    instruction_from_english,
)

IDS = ["FetchShow-v0", "FetchTell-v0"]
APART = {"gripper": [0, 0, 0.1], "cubes": [[-0.125, 0, 0.025], [0, 0, 0.025], [0.125, 0, 0.025]]}
TOWER = {"gripper": [0, 0.1, 0.1], "cubes": [[0, 0, 0.025], [0, 0, 0.075], [0, 0, 0.125]]}
CUBES = np.s_[..., CUBE_POSITIONS : CUBE_POSITIONS + 9]


def started(id, rows, options=None, **settings):
    batch = buildworld.make_batch(id, rows, **settings)
    batch.reset(seed=0, options=options)
    return batch


def oracle_plays(batch, role):
    oracle = buildworld.load_agent("oracle", batch, role)
    while batch.turn == role and not batch.done.all():
        batch.step(oracle.act_batch(batch.observe(role)))


def met_at_the_start(batch, match="required"):
    """On the architect's table, and on the builder's."""
    goals = batch.observe("architect")["goal"]
    return [
        goal_met(batch.observe(role)["scene"][:, ACHIEVED:], goals, match) for role in batch.possible_agents
    ]


@pytest.mark.parametrize("match", ["required", "exact"])
@pytest.mark.parametrize("control", ["continuous", "skills"])
@pytest.mark.parametrize("id", IDS)
def test_oracle_pair_builds_every_goal(id, control, match):
    batch = started(id, 1500, control=control, match=match)
    assert len(np.unique(batch.observe("architect")["goal"], axis=0)) == len(GOALS)
    for role in batch.possible_agents:
        oracle_plays(batch, role)
    assert batch.success.all()


def test_oracles_instruction_fits_its_goal_alone():
    batch = started("FetchTell-v0", 500)
    goals = batch.observe("architect")["goal"]
    oracle_plays(batch, "architect")
    assert (fitting_goals(batch.observe("builder")["instruction"]) == (goals[:, None] == GOALS).all(2)).all()


def test_copying_the_motions_does_no_better_than_copying_another_episodes():
    rates = []
    for shift in (0, 1):
        batch = started("FetchShow-v0", 2000)
        oracle_plays(batch, "architect")
        actions = np.roll(batch.problem.demonstration(batch.observe("builder"))[1], shift, axis=0)
        for move in range(batch.problem.horizon):
            batch.step(actions[:, move])
        rates.append(batch.success.mean())
    assert rates[0] < min(0.02, rates[1] + 0.01)


def test_copying_succeeds_where_the_tables_are_pinned_alike():
    batch = started("FetchShow-v0", 50, {"start": APART, "architect_start": APART})
    oracle_plays(batch, "architect")
    for action in batch.problem.demonstration(batch.observe("builder"))[1].swapaxes(0, 1):
        batch.step(action)
    assert batch.success.all()


@pytest.mark.parametrize("id", IDS)
def test_goal_reaches_the_builder_through_the_signal_alone(id):
    """The architect signals goal 31 whatever its own is, and the oracle builder builds what was signalled."""
    pinned = {"start": APART} | ({"architect_start": APART} if id == "FetchShow-v0" else {})
    received, successes = [], []
    for goal in (31, 27):
        env = buildworld.make(id)
        oracles = {role: buildworld.load_agent("oracle", env, role) for role in env.possible_agents}
        seen, infos = env.reset(seed=0, options=pinned | {"goal": goal})
        steps = [seen["builder"], infos["builder"]]
        while env.agents:
            seen["architect"]["goal"] = GOALS[31]
            step = env.step({env.turn: oracles[env.turn].act(seen[env.turn])})
            seen, infos = step[0], step[-1]
            steps.append([part["builder"] for part in step])
        received.append(steps)
        successes.append(infos["architect"]["is_success"])
    np.testing.assert_equal(*received)
    assert successes == [True, False]


@pytest.mark.parametrize("match", ["required", "exact"])
@pytest.mark.parametrize("goal", [None, "apart", 3])
def test_goal_is_met_on_neither_table(goal, match):
    assert not np.any(met_at_the_start(started("FetchShow-v0", 2000, goal=goal, match=match), match))


def test_tables_are_drawn_independently_and_before_the_goal():
    every, towers = (started("FetchShow-v0", 4000, goal=goal) for goal in (None, "stack_3"))
    own, builders = (every.observe(role)["scene"][CUBES] for role in every.possible_agents)
    assert np.abs(np.corrcoef(own.T, builders.T)[:9, 9:]).max() < 0.06
    np.testing.assert_equal(towers.observe("builder"), every.observe("builder"))


@pytest.mark.parametrize(("option", "pinned"), [("architect_start", 0), ("start", 1)])
def test_either_table_can_be_pinned_and_may_be_solved_already(option, pinned):
    batch = started("FetchShow-v0", 300, {option: TOWER})
    scenes = [batch.observe(role)["scene"][CUBES] for role in batch.possible_agents]
    assert np.allclose(scenes[pinned], np.ravel(TOWER["cubes"]))
    assert len(np.unique(scenes[1 - pinned], axis=0)) == 300
    assert not np.any(met_at_the_start(batch))
    met = met_at_the_start(started("FetchShow-v0", 300, {option: TOWER, "goal": 3}))
    assert met[pinned].all()
    assert not met[1 - pinned].any()


def test_a_bad_start_says_whose_it_is():
    with pytest.raises(SettingError, match="in architect_start, start's cube 1 floats"):
        started(
            "FetchShow-v0", 1, {"architect_start": APART | {"cubes": [[0.1, 0, 0.025], *TOWER["cubes"][1:]]}}
        )


@pytest.mark.parametrize(
    ("settings", "moves"), [({}, 50), ({"control": "skills"}, 12), ({"demo_moves": 7}, 7)]
)
def test_length_of_the_demonstration_is_a_setting(settings, moves):
    problem = buildworld.make("FetchShow-v0", **settings).problem
    assert problem.settings["demo_moves"] == moves
    assert problem.observation_space("builder")["demo_scenes"].shape == ((moves + 1) * SCENE_SIZE,)


@pytest.mark.parametrize("moves", [0, 1001, 2.5, "long"])
def test_a_bad_length_is_refused(moves):
    with pytest.raises(SettingError, match="demo_moves must be a whole number from 1 to 1,000"):
        buildworld.make("FetchShow-v0", demo_moves=moves)


def test_instruction_is_in_the_text_and_in_what_the_builder_is_told():
    env = buildworld.make("FetchTell-v0", render_mode="ansi")
    seen, _ = env.reset(seed=0, options={"goal": 31})
    assert "instruction: none yet" in env.render()
    assert "3 (red)" in buildworld.describe(env, "architect", seen["architect"])
    seen = env.step({"architect": instruction_from_english("red on blue")})[0]
    told = buildworld.describe(env, "builder", seen["builder"])
    assert "Put the red cube on the blue cube." in told
    assert "Put the red cube on the blue cube." in env.render()
    assert "plain blue on plain red" in env.render()
    assert "plain blue on plain red" not in told


def test_text_has_both_tables():
    env = buildworld.make("FetchShow-v0", control="skills", render_mode="ansi")
    env.reset(options={"start": APART, "architect_start": TOWER})
    env.step({"architect": 3})
    own, builders = env.render().split("the builder's table:")
    assert "holds cube 2" in own
    assert "demonstration 1/12, action take 2" in own
    assert "is open" in builders


def test_only_the_table_of_whoever_acts_moves_and_is_outlined():
    env = buildworld.make("FetchShow-v0", demo_moves=2, render_mode="rgb_array")
    env.reset(seed=0)
    frames = [env.render()]
    for _ in range(3):
        env.step({env.turn: [1, 0, 0, 1]})
        frames.append(env.render())
    left, right = np.s_[:, :530], np.s_[:, 530:1050]
    changes = [[(a[side] != b[side]).any() for side in (left, right)] for a, b in (frames[:2], frames[2:])]
    assert changes == [[True, False], [False, True]]
    for side, colour, active, idle in ((left, ARCHITECT, 0, 3), (right, BUILDER, 3, 0)):
        assert (frames[active][side] == colour).all(-1).sum() > 3000 + (frames[idle][side] == colour).all(
            -1
        ).sum()


def test_any_instruction_is_drawn_and_the_goal_stays_on_the_panel():
    env, frames = buildworld.make("FetchTell-v0", render_mode="rgb_array"), []
    for goal, tokens in ((31, [1] * 9), (27, [1] * 9), (31, [0] * 9)):
        env.reset(options={"start": APART, "goal": goal})
        env.step({"architect": tokens})
        frames.append(env.render())
    stages = [frame[:, :-376] for frame in frames]
    assert (stages[0] == stages[1]).all()
    assert (frames[0] != frames[1]).any()
    assert (stages[0] != stages[2]).any()
