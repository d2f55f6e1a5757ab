"""Each convention means what its summary says, in any world that it fits."""

from pathlib import Path

import numpy as np
import pytest

import buildworld
from buildworld.conventions import GoalFilter, good_actions, is_good
from buildworld.conventions.novice import FrozenNovice
from buildworld_baselines.abig.novice import Novice

ID, ROWS, ROLES = "BuildWorld-v0", 6, ("architect", "builder")
CORRIDOR = Path(__file__).parents[2] / "examples" / "corridor.py"


def trial(name, builder=None, id=ID, **settings):
    """Arrays [rows, episodes × moves] of a trial in each row."""
    batch = buildworld.make_batch(id, ROWS, **settings)
    agents = {
        role: buildworld.load_agent(spec, batch, role)
        for role, spec in zip(ROLES, (name, builder or name), strict=True)
    }
    model, moves = batch.problem.model, []
    for agent in agents.values():
        getattr(agent, "begin_trial", len)(np.arange(ROWS))
    for episode in range(4):
        batch.reset(seed=episode * ROWS)
        for at, agent in enumerate(agents.values()):
            agent.reset_batch(np.arange(ROWS) + 100 * (2 * episode + at))
        for _ in range(batch.problem.horizon):
            seen = batch.observe("architect")
            batch.step(message := agents["architect"].act_batch(seen))
            batch.step(action := agents["builder"].act_batch(batch.observe("builder")))
            states = [model.from_observation(each) for each in (seen, batch.observe("architect"))]
            good = is_good(*map(model.moves_to_go, states))
            moves.append((message, action, good, seen["builder_action"], seen["scene"][:, 2], batch.holds))
    columns = np.array(moves, np.int64).transpose(1, 2, 0)
    return dict(zip(("message", "action", "good", "last", "holding", "holds"), columns, strict=True))


def determines(causes, effects):
    """For each row, whether equal causes always come with equal effects."""
    return [len({*zip(*row, strict=True)}) == len({*row[0]}) for row in zip(causes, effects, strict=True)]


def symbol_counts(played):
    return {len(np.unique(row)) for row in played["message"]}


def judged(played, lag):
    """What each message should say: whether the move that was `lag` before the last was good."""
    good = played["good"].reshape(ROWS, 4, -1)
    return np.pad(good, [(0, 0), (0, 0), (lag + 1, 0)])[..., : good.shape[2]].reshape(ROWS, -1)


def test_a_command_is_one_symbol_for_a_good_action():
    played = trial("commands")
    assert played["good"].all()
    assert all(determines(played["message"], played["action"]))
    assert all(determines(played["action"], played["message"]))
    assert len({tuple(np.unique(row)) for row in played["message"]}) == ROWS


def test_synonyms_are_three_symbols_an_action():
    played = trial("synonyms")
    assert all(determines(played["message"], played["action"]))
    assert symbol_counts(played) == {18}


def test_a_relative_command_is_the_offset_from_the_last_action():
    played = trial("relative")
    assert played["good"].all()
    assert all(determines(played["message"], (played["action"] - played["last"]) % 6))
    assert not any(determines(played["message"], played["action"]))


@pytest.mark.parametrize("view", ["vector", "tiles"])
def test_a_contextual_code_changes_with_what_is_held(view):
    batch = buildworld.make_batch(ID, 1, view=view)
    for held in None, 0:
        start = {"gripper": [1, 1], "blocks": [[1, 1], [0, 0], [2, 2]], "held": held}
        batch.reset(seed=0, options={"start": start})
        assert batch.problem.world.holding(batch.observe("builder")["scene"]).tolist() == [held == 0]
    played = trial("contextual")
    assert played["good"].all()
    assert all(determines(played["action"] + 6 * played["holding"], played["message"]))
    assert not any(determines(played["action"], played["message"]))


def test_a_drifting_code_is_dealt_again_once_in_the_second_or_third_episode():
    played = trial("drift")
    assert played["good"].all()
    actions, messages = played["action"], played["message"]
    assert not any(determines(actions, messages))
    fits = [
        np.logical_and(
            *(determines(actions[:, part], messages[:, part]) for part in (slice(at), slice(at, None)))
        )
        for at in range(40, 120)
    ]
    assert np.any(fits, axis=0).all()
    assert len(set(np.argmax(fits, axis=0))) > 2


@pytest.mark.parametrize(("name", "lag"), [("feedback", 0), ("lagging", 1)])
def test_feedback_is_one_symbol_for_a_good_move_and_one_for_a_bad(name, lag):
    played = trial(name, "random")
    assert all(determines(played["message"], judged(played, lag)))
    assert not any(determines(played["message"], judged(played, 1 - lag)))
    assert symbol_counts(played) == {2}


def test_mixed_is_praise_or_else_a_command_that_mends_the_mistake():
    played = trial("mixed")
    praised = judged(played, 0)
    assert all(determines(played["message"], praised))
    assert all(determines(played["message"], np.where(praised, -1, played["action"])))
    assert played["good"][praised == 0].all()


