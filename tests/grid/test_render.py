from dataclasses import replace
from itertools import combinations

import numpy as np
import pygame
import pytest

import buildworld
from buildworld import Moment
from buildworld.display import palette
from buildworld.grid.config import checked
from buildworld.grid.goals import TASKS, Task
from buildworld.grid.render import draw

PANEL = np.s_[:, -376:]
STAGE = np.s_[:, :-376]
COUNTER, ARCHITECT, MESSAGE, BUILDER, OUTCOME = (24, 74), (74, 264), (264, 364), (364, 490), (490, 552)
SIZES = [(2, 2), (5, 6), (16, 3), (17, 17), (2, 256), (256, 2), (255, 101), (256, 256)]


def picture(task="place", size=(5, 6), gripper=(0, 0), blocks=((1, 1), (0, 1)), held=-1, target=(), **moment):
    config = checked(task, size, len(blocks), [(0, 0)] if task == "shape" else None, "vector")
    header = [size, gripper, (len(blocks), len(target)), (held, config.task_names.index(config.tasks[0]))]
    usual = Moment(
        state=np.array([*header, *blocks, *target], np.int32),
        message=3,
        builder_action=1,
        turn="architect",
        move=5,
        horizon=40,
        holds=False,
        success=False,
    )
    return draw(config, replace(usual, **moment))


def cell(frame, x, y):
    """A cell of the usual 5×6 grid."""
    return frame[24 + 88 * (5 - y) :, 24 + 88 * x :][:88, :88]


def count(area, colour):
    return int((area == colour).all(-1).sum())


def rows_that_differ(first, second):
    return np.flatnonzero((first != second).any((1, 2)))


def test_things_are_drawn_on_their_cells_with_y_upwards():
    frame = picture(gripper=(4, 0), blocks=[(0, 5), (2, 1)], target=[(3, 4)])

    def cells_with(colour):
        return {(x, y) for x in range(5) for y in range(6) if count(cell(frame, x, y), colour) > 400}

    assert cells_with(palette.BLOCK) == {(0, 5), (2, 1)}
    assert cells_with(palette.BUILDER) == {(4, 0)}
    assert cells_with(palette.ARCHITECT) == {(3, 4)}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("held", "below"), [(-1, False), (-1, True), (0, False), (0, True)])
def test_load_and_block_below_the_gripper_are_each_visible(size, held, below):
    blocks = [(1, 1)] * ((held == 0) + below) or [(0, 0)]
    stage = picture("grasp", size, (1, 1), blocks, held)[STAGE]
    assert (count(stage, palette.HELD_BLOCK) > 50) == (held == 0)
    assert (count(stage, palette.BLOCK) > 20) == (below or held == -1)


def test_target_cell_changes_once_a_block_lies_on_it_but_not_while_it_is_held():
    on_floor = picture(blocks=[(2, 2), (0, 1)], target=[(2, 2)])
    held_above = picture(gripper=(2, 2), blocks=[(2, 2), (0, 1)], held=0, target=[(2, 2)])
    assert count(cell(on_floor, 2, 2), palette.SUCCESS) > 400
    assert count(cell(held_above, 2, 2), palette.SUCCESS) == 0


@pytest.mark.parametrize(
    ("name", "values", "rows"),
    [
        ("move", [0, 1, 39], COUNTER),
        ("message", [None, 0, 1, 17, 4095], MESSAGE),
        ("builder_action", [None, *range(6)], BUILDER),
        ("turn", [None, "architect"], ARCHITECT),
        ("turn", [None, "builder"], BUILDER),
        ("task", [*TASKS, Task("tower", bool), Task("wall", bool)], ARCHITECT),
    ],
)
def test_each_fact_shows_in_its_own_part_of_the_panel(name, values, rows):
    for first, second in combinations([picture(**{name: value}) for value in values], 2):
        differing = rows_that_differ(first[PANEL], second[PANEL])
        assert rows[0] <= differing.min() <= differing.max() < rows[1]
        np.testing.assert_array_equal(first[STAGE], second[STAGE])


def test_success_now_differs_from_success_earlier_and_from_none():
    now, earlier, never = (
        count(picture(holds=holds, success=success)[slice(*OUTCOME)], palette.SUCCESS)
        for holds, success in [(True, True), (False, True), (False, False)]
    )
    assert now > 4 * earlier > never == 0


def test_nobody_has_the_turn_at_the_horizon():
    np.testing.assert_array_equal(picture(move=40, turn="architect"), picture(move=40, turn=None))


def test_architect_card_shows_the_shape():
    row, column = (picture("shape", target=cells)[PANEL] for cells in ([(1, 1), (2, 1)], [(1, 1), (1, 2)]))
    assert len(rows_that_differ(row, column)) > 20


@pytest.mark.parametrize("name", ["a very long name " * 40, "x" * 999, "\0\n塔\ud800", ""])
def test_odd_task_name_stays_on_the_architect_card(name):
    differing = rows_that_differ(picture(Task(name, bool)), picture(Task("tower", bool)))
    assert ARCHITECT[0] < differing.min() <= differing.max() < ARCHITECT[1]


@pytest.mark.parametrize("size", SIZES)
def test_far_target_and_block_are_visible_on_any_grid(size):
    far = size[0] - 1, size[1] - 1
    plain = picture(size=size, blocks=[(1, 0)])[STAGE]
    assert count(picture(size=size, blocks=[(1, 0)], target=[far])[STAGE], palette.ARCHITECT) > 60
    assert (picture(size=size, blocks=[(1, 0), far])[STAGE] != plain).any(-1).sum() > 60


@pytest.mark.parametrize("size", SIZES)
def test_picture_keeps_one_size_with_even_sides(size):
    corners = [(0, 0), (size[0] - 1, size[1] - 1)]
    (shape,) = {picture(task, size, gripper).shape for task in ("place", "grasp") for gripper in corners}
    assert (shape[0] % 2, shape[1] % 2, shape[2]) == (0, 0, 3)


def test_each_picture_is_a_new_array():
    first = picture()
    kept = first.copy()
    assert first.dtype == np.uint8
    assert first.flags.c_contiguous
    picture(message=9)
    np.testing.assert_array_equal(first, kept)
    first[:] = 0
    np.testing.assert_array_equal(picture(), kept)


def test_drawing_starts_no_display_and_leaves_the_episode_alone():
    pygame.quit()
    drawn, plain = (buildworld.make("BuildWorld-v0", render_mode=mode) for mode in ("rgb_array", None))
    for env in (drawn, plain):
        env.reset(seed=0)
    for step in range(12):
        drawn.render()
        for env in (drawn, plain):
            env.step({"architect": step, "builder": step // 2})
        np.testing.assert_array_equal(drawn.state(), plain.state())
    assert not pygame.display.get_init()
