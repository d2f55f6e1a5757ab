"""Episodes that end in their own time, through each interface."""

from functools import partial

import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv

import buildworld

ID, ROWS = "Maze-v0", 4
SHORT = {"view": "cells", "layout": "S.\n.G\n", "horizon": 9}
ACTIONS = np.random.default_rng(0).integers(4, size=(80, ROWS))


def singles():
    return [partial(buildworld.make, ID, **SHORT)] * ROWS


def test_a_vector_restarts_each_row_as_gymnasiums_own_does():
    ours, theirs, ends = buildworld.make_vector(ID, ROWS, **SHORT), SyncVectorEnv(singles()), set()
    np.testing.assert_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    for actions in ACTIONS:
        (*our, our_info), (*their, their_info) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(our, their)
        assert list(map(tuple, our_info["cell"])) == list(their_info["cell"])
        ends |= set(zip(our[2].tolist(), our[3].tolist(), strict=True))
    assert ends == {(False, False), (True, False), (False, True)}


def test_sb3_restarts_each_row_as_its_own_vector_does():
    ours, theirs = buildworld.make_sb3(ID, ROWS, **SHORT), DummyVecEnv(singles())
    for env in (ours, theirs):
        env.seed(3)
        env.reset()
    for actions in ACTIONS:
        np.testing.assert_equal(ours.step(actions), theirs.step(actions))
    assert ours.reset_infos == theirs.reset_infos


def test_a_finished_row_waits_and_earns_nothing():
    batch, earned = buildworld.make_batch(ID, 200, **SHORT), 0
    batch.reset(seed=0)
    for actions in np.random.default_rng(0).integers(4, size=(12, 200)):
        done, before = batch.done, batch.world_state()
        earned += batch.step(actions)["builder"]
        assert (batch.world_state()[done] == before[done]).all()
    assert 0 < batch.terminated.sum() < 200
    assert (
        earned.tolist() == batch.terminated.tolist() == batch.success.tolist() == (~batch.truncated).tolist()
    )


def test_rows_that_restart_apart_are_recorded_as_episodes_of_their_own(tmp_path):
    env, arrivals = buildworld.make_vector(ID, ROWS, **SHORT), 0
    with buildworld.record(env, tmp_path / "walks"):
        env.reset(seed=0)
        for actions in ACTIONS:
            arrivals += env.step(actions)[2].sum()
    trajectory = buildworld.read_trajectory(tmp_path / "walks")
    trajectory.verify()
    assert sum(episode.ending == "goal" for episode in trajectory) == trajectory.successes == arrivals > 0


def test_the_oracle_reads_the_environment_that_it_was_loaded_for():
    env = buildworld.make(ID, view="cells")
    oracle, (observation, _) = buildworld.load_agent("oracle", env, "builder"), env.reset(seed=0)
    terminated = False
    while not terminated:
        observation, reward, terminated, *_ = env.step(oracle.act(observation))
    assert reward == 1
    with pytest.raises(buildworld.AgentError, match="reads the state"):
        buildworld.load_agent("oracle", env.problem, "builder").act(observation)


def test_the_oracle_goes_on_reading_its_environment_after_it_was_scored():
    env = buildworld.make(ID, view="cells")
    oracle, (observation, _) = buildworld.load_agent("oracle", env, "builder"), env.reset(seed=0)
    assert next(buildworld.rollouts(env.problem, None, oracle, np.arange(3))).success.all()
    over = False
    while not over:
        observation, reward, *ends, _ = env.step(oracle.act(observation))
        over = any(ends)
    assert reward == 1


def test_an_oracle_inside_a_users_agent_is_scored_on_the_episodes_that_it_plays():
    env = buildworld.make(ID, view="cells")
    env.reset(seed=0)
    oracle = buildworld.load_agent("oracle", env, "builder")
    result = buildworld.compare(
        ID, builder=lambda seen: oracle.act(seen), view="cells", episodes=5, baselines=False
    )
    assert result.rows[0]["success"] == 1
