import copy
import pickle
import threading
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import buildworld

ID, ROWS = "BuildWorld-v0", 3


class Wanderer:
    """Has state, and no `act_batch`."""

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observation):
        assert isinstance(observation["turn"], int)
        return int(self.rng.integers(6))


class Locked(Wanderer):
    def __init__(self):
        self.lock = threading.Lock()


def play(env, steps):
    env.action_space.seed(0)
    return [env.step(env.action_space.sample()) for _ in range(steps)]


def assert_same_episodes(ours, theirs, seed):
    assert data_equivalence(ours.reset(seed=seed), theirs.reset(seed=seed), exact=True)
    for our, their in zip(play(ours, 20), play(theirs, 20), strict=True):
        assert our[0] in ours.observation_space
        np.testing.assert_equal(our, their)


@pytest.mark.every_pairing
@pytest.mark.parametrize(("role", "shared"), [("architect", False), ("builder", True), ("builder", False)])
def test_it_plays_as_gymnasiums_own_vector_of_single_environments(id, way, role, shared):
    seat = {"role": role, "partner": "random", "share_reward": shared, "horizon": 5, **way}
    ours = buildworld.make_vector(id, ROWS, **seat)
    theirs = SyncVectorEnv([partial(buildworld.make_single, id, **seat)] * ROWS)
    assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert_same_episodes(ours, theirs, 7)
    assert_same_episodes(ours, theirs, [9, 2, 40])


@pytest.mark.parametrize("role", ["architect", "builder"])
@pytest.mark.parametrize(
    "partner", [Wanderer, Wanderer(), Locked], ids=["class", "object", "uncopyable class"]
)
def test_a_partner_without_act_batch_has_its_own_state_in_each_row(role, partner):
    settings = {"share_reward": True, "horizon": 5, "task": "grasp", "size": (2, 2), "blocks": 2}
    theirs = SyncVectorEnv([partial(buildworld.make_single, ID, role, Wanderer, **settings)] * ROWS)
    assert_same_episodes(buildworld.make_vector(ID, ROWS, role, partner, **settings), theirs, 0)


def test_one_object_that_cannot_be_copied_is_refused_for_several_rows():
    with pytest.raises(buildworld.AgentError, match="cannot be copied"):
        buildworld.make_vector(ID, ROWS, "architect", Locked())


def test_make_vec_gives_the_batch_and_gymnasiums_wrappers_count_its_episodes():
    env = gymnasium.make_vec(f"buildworld/{ID}", ROWS, role="architect", partner="oracle", horizon=4)
    assert type(env) is type(buildworld.make_vector(ID, ROWS, "architect", "oracle"))
    env = RecordEpisodeStatistics(env)
    env.reset(seed=0)
    play(env, 9)
    assert list(env.length_queue) == [4] * 2 * ROWS


@pytest.mark.parametrize("steps", [2, 4], ids=["mid-episode", "before the autoreset"])
def test_copies_and_snapshots_continue_exactly(steps):
    env = buildworld.make_vector(ID, ROWS, "architect", Wanderer, horizon=4)
    env.reset(seed=0)
    play(env, steps)
    snapshot, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, 12)
    env.set_state(snapshot)
    for each in (env, *copies):
        np.testing.assert_equal(play(each, 12), expected)


def test_writing_to_what_was_handed_out_and_a_bad_action_harm_nothing():
    env, twin = (buildworld.make_vector(ID, ROWS, "builder", "oracle", share_reward=True) for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    for _ in range(3):
        with pytest.raises(buildworld.ActionError, match="sub-environment 2"):
            env.step([1, 1, 6])
        observations, *arrays, infos = result = env.step([1, 2, 3])
        np.testing.assert_equal(result, twin.step([1, 2, 3]))
        for array in (*observations.values(), *arrays, *infos.values()):
            array[:] = 1


def test_each_row_is_drawn():
    env = buildworld.make_vector(ID, ROWS, "architect", "oracle", render_mode="ansi")
    single = buildworld.make_single(ID, "architect", "oracle", render_mode="ansi")
    env.reset(seed=0)
    single.reset(seed=2)
    assert env.render()[2] == single.render() != env.render()[0]
