from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

import buildworld
from buildworld.core.problem import Problem
from buildworld.grid import SHAPES
from buildworld.interfaces.batch import Batch

STAY, LEFT, RIGHT, UP, DOWN, TOGGLE = range(6)
BLOCKS = [[0, 0], [1, 0], [4, 5]]


def pinned(gripper, blocks=BLOCKS, held=None, target=None, **settings):
    env = buildworld.make("BuildWorld-v0", timing="simultaneous", blocks=len(blocks), **settings)
    start = {"gripper": gripper, "blocks": blocks, "held": held}
    return env, env.reset(seed=0, options={"start": start, "target": target})[0]


def rewards(env, *actions):
    return [env.step({"architect": 0, "builder": action})[1]["architect"] for action in actions]


def test_the_vector_view_lists_the_gripper_the_blocks_and_what_is_held():
    _, seen = pinned([1, 0], held=1, target=[[2, 3]])
    assert seen["builder"]["scene"].tolist() == [0.25, 0, 1, 0, 0, 0.25, 0, 1, 1, 0, 1, 0]
    assert np.flatnonzero(seen["architect"]["goal"]).tolist() == [1, 5 + 3 * 5 + 2]


def test_the_tiles_view_is_indexed_y_x_channel():
    _, seen = pinned([4, 5], [[4, 5], [1, 0], [4, 5]], held=0, view="tiles")
    assert seen["builder"]["scene"].shape == (6, 5, 3)
    assert np.argwhere(seen["builder"]["scene"]).tolist() == [[0, 1, 0], [5, 4, 0], [5, 4, 2]]


@pytest.mark.parametrize("side", [2, 3, 7, 50, 99, 256])
def test_scaled_cells_are_the_exact_quotients(side):
    _, seen = pinned([0, 0], [[x, x] for x in range(side)], size=(side, side), task="grasp")
    assert (
        seen["builder"]["scene"][3 : 3 + 2 * side : 2].tolist()
        == np.float32(np.arange(side) / (side - 1)).tolist()
    )


def test_a_block_is_not_dropped_on_another():
    env, _ = pinned([0, 0], task="grasp")
    assert rewards(env, TOGGLE, RIGHT, TOGGLE, UP, TOGGLE, STAY) == [1, 1, 1, 1, 0, 0]


def test_a_held_block_does_not_count_as_placed():
    env, _ = pinned([1, 0], target=[[2, 0]])
    assert rewards(env, TOGGLE, RIGHT, TOGGLE, UP, DOWN, TOGGLE) == [0, 0, 1, 1, 1, 0]


def test_success_lasts_once_the_goal_has_held():
    env, _ = pinned([0, 0], task="grasp")
    infos = [env.step({"architect": 0, "builder": action})[4] for action in (STAY, TOGGLE, TOGGLE)]
    assert [info["architect"]["is_success"] for info in infos] == [False, True, True]


@pytest.mark.parametrize(
    ("task", "blocks", "met"),
    [
        ("hline", [[3, 2], [0, 2], [2, 2], [1, 2]], True),
        ("hline", [[4, 2], [0, 2], [2, 2], [1, 2]], False),
        ("hline", [[0, 0], [1, 1]], False),
        ("vline", [[3, 2], [3, 1]], True),
        ("vline", [[3, 2], [2, 2]], False),
    ],
)
def test_lines_are_judged_for_any_number_of_blocks(task, blocks, met):
    assert rewards(pinned([0, 5], blocks, task=task)[0], STAY) == [met]


def spec_holds(task, floor, held, target):
    """The table of tasks, written again with sets."""
    if task in ("hline", "vline"):
        x, y = min(floor, default=(0, 0))
        line = {(x + at, y) if task == "hline" else (x, y + at) for at in range(len(floor))}
        return not held and floor == line
    return held if task == "grasp" else target <= floor


@given(
    task=st.sampled_from(["grasp", "place", "hline", "vline", "shape"]),
    size=st.tuples(st.integers(3, 4), st.integers(3, 4)),
    blocks=st.integers(2, 3),
    seed=st.integers(0, 2**32),
)
def test_blocks_are_kept_apart_and_rewards_follow_the_tasks(task, size, blocks, seed):
    shape = {"shape": [(0, 0), (1, 1)]} if task == "shape" else {}
    env = buildworld.make(
        "BuildWorld-v0",
        task=task,
        size=size,
        blocks=blocks,
        view="tiles",
        timing="simultaneous",
        horizon=200,
        **shape,
    )
    goal = env.reset(seed=seed)[0]["architect"]["goal"]
    target = {(x, y) for y, x in np.argwhere(goal[5:].reshape(size[::-1])).tolist()}
    for action in np.random.default_rng(seed).integers(6, size=200):
        seen, reward, *_ = env.step({"architect": 0, "builder": action})
        tiles = seen["builder"]["scene"]
        floor, held = {(x, y) for y, x in np.argwhere(tiles[..., 0]).tolist()}, bool(tiles[..., 2].any())
        assert len(floor) + held == blocks
        assert tiles[..., 1:].sum() == 1
        assert reward["architect"] == spec_holds(task, floor, held, target)


