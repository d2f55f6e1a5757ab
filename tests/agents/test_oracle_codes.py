"""The oracle pair's codes where a message cannot simply be the next action."""

import numpy as np
import pytest

import buildworld
from buildworld import AgentError, UnfitError, load_agent

GRID, TABLE, MAZE = "BuildWorld-v0", "FetchStack-v0", "GuidedMaze-v0"


def played(id, muted=False, episodes=100, **settings):
    problem = buildworld.make(id, **settings).problem
    architect, builder = (load_agent("oracle", problem, role) for role in problem.roles)
    (episodes,) = buildworld.rollouts(problem, None if muted else architect, builder, np.arange(episodes))
    return episodes


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
@pytest.mark.parametrize(
    ("id", "settings"),
    [
        (GRID, {"message_every": 4}),
        (GRID, {"message_every": 8, "task": ["grasp", "place", "hline"]}),
        (GRID, {"message_every": 2, "messages": 2}),
        (TABLE, {"message_every": 4}),
        (TABLE, {"message_every": 8, "control": "continuous"}),
    ],
    ids=str,
)
def test_the_oracle_spells_the_goal_over_a_narrow_channel(id, settings, timing):
    assert played(id, timing=timing, **settings).success.all()
    assert not played(id, muted=True, timing=timing, **settings).actions.any()


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
@pytest.mark.parametrize(
    ("id", "every", "settings"), [(GRID, 3, {"messages": 216}), (MAZE, 2, {"view": "cells"})], ids=str
)
def test_several_actions_in_a_message_lose_no_move(id, every, settings, timing):
    narrow, wide = (played(id, message_every=k, timing=timing, **settings) for k in (every, 1))
    assert narrow.success.all()
    assert (narrow.actions == wide.actions).all()


def test_repeating_the_digits_outvotes_noise():
    """Both of the first two digits would be right in half of the episodes."""
    assert played(GRID, message_every=2, noise=0.3).held_last.mean() > 0.95


@pytest.mark.parametrize(
    ("id", "settings", "why"),
    [
        (MAZE, {"message_every": 4, "view": "cells"}, r"each of 4\^4 sequences of actions, and messages=18"),
        (GRID, {"message_every": 21}, "cannot spell one of 30 goals in half an episode"),
        (GRID, {"message_every": 2, "messages": 1}, "cannot spell"),
        (GRID, {"message_every": 2, "size": (200, 200)}, "too many goals to list"),
    ],
    ids=str,
)
def test_where_no_code_fits_the_oracle_says_why(id, settings, why):
    with pytest.raises(UnfitError, match=why):
        load_agent("oracle", buildworld.make(id, **settings), "architect")


def test_a_pinned_goal_that_has_no_index_is_refused():
    env = buildworld.make(GRID, task="shape", message_every=4)
    seen, _ = env.reset(seed=0, options={"target": [(0, 0), (5, 5)]})
    with pytest.raises(AgentError, match="only the goals that these settings draw"):
        load_agent("oracle", env, "architect").act(seen["architect"])
