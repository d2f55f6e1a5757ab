import copy
import tracemalloc

import numpy as np
import pytest

import buildworld

ROWS = 3


def buffers(batch, role, *lead):
    spaces = batch.observation_space(role)
    return {key: np.full((*lead, ROWS, *space.shape), 99, space.dtype) for key, space in spaces.items()}


def step_at_random(batch):
    space = batch.action_space(batch.turn)
    batch.step(np.stack([space.sample() for _ in range(batch.num_envs)]))


def started(id="BuildWorld-v0", rows=ROWS, **settings):
    batch = buildworld.make_batch(id, rows, **settings)
    batch.reset(seed=0)
    for space in batch.action_spaces.values():
        space.seed(0)
    return batch


@pytest.mark.parametrize("id", buildworld.ids())
def test_a_rollout_buffer_gets_what_observe_returns(id):
    batch, steps = started(id, **{"demo_moves": 2} if id == "FetchShow-v0" else {}), 4
    rollouts = {role: buffers(batch, role, steps) for role in batch.possible_agents}
    expected = []
    for step in range(steps):
        for role, rollout in rollouts.items():
            out = {key: values[step] for key, values in rollout.items()}
            assert batch.observe(role, out=out) is out
            expected.append((out, batch.observe(role)))
        step_at_random(batch)
    batch.reset()
    for written, returned in expected:
        np.testing.assert_equal(written, returned)


def test_buffers_may_be_columns_of_one_array():
    batch = started()
    inputs, out = np.zeros((ROWS, 12 + 35), np.float32), buffers(batch, "architect")
    batch.observe("architect", out=out | {"scene": inputs[:, :12], "goal": inputs[:, 12:]})
    seen = batch.observe("architect")
    assert np.array_equal(inputs, np.hstack([seen["scene"], seen["goal"]]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"turn": np.zeros(ROWS, np.float32)}, r"out\['turn'\] must be int64 of shape \(3,\), not float32"),
        ({"turn": np.zeros((2, ROWS), np.int64)}, r"not int64 of shape \(2, 3\)"),
        ({"turn": np.broadcast_to(np.int64(0), ROWS)}, "read-only"),
        ({"turn": [0] * ROWS}, "must be a NumPy array, not a list"),
        ({"goal": np.zeros((ROWS, 35), np.float32)}, "keys of the builder's observation.*has.*'goal'"),
    ],
)
def test_bad_buffers_are_refused_before_any_is_written(change, words):
    batch = started()
    out = buffers(batch, "builder") | change
    before = copy.deepcopy(out)
    with pytest.raises(buildworld.SettingError, match=words):
        batch.observe("builder", out=out)
    np.testing.assert_equal(out, before)


@pytest.mark.parametrize("out", [{}, {"scene": np.zeros((ROWS, 12), np.float32)}, np.zeros((ROWS, 12))])
def test_every_key_needs_a_buffer(out):
    with pytest.raises(buildworld.SettingError, match=r"dictionary with the keys.*'message'"):
        started().observe("builder", out=out)


def test_a_builders_buffers_are_the_same_whatever_the_goal():
    written = []
    for task in ("place", "hline"):
        batch = started(task=task)
        written.append(batch.observe("builder", out=buffers(batch, "builder")))
        batch.observe("architect", out=buffers(batch, "architect"))
    np.testing.assert_equal(*written)


def test_a_long_demonstration_is_not_copied_for_each_move():
    batch = started("FetchShow-v0", 16, demo_moves=200, horizon=20)
    early = batch.observe("builder")
    while batch.turn == "architect":
        step_at_random(batch)
    step_at_random(batch)
    first = batch.observe("builder")
    as_it_was, kept = copy.deepcopy(first), []
    tracemalloc.start()
    while not batch.done.all():
        step_at_random(batch)
        kept.append(batch.observe("builder"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < first["demo_scenes"].nbytes

    with pytest.raises(ValueError, match="read-only"):
        kept[0]["demo_scenes"][...] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        kept[0]["demo_actions"].flags.writeable = True
    batch.set_state(batch.get_state())
    batch.reset()
    step_at_random(batch)
    np.testing.assert_equal(first, as_it_was)
    assert not early["demo_actions"].any()


def test_sb3_gets_a_long_demonstration_that_torch_can_take():
    settings = {"partner": "random", "share_reward": True, "demo_moves": 70, "horizon": 2}
    env = buildworld.make_sb3("FetchShow-v0", ROWS, role="builder", **settings)
    observations = [env.reset()]
    for _ in range(2):
        observation, _, _, infos = env.step(np.zeros((ROWS, *env.action_space.shape), np.float32))
        observations.append(observation)
    observations.append(infos[0]["terminal_observation"])
    assert all(each["demo_scenes"].flags.writeable for each in observations)
