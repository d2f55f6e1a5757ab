import pytest

import buildworld

PINS = {"start": {"gripper": [1, 0], "blocks": [[2, 1], [1, 0], [0, 0]], "held": 1}, "target": [[0, 1]]}


def test_ansi_shows_the_grid_with_y_upwards():
    env = buildworld.make("BuildWorld-v0", size=(3, 2), render_mode="ansi")
    env.reset(options=PINS)
    env.step({"architect": 7})
    assert env.render().splitlines()[1:4] == [" x  .  # ", " # [.] . ", "move 0/40, message 7, action none"]


@pytest.mark.parametrize("view", ["vector", "tiles"])
def test_a_description_comes_from_the_observation_alone(view):
    env = buildworld.make("BuildWorld-v0", size=(3, 2), view=view)
    env.reset(options=PINS)
    seen = env.step({"architect": 7})[0]
    env.reset(seed=5)
    architect, builder = (buildworld.describe(env, role, seen[role]) for role in ("architect", "builder"))
    for text in (architect, builder):
        assert "The gripper is at (1, 0) and holds a block. Blocks on the floor: (0, 0), (2, 1)." in text
    assert "Target cells: (0, 1)." in architect
    assert "message is 7" in builder
    assert "5 (toggle)" in builder
    assert "arget" not in builder


def test_the_other_roles_observation_is_refused():
    env = buildworld.make("BuildWorld-v0")
    with pytest.raises(buildworld.SettingError, match="not one observation of the builder's"):
        buildworld.describe(env, "builder", env.reset()[0]["architect"])


@pytest.mark.parametrize(("size", "role"), [((8, 8), "builder"), ((6, 5), "builder"), ((6, 5), "architect")])
def test_an_observation_of_another_grid_is_refused(size, role):
    env, other = buildworld.make("BuildWorld-v0"), buildworld.make("BuildWorld-v0", size=size)
    for seed in range(20):
        with pytest.raises(buildworld.SettingError, match="cannot be of a 5×6 grid"):
            buildworld.describe(env, role, other.reset(seed=seed)[0][role])


def test_an_observation_may_be_rounded_but_is_never_truncated():
    env = buildworld.make("BuildWorld-v0", size=(8, 8))
    seen = env.reset(seed=0)[0]["builder"]
    rounded = seen | {"scene": seen["scene"].round(3).tolist()}
    assert buildworld.describe(env, "builder", rounded) == buildworld.describe(env, "builder", seen)
    with pytest.raises(buildworld.SettingError, match="not one observation"):
        buildworld.describe(env, "builder", seen | {"message": 3.7})
