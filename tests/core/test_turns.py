import numpy as np
import pettingzoo
import pytest

import buildworld

ID = "BuildWorld-v0"


def channel(observations):
    architect, builder = observations["architect"], observations["builder"]
    return architect["turn"], builder["turn"], builder["message"], architect["builder_action"]


def test_the_builder_hears_the_message_of_the_same_move():
    env = buildworld.make(ID)
    assert (channel(env.reset(seed=0)[0]), env.turn) == ((1, 0, 18, 6), "architect")
    assert (channel(env.step({"architect": 4})[0]), env.turn) == ((0, 1, 4, 6), "builder")
    assert (channel(env.step({"builder": 2})[0]), env.turn) == ((1, 0, 4, 2), "architect")


def test_with_simultaneous_timing_a_move_is_one_step():
    env = buildworld.make(ID, timing="simultaneous", horizon=1)
    assert (channel(env.reset(seed=0)[0]), env.turn) == ((1, 1, 18, 6), None)
    observations, _, terminated, truncated, _ = env.step({"architect": 4, "builder": 2})
    assert channel(observations) == (1, 1, 4, 2)
    assert (terminated["builder"], truncated["builder"], env.agents) == (False, True, [])


def test_an_action_out_of_turn_is_ignored():
    env = buildworld.make(ID)
    before = env.reset(seed=0)[0]["builder"]["scene"]
    observations = env.step({"architect": 4, "builder": "anything"})[0]
    assert np.array_equal(observations["builder"]["scene"], before)
    assert env.step({"architect": 9, "builder": 0})[0]["builder"]["message"] == 4


@pytest.mark.parametrize("share_reward", [False, True])
def test_the_reward_comes_on_the_builders_step(share_reward):
    env = buildworld.make(ID, task="grasp", blocks=1, share_reward=share_reward)
    env.reset(options={"start": {"gripper": [0, 0], "blocks": [[0, 0]]}})
    rewards = [env.step({"architect": 0, "builder": action})[1] for action in (5, 5, 0, 0)]
    assert [reward["architect"] for reward in rewards] == [0, 1, 0, 1]
    assert [reward["builder"] for reward in rewards] == [0, share_reward, 0, share_reward]


@pytest.mark.parametrize(("max_cycles", "steps"), [(None, 10), (3, 3), (99, 10)])
def test_the_horizon_counts_moves_and_max_cycles_steps(max_cycles, steps):
    env = buildworld.make(ID, horizon=5)
    env.max_cycles = max_cycles
    env.reset()
    taken = 0
    while env.agents:
        env.step({"architect": 0, "builder": 0})
        taken += 1
    assert taken == steps


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
def test_aec_plays_the_parallel_episode(timing):
    aec = pettingzoo.make("aec", f"buildworld/{ID}", task="grasp", blocks=20, timing=timing)
    parallel = pettingzoo.make("parallel", f"buildworld/{ID}", task="grasp", blocks=20, timing=timing)
    aec.reset(seed=1)
    parallel.reset(seed=1)
    earned = 0
    for message, action in np.random.default_rng(0).integers(6, size=(40, 2)):
        heard_before = aec.observe("builder")["message"]
        aec.step(message)
        assert aec.last()[0]["message"] == (message if timing == "turns" else heard_before)
        aec.step(action)
        for _ in range(2 if timing == "turns" else 1):
            rewards = parallel.step({"architect": message, "builder": action})[1]
        assert np.array_equal(aec.state(), parallel.state())
        assert aec.last()[1] == rewards["architect"]
        earned += rewards["architect"]
    assert earned > 0
    aec.step(None)
    aec.step(None)
    with pytest.raises(buildworld.EpisodeError, match="over"):
        aec.step(0)


@pytest.mark.parametrize("action", [3, np.int32(3), np.uint8(3), np.array(3)])
def test_any_kind_of_whole_number_is_an_action(action):
    env = buildworld.make(ID)
    env.reset()
    assert env.step({"architect": action})[0]["builder"]["message"] == 3


def test_a_batch_names_the_row_of_a_bad_action_and_keeps_no_reference_to_a_good_one():
    batch = buildworld.make_batch(ID, 3)
    batch.reset(seed=0)
    with pytest.raises(buildworld.ActionError, match=r"not -2 \(sub-environment 1\)"):
        batch.step(np.array([0, -2, 0], np.int8))
    messages = np.array([1, 2, 3])
    batch.step(messages)
    messages[:] = 0
    assert batch.observe("builder")["message"].tolist() == [1, 2, 3]


def test_the_builders_arrays_are_no_view_of_anything():
    env = buildworld.make(ID)
    assert env.reset()[0]["builder"]["scene"].base is None


def test_an_unknown_option_warns_and_an_unknown_id_raises():
    with pytest.warns(UserWarning, match="Did you mean 'target'"):
        buildworld.make(ID).reset(options={"targets": [[0, 0]]})
    with pytest.raises(buildworld.SettingError, match="Did you mean 'BuildWorld-v0'"):
        buildworld.make("Buildworld")


def test_a_snapshot_of_other_settings_is_refused():
    small = buildworld.make(ID, size=(3, 3))
    small.reset()
    with pytest.raises(buildworld.SettingError, match=r"size=\[3, 3\]"):
        buildworld.make(ID).set_state(small.get_state())
