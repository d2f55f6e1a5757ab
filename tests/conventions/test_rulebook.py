"""`rules`: the world without this episode's goal."""

import numpy as np
import pytest

import buildworld
from buildworld.extend import uses_rules

ID = "BuildWorld-v0"


class Asking:
    def __init__(self, rules):
        self.rules = rules

    def act(self, observation):
        return 0


class Willing(Asking):
    def __init__(self, rules=None):
        super().__init__(rules)


def rules_of(env):
    return buildworld.load_agent(Asking, env, "builder").rules


def test_a_supposed_goal_gives_the_states_that_an_architect_with_that_goal_has():
    batch = buildworld.make_batch(ID, 5)
    batch.reset(seed=0)
    rules, seen = rules_of(batch), batch.observe("architect")
    scenes, expected = batch.observe("builder")["scene"], rules.model.from_observation(seen)
    np.testing.assert_equal(rules.states(scenes, seen["goal"]), expected)
    np.testing.assert_equal(rules.states(scenes[2], seen["goal"])[2], expected[2])
    np.testing.assert_equal(rules.states(scenes, seen["goal"][2])[2], expected[2])
    with pytest.raises(buildworld.SettingError, match="a goal has the shape"):
        rules.states(scenes, seen["goal"][:, :3])


@pytest.mark.parametrize(
    ("settings", "count"),
    [({}, 30), ({"task": ["grasp", "hline"]}, 2), ({"task": "shape", "shape": 3, "size": (5, 6)}, 4060)],
)
def test_goals_are_drawn_as_the_settings_would(settings, count):
    batch = buildworld.make_batch(ID, 200, **settings)
    batch.reset(seed=0)
    goals, counts = rules_of(batch).goal_counts()
    assert len(goals) == len(counts) == count
    assert {goal.tobytes() for goal in batch.observe("architect")["goal"]} <= {
        *map(np.ndarray.tobytes, goals)
    }


def test_the_rules_are_the_same_whatever_is_drawn_or_pinned():
    found = []
    for seed, options in (0, None), (1, None), (0, {"target": [[4, 5]]}):
        env = buildworld.make(ID)
        env.reset(seed=seed, options=options)
        found.append((rules_of(env).draw_goals(50, 0), rules_of(env).goal_counts()))
    np.testing.assert_equal(found[1:], found[:1] * 2)


def test_no_seed_at_hand_draws_the_episodes_goals_and_drawing_changes_no_episode():
    batch, untouched = (buildworld.make_batch(ID, 600) for _ in range(2))
    for seed in 0, 1, buildworld.episode_seeds(0, 1, "comparison")[0]:
        batch.reset(seed=seed)
        guesses = rules_of(batch).draw_goals(600, seed)
        assert (guesses == batch.observe("architect")["goal"]).all(axis=1).mean() < 2 / 30
    untouched.reset(seed=seed)
    batch.reset()
    untouched.reset()
    np.testing.assert_equal(batch.state(), untouched.state())


def test_the_barriers_check_catches_rules_that_depend_on_the_episode(monkeypatch):
    from buildworld.testing import episodes
    from buildworld.testing.subject import Subject

    subject, envs, parallel = Subject(ID, {}), [], Subject.parallel
    episodes.barrier(subject)
    monkeypatch.setattr(
        Subject, "parallel", lambda *given, **more: envs.append(parallel(*given, **more)) or envs[-1]
    )
    monkeypatch.setattr(buildworld.Rulebook, "draw_goals", lambda *_: envs[-1]._game.goal[None].copy())
    with pytest.raises(AssertionError, match="depends on the goal"):
        episodes.barrier(subject)


def test_there_are_none_where_the_builder_sees_only_a_part_of_the_world():
    env = buildworld.make("GuidedMaze-v0", view="cells")
    with pytest.raises(buildworld.UnfitError, match="sees only a part"):
        rules_of(env)
    assert buildworld.load_agent(Willing, env, "builder").rules is None


def test_a_builder_that_asks_or_holds_them_is_marked_and_another_meaning_of_the_word_is_left_alone():
    class KeepsTheModel(Asking):
        def __init__(self, rules):
            self.model = rules.model

    class Strict(Asking):
        def __init__(self, rules="strict"):
            super().__init__(rules)

    env = buildworld.make(ID)
    specs = Asking, KeepsTheModel, "feedback", Strict, "commands", lambda observation: 0
    agents = [buildworld.load_agent(spec, env, "builder") for spec in specs]
    assert list(map(uses_rules, agents)) == [True] * 3 + [False] * 3
    assert agents[3].rules == "strict"
