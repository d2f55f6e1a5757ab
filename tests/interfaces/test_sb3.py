import copy
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import buildworld

ID, ROWS = "BuildWorld-v0", 3


def play(env, steps):
    env.action_space.seed(0)
    return [env.step(np.array([env.action_space.sample() for _ in range(ROWS)])) for _ in range(steps)]


def started(env, seed):
    env.seed(seed)
    return env.reset()


@pytest.mark.every_pairing
@pytest.mark.parametrize(("role", "shared"), [("architect", False), ("builder", True), ("builder", False)])
def test_it_plays_as_sb3s_own_vector_of_single_environments(id, way, role, shared):
    seat = {"role": role, "partner": "random", "share_reward": shared, "horizon": 5, **way}
    ours = buildworld.make_sb3(id, ROWS, **seat)
    theirs = DummyVecEnv([partial(buildworld.make_single, id, **seat)] * ROWS)
    np.testing.assert_equal(started(ours, 7), dict(started(theirs, 7)))
    np.testing.assert_equal(play(ours, 17), play(theirs, 17))
    assert ours.reset_infos == theirs.reset_infos
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))


def test_the_last_step_reports_the_episode_that_ended_not_the_next():
    env = VecMonitor(buildworld.make_sb3(ID, ROWS, "builder", "oracle", task="grasp", share_reward=True))
    observations = started(env, 0)
    for _ in range(env.horizon):
        observations, rewards, dones, infos = env.step(observations["message"])
    holding = 2
    assert dones.all()
    assert rewards.all()
    assert not observations["scene"][:, holding].any()
    for info in infos:
        assert info["terminal_observation"]["scene"][holding] == 1
        assert (info["is_success"], info["TimeLimit.truncated"]) == (True, True)
        assert info["episode"]["l"] == env.horizon


def test_sb3s_normaliser_wraps_it():
    env = VecNormalize(
        buildworld.make_sb3(ID, ROWS, "architect", "oracle", horizon=3), norm_obs_keys=["scene"]
    )
    started(env, 0)
    assert play(env, 3)[-1][3][0]["terminal_observation"]["scene"].min() < 0


def test_options_pin_one_reset_and_are_the_same_for_all_rows():
    env = buildworld.make_sb3(ID, ROWS, "architect", "oracle")
    env.set_options({"target": [[1, 1]]})
    assert len(np.unique(started(env, 0)["goal"], axis=0)) == 1
    assert len(np.unique(started(env, 0)["goal"], axis=0)) > 1
    with pytest.raises(buildworld.SettingError, match="same reset options"):
        env.set_options([{"target": [[row, 1]]} for row in range(ROWS)])


def test_seeding_leaves_the_global_generator_alone_and_refuses_a_bad_seed():
    env = buildworld.make_sb3(ID, ROWS, "architect", "oracle")
    before = np.random.get_state()  # noqa: NPY002
    started(env, None)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    with pytest.raises(buildworld.SettingError, match="seed"):
        env.seed(-1)


def test_copies_and_snapshots_continue_exactly_and_a_bad_action_changes_nothing():
    env = buildworld.make_sb3(ID, ROWS, "architect", "random", horizon=4)
    started(env, 0)
    play(env, 2)
    snapshot, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    with pytest.raises(buildworld.ActionError):
        env.step(np.array([0, 0, -1]))
    expected = play(env, 9)
    env.set_state(snapshot)
    for each in (env, *copies):
        np.testing.assert_equal(play(each, 9), expected)


def test_a_call_for_some_rows_alone_is_refused():
    env = buildworld.make_sb3(ID, ROWS, "architect", "oracle")
    assert env.get_attr("horizon", [0, 1]) == [40, 40]
    with pytest.raises(buildworld.SettingError, match="sub-environments"):
        env.env_method("reset", indices=0)


def test_the_rows_are_drawn_as_tiles():
    env = buildworld.make_sb3(ID, 4, "architect", "oracle", render_mode="rgb_array")
    single = buildworld.make_single(ID, "architect", "oracle", render_mode="rgb_array")
    started(env, 0)
    single.reset(seed=3)
    height, width, _ = single.render().shape
    assert np.array_equal(env.render()[height:, width:], single.render())


def test_only_make_sb3_needs_sb3_and_it_names_the_extra():
    script = f"""
import sys
import buildworld
buildworld.make_vector({ID!r}, 2, "architect", "oracle")
assert "torch" not in sys.modules
sys.modules["stable_baselines3"] = None
try:
    buildworld.make_sb3({ID!r}, 2, "architect", "oracle")
except buildworld.MissingExtraError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "make_sb3 needs the [baselines] extra" in done.stdout
