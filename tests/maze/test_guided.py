from collections import Counter

import numpy as np
import pytest

import buildworld
from buildworld.maze import Layout, layout_of

ID = "GuidedMaze-v0"


@pytest.mark.parametrize("settings", [{"view": "cells"}, {"view": "rays", "size": (301, 7)}], ids=str)
def test_the_architects_observation_gives_back_the_whole_state(settings):
    batch = buildworld.make_batch(ID, 32, timing="simultaneous", **settings)
    batch.reset(seed=0)
    for actions in np.random.default_rng(0).integers(4, size=(40, 32)):
        batch.step({"architect": actions, "builder": actions})
        assert (batch.problem.model.from_observation(batch.observe("architect")) == batch.world_state()).all()


def test_in_one_maze_every_cell_within_reach_is_as_likely_a_goal():
    layout = Layout.generate(3, loops=0)
    batch = buildworld.make_batch(ID, 20_000, view="cells", layout_seed=3, loops=0)
    batch.reset(seed=0)
    goals = Counter(map(tuple, (batch.observe("architect")["goal"] * 15).astype(int).tolist()))
    assert layout.distances.max() > 30
    assert set(goals) == set(
        map(tuple, np.argwhere((layout.distances > 0) & (layout.distances <= 30)).tolist())
    )
    assert max(goals.values()) < 1.5 * min(goals.values())
    assert (layout_of(batch).walls == layout.walls).all()


@pytest.mark.parametrize("view", ["pixels", "rays", "cells"])
def test_the_builder_sees_no_goal_apple_or_closed_cell_and_the_length_tells_of_none(view):
    def seen(layout):
        env = buildworld.make(ID, layout=layout, view=view, timing="simultaneous")
        steps = [env.reset(seed=0)]
        while env.agents:
            steps.append(env.step({"architect": 0, "builder": 0}))
        return [[part["builder"] for part in step] for step in steps]

    np.testing.assert_equal(seen("SAXG\n.##.\n...."), seen("SG..\n.##.\n...."))


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
@pytest.mark.parametrize("view", ["cells", "rays"])
def test_the_oracle_reaches_the_goal_and_stays_there(view, timing):
    batch = buildworld.make_batch(ID, 256, view=view, resolution=(2, 2), timing=timing, loops=0)
    agents = {role: buildworld.load_agent("oracle", batch, role) for role in batch.possible_agents}
    batch.reset(seed=0)
    while not batch.done.all():
        roles = [batch.turn] if batch.turn else agents
        batch.step({role: agents[role].act_batch(batch.observe(role)) for role in roles})
        assert (batch.holds == batch.success).all()
    assert batch.holds.all()


def test_the_map_of_a_maze_with_other_sides_is_not_described():
    env, other = (buildworld.make("GuidedMaze-v0", size=size, view="cells") for size in [(9, 15), (15, 9)])
    for seed in range(20):
        seen = other.reset(seed=seed)[0]["architect"]
        assert "The map" in buildworld.describe(other, "architect", seen)
        with pytest.raises(buildworld.SettingError, match="cannot be of a 9×15 maze"):
            buildworld.describe(env, "architect", seen)