def test_the_start_does_not_depend_on_the_goal():
    env = buildworld.make("BuildWorld-v0", task=["place", "shape"])
    for seed in range(30):
        scenes = []
        for target in (None, [[0, 0]], [[3, 3], [4, 4]]):
            first = env.reset(seed=seed, options={"target": target})[0]
            scenes.append([first["builder"]["scene"].tolist(), env.reset()[0]["builder"]["scene"].tolist()])
        assert scenes[0] == scenes[1] == scenes[2]


def test_the_start_rules_out_the_targets_that_it_meets_and_leaves_the_others_alike():
    batch = buildworld.make_batch("BuildWorld-v0", 30_000, size=(2, 2), blocks=1)
    batch.reset(seed=0)
    seen = batch.observe("architect")
    blocks = (seen["scene"][:, 3] + 2 * seen["scene"][:, 4]).astype(int)
    shares = [seen["goal"][blocks == cell, 5:].mean(axis=0) for cell in range(4)]
    assert not np.diag(shares).any()
    np.testing.assert_allclose(shares, (1 - np.eye(4)) / 3, atol=0.02)


def test_a_list_of_tasks_keeps_starts_that_meet_one_of_them():
    scenes = []
    for task in ("grasp", ["hline", "vline"]):
        batch = buildworld.make_batch("BuildWorld-v0", 500, task=task, size=(2, 2), blocks=2)
        batch.reset(seed=0)
        assert not batch.holds.any()
        scenes.append(batch.observe("builder")["scene"])
    assert np.array_equal(*scenes)


def test_every_task_target_and_shape_is_drawn_about_equally():
    def goal_shares(**settings):
        batch = buildworld.make_batch("BuildWorld-v0", 30_000, **settings)
        batch.reset(seed=0)
        return np.unique(batch.observe("architect")["goal"], axis=0, return_counts=True)[1] / 30_000

    assert goal_shares() == pytest.approx([1 / 30] * 30, rel=0.15)
    assert goal_shares(task="shape") == pytest.approx([1 / len(SHAPES)] * 8, rel=0.1)
    assert goal_shares(task=["grasp", "hline"]) == pytest.approx([0.5, 0.5], rel=0.05)


@pytest.mark.parametrize("view", ["vector", "tiles"])
def test_a_batchs_shortcut_plays_as_the_rules_do(view):
    """In a small grid, where random moves meet and undo every kind of goal."""
    settings = {"task": ["grasp", "place", "hline", "vline", "shape"], "shape": [[0, 0], [1, 2]]}
    batch = buildworld.make_batch("BuildWorld-v0", 600, size=(3, 4), blocks=2, view=view, **settings)
    batch.reset(seed=0)
    model, states, paid = batch.problem.model, batch.world_state(), []
    for actions in np.random.default_rng(0).integers(6, size=(batch.horizon, 600)):
        batch.step(actions)
        states, rewards = model.step(states, actions)
        assert np.array_equal(batch.step(actions)["architect"], rewards)
        assert np.array_equal(batch.world_state(), states)
        assert np.array_equal(batch.observe("builder")["scene"], model.builder_scene(states))
        paid.append(rewards)
    assert {-1, 1} <= set(np.diff(paid, axis=0).flat)


def test_rules_that_are_made_from_the_grids_take_no_shortcut():
    world = buildworld.make("BuildWorld-v0").problem.world
    at_left_edge = replace(world.rules, holds=lambda state: state[1, 0] == 0)
    batch = Batch(Problem("Edge-v0", lambda: replace(world, rules=at_left_edge), {}), 4)
    batch.reset(options={"start": {"gripper": [1, 0], "blocks": [[2, 2], [3, 3], [4, 4]]}})
    batch.step([0] * 4)
    assert batch.step([0, 1, 2, 3])["architect"].tolist() == [0, 1, 0, 0]
