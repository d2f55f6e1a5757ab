import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numba.core import event

import buildworld


def scattered(rows, moves, seed, **settings):
    """States after some random moves, so that held and half-built ones are among them."""
    batch = buildworld.make_batch("BuildWorld-v0", rows, **settings)
    batch.reset(seed=seed)
    model = batch.problem.model
    states = model.from_observation(batch.observe("architect"))
    for actions in np.random.default_rng(seed).integers(6, size=(moves, rows)):
        states = model.step(states, actions)[0]
    return batch, states


@given(
    task=st.sampled_from(["grasp", "place", "hline", "vline", "shape"]),
    size=st.tuples(st.integers(6, 24), st.integers(6, 9)),
    blocks=st.integers(2, 6),
    moves=st.sampled_from([0, 60]),
    seed=st.integers(0, 1000),
)
def test_some_action_always_lowers_moves_to_go_which_starts_within_the_horizon(
    task, size, blocks, moves, seed
):
    batch, states = scattered(50, moves, seed, task=task, size=size, blocks=blocks + 4 * (task == "shape"))
    model = batch.problem.model
    now = model.moves_to_go(states)
    following = np.min(
        [model.moves_to_go(model.step(states, [action] * 50)[0]) for action in range(6)], axis=0
    )
    assert (following <= np.maximum(now - 1, 0)).all()
    assert moves or now.max() < batch.horizon


@pytest.mark.parametrize("task", ["hline", "vline"])
def test_every_start_of_a_line_fits_the_default_horizon(task):
    env = buildworld.make("BuildWorld-v0", task=task)
    goal = env.reset(seed=0)[0]["architect"]["goal"]
    cells = np.array(list(itertools.product(range(5), range(6)))) / [4, 5]
    blocks = cells[np.array(list(itertools.permutations(range(30), 3)))].reshape(-1, 6)
    scenes, model = np.zeros((len(blocks), 12)), env.problem.model
    scenes[:, 3:9] = blocks
    for scenes[:, :2] in cells:
        states = model.from_observation({"scene": scenes, "goal": np.tile(goal, (len(scenes), 1))})
        assert model.moves_to_go(states).max() < 40


def test_shapes_leave_a_wide_margin_in_the_default_horizon():
    batch, states = scattered(200_000, 0, 0, task="shape")
    assert batch.problem.model.moves_to_go(states).max() < 80


def test_the_oracle_compiles_nothing_for_another_size():
    def sent(**settings):
        batch = buildworld.make_batch("BuildWorld-v0", 20, **settings)
        batch.reset(seed=0)
        seen = batch.observe("architect")
        return batch.problem.model, seen, buildworld.load_agent("oracle", batch, "architect").act_batch(seen)

    sent()
    with event.install_recorder("numba:compile") as compiled:
        model, seen, actions = sent(size=(11, 7), blocks=5)
    assert compiled.buffer == []
    states = model.from_observation(seen)
    assert (model.moves_to_go(model.step(states, actions)[0]) < model.moves_to_go(states)).all()
