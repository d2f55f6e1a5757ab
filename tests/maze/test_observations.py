import numpy as np
import pytest

import buildworld
from buildworld.maze import first_person

RIGHT = 3


def started(layout, actions=(), id="Maze-v0", **settings):
    env = buildworld.make(id, layout=layout, **settings)
    observation, _ = env.reset(seed=0)
    for action in actions:
        observation, *_ = env.step(action)
    return env, observation


def gummy(layout, actions=()):
    """The pixels that the gummy changes."""
    with_it, without = (started(layout, actions, phase=phase)[1]["scene"] for phase in ("goal", "free"))
    return (with_it != without).any(axis=2)


def test_the_gummy_shrinks_with_distance_and_stands_on_its_side_of_the_view():
    assert gummy("SG..").sum() > gummy("S.G.").sum() > gummy("S..G").sum() > 0
    assert np.flatnonzero(gummy("S..\n..G").any(axis=0)).min() > 32
    assert np.flatnonzero(gummy("#.G\nS..").any(axis=0)).max() < 32


def test_walls_hide_the_gummy_wholly_or_in_part():
    assert not any(gummy("S.#G\n....", [RIGHT] * turns).any() for turns in range(24))
    whole, part = gummy("S...\n...G"), gummy("S...\n.#.G")
    assert whole.sum() > part.sum() > 0


def test_rays_give_the_distance_and_kind_of_what_they_hit():
    def rays(**settings):
        return started("S.A.G.", view="rays", resolution=(3, 2), **settings)[1]["scene"].reshape(4, 3)

    side = 0.5 * np.hypot(1, 2 / 3) / (2 / 3)
    assert 16 * rays(phase="free")[0] == pytest.approx([side, 5.5, side])
    assert (rays(phase="free")[1:, 1].tolist(), rays()[:, 1].tolist()) == ([1, 0, 0], [4 / 16, 0, 0, 1])
    assert rays(apples=True)[:, 1].tolist() == [2 / 16, 0, 1, 0]


@pytest.mark.parametrize("resolution", [(64, 64), (2, 2), (31, 97), (128, 3)])
def test_a_person_sees_what_the_agent_does(resolution):
    env, observation = started("S.A.G\n.#...", [0, RIGHT], apples=True, resolution=resolution)
    assert observation["scene"].shape == (*resolution[::-1], 3)
    assert (first_person(env, resolution) == observation["scene"]).all()


def test_a_large_view_is_the_small_one_in_more_detail():
    env, observation = started("S.A.G\n.#...", [0, RIGHT], apples=True, resolution=(96, 72))
    shrunk = first_person(env).reshape(72, 10, 96, 10, 3).mean(axis=(1, 3))
    assert np.abs(shrunk - observation["scene"]).mean() < 6


@pytest.mark.parametrize("size", [5, (512, 5), 151])
def test_a_maze_of_any_size_is_drawn_in_one_frame(size):
    env, _ = started(None, [0] * 5, size=size, apples=True, render_mode="rgb_array")
    assert env.render().shape == (576, 1244, 3)


def test_the_text_shows_the_maze_as_it_stands():
    env, _ = started("S.XG\nA##.\n....", [0], view="cells", phase="blocked", apples=True, render_mode="ansi")
    assert env.render().splitlines()[:5] == [
        "goal: find the gummy",
        ".>#G",
        "A##.",
        "....",
        "move 1/1800, action forward",
    ]


def test_observations_are_described_in_english():
    env, observation = started("SG\nA#", view="cells", apples=True)
    expected = "Ahead: the gummy. Behind: a wall. Left: a wall. Right: an apple."
    assert expected in buildworld.describe(env, "builder", observation)
    env, observation = started("S.G", view="rays")
    assert "the gummy at 2.0 cells" in buildworld.describe(env, "builder", observation)
    env, observations = started("#S.\n#.G", id="GuidedMaze-v0")
    words = buildworld.describe(env, "architect", observations["architect"])
    assert "#..\n#..\nThe builder is at row 0, column 1, heading 90°" in words
    assert "reach row 1, column 2" in words
    assert "row" not in buildworld.describe(env, "builder", observations["builder"])
