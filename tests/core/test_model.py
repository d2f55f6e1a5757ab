import numba
import numpy as np
import pytest

import buildworld


@pytest.fixture
def world():
    batch = buildworld.make_batch("BuildWorld-v0", 8)
    batch.reset(seed=0)
    return batch.problem.model, batch.observe("architect")


def test_compiled_code_gets_the_same_answers_and_the_same_checks(world):
    model, seen = world
    read, step, scene, estimate = model.from_observation, model.step, model.builder_scene, model.moves_to_go

    @numba.njit
    def look(scenes, goals, actions):
        states, rewards = step(read((scenes, goals)), actions)
        return rewards, scene(states), estimate(states)

    actions = np.arange(8) % 6
    states, rewards = model.step(model.from_observation(seen), actions)
    expected = rewards, model.builder_scene(states), model.moves_to_go(states)
    np.testing.assert_equal(look(seen["scene"], seen["goal"], actions), expected)
    with pytest.raises(buildworld.ActionError):
        look(seen["scene"], seen["goal"], actions + 1)


def test_stepping_leaves_the_given_states_alone(world):
    model, seen = world
    states = model.from_observation(seen)
    assert not np.array_equal(model.step(states, [1] * 8)[0], states)
    assert np.array_equal(states, model.from_observation(seen))


def test_no_unchecked_index_reaches_the_rules(world):
    model, seen = world
    states = model.from_observation(seen)
    with pytest.raises(buildworld.SettingError, match="out of this world's bounds"):
        model.builder_scene(states + 1000)
    with pytest.raises(buildworld.SettingError, match="shape"):
        model.moves_to_go(states[:, :5])
    with pytest.raises(buildworld.SettingError, match="out of this world's bounds"):
        model.from_observation(seen | {"scene": seen["scene"] * 9})
    with pytest.raises(buildworld.SettingError, match="more cells"):
        model.from_observation(seen | {"goal": np.ones_like(seen["goal"])})
    with pytest.raises(buildworld.SettingError, match="no goal"):
        model.from_observation({"scene": seen["scene"]})