def test_a_builder_of_commands_acts_at_random_on_other_symbols_and_stays_on_none():
    builder = buildworld.load_agent("commands", buildworld.make(ID), "builder")
    heard = {"scene": np.zeros((19, 12)), "message": np.arange(19)}
    answers = np.array([builder.act_batch(heard) for _ in range(100)])
    assert sorted(len(np.unique(column)) for column in answers.T[:18]) == [1] * 6 + [6] * 12
    assert not answers[:, 18].any()


def test_the_goal_filter_finds_the_goals_that_testing_all_of_them_would():
    batch = buildworld.make_batch(ID, 10, task="shape", shape=3, size=(5, 6), blocks=3)
    batch.reset(seed=0)
    rules, rng = buildworld.Rulebook(batch.problem), np.random.default_rng(0)
    goal_filter = GoalFilter(rules)

    def moves_to_go(scenes):
        return np.array([rules.model.moves_to_go(rules.states(scene, goal_filter.goals)) for scene in scenes])

    goal_filter.begin(before := batch.observe("builder")["scene"])
    errors = np.where(moves_to_go(before) == 0, 1000, 0)
    for _ in range(20):
        batch.step(np.zeros(10, int))
        batch.step(rng.integers(6, size=10))
        after, (heard, was_good) = batch.observe("builder")["scene"], rng.random((2, 10)) < 0.7
        goal_filter.hear(np.flatnonzero(heard), before, after, was_good)
        errors += heard[:, None] & (is_good(moves_to_go(before), moves_to_go(after)) != was_good[:, None])
        ours, expected = (each == each.min(axis=1, keepdims=True) for each in (goal_filter.errors, errors))
        np.testing.assert_equal(ours, expected)
        before = after
    assert errors.min() > 0


def test_the_frozen_novice_learns_as_the_novice_does():
    problem, rng = buildworld.make(ID).problem, np.random.default_rng(0)
    frozen, novice = (
        FrozenNovice(problem, 0),
        Novice(*(space("builder") for space in (problem.observation_space, problem.action_space))),
    )
    messages, scenes = rng.integers(7, size=80), np.zeros((80, 12))
    frozen.reset(0)
    actions = np.array([frozen.act({"scene": scenes[0], "message": message}) for message in messages])
    frozen.reset(1)
    novice.imitate(buildworld.Experience(scenes, messages, actions))
    weights = frozen._weights[0, frozen._code.meanings[0, 0, :-1]]
    expected = novice.action_probabilities(scenes[:1])[0]
    np.testing.assert_allclose(weights / weights.sum(axis=1, keepdims=True), expected, atol=0.01)
    assert expected.max() > 0.5


def test_good_actions_are_those_that_lower_the_moves_to_go_or_keep_the_goal():
    env = buildworld.make(ID)
    start = {"gripper": [1, 1], "blocks": [[1, 1], [0, 0], [0, 5]], "held": 0}
    for options, expected in (
        ({"start": start, "target": [[3, 3]]}, {"right", "up"}),
        ({"start": start | {"held": None}, "target": [[1, 1]]}, {"stay", "left", "right", "up", "down"}),
    ):
        model = env.problem.model
        good = good_actions(model, model.from_observation(env.reset(seed=0, options=options)[0]["architect"]))
        assert set(np.array(env.problem.world.action_names)[good[0]]) == expected


def test_the_conventions_serve_a_users_world():
    buildworld.load_object(f"{CORRIDOR}:corridor")
    for name in "commands", "synonyms", "drift", "relative", "feedback", "mixed", "lagging":
        assert trial(name, id="Corridor-v0")["holds"][:, 15::16].mean() > 0.9
    with pytest.raises(buildworld.UnfitError, match="what is held"):
        trial("contextual", id="Corridor-v0")


@pytest.mark.parametrize(
    ("name", "id", "settings", "cause"),
    [
        ("synonyms", ID, {"messages": 17}, "needs 18 symbols"),
        ("mixed", ID, {"messages": 6}, "needs 7 symbols"),
        ("commands", ID, {"timing": "simultaneous"}, "timing='turns'"),
        ("commands", "FetchStack-v0", {"control": "continuous"}, "discrete actions"),
        ("commands", "FetchTell-v0", {"control": "skills"}, "channel of symbols"),
        ("feedback", "GuidedMaze-v0", {"view": "cells"}, "sees only a part"),
        ("feedback", ID, {"task": "shape", "shape": 5}, "lists the goals"),
        ("frozen-abig", ID, {"blocks": 2}, "blocks=3"),
        ("frozen-mappo", "FetchStack-v0", {}, "made for BuildWorld-v0"),
    ],
)
def test_a_convention_says_why_it_does_not_fit(name, id, settings, cause):
    with pytest.raises(buildworld.UnfitError, match=cause):
        buildworld.load_agent(name, buildworld.make(id, **settings), "builder")


def test_a_half_refuses_bad_seeds_and_another_number_of_rows():
    half = buildworld.load_agent("commands", buildworld.make(ID), "builder")
    for seeds in 3, [], [-1], [0.5]:
        with pytest.raises(buildworld.AgentError, match="list of seeds"):
            half.begin_trial(seeds)
    half.begin_trial([1, 2])
    with pytest.raises(buildworld.AgentError, match="2 trials were begun"):
        half.reset(0)
