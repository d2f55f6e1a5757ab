from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pygame
import pytest

from buildworld import Moment
from buildworld.display.drawing import blank, to_array
from buildworld.display.palette import PAPER
from buildworld.display.panel import ACTION_SIDE
from buildworld.display.solids import SUN, pixel_of
from buildworld.stacking import GOALS, SKILL_NAMES, Table, goal_in_words
from buildworld.stacking.config import checked
from buildworld.stacking.render.captions import goal_caption, motion_caption, skill_caption
from buildworld.stacking.render.frames import draw
from buildworld.stacking.render.scene import draw_table, view
from buildworld.stacking.state import CEILING, EDGE, FIRST_GOAL, GRIPPER, HALF, HELD, OPENING, SLOTS

SIZE = (520, 400)
PANEL, STAGE = np.s_[:, -376:], np.s_[:, :-376]
ASIDE, FAR_ASIDE, PARKED = (-0.2, -0.2, HALF), (0.2, 0.2, HALF), (-0.25, 0.25, CEILING)
MIDDLE = (0, 0, HALF)


def table(cubes=(ASIDE, MIDDLE, FAR_ASIDE), gripper=PARKED, opening=1, held=-1):
    canvas = blank(SIZE, PAPER)
    draw_table(canvas, canvas.get_rect(), Table(np.array(gripper), opening, held, np.array(cubes), GOALS[0]))
    return to_array(canvas).astype(int)


def around(frame, point, reach):
    x, y = map(int, pixel_of(*view(SIZE), point))
    return frame[y - reach : y + reach + 1, x - reach : x + reach + 1]


def red(area):
    return area[..., 0] > area[..., 2] + 60


def blue(area):
    return area[..., 2] > area[..., 0] + 60


def picture(control="skills", goal=20, held=-1, **moment):
    state = np.zeros((SLOTS, 3), np.float32)
    state[:3], state[GRIPPER] = (ASIDE, MIDDLE, FAR_ASIDE), MIDDLE
    state[OPENING], state[HELD], state[FIRST_GOAL:] = held < 0, held, GOALS[goal].reshape(3, 3)
    usual = Moment(
        state=state, message=3, builder_action=None, turn=None, move=5, horizon=9, holds=False, success=False
    )
    return draw(checked(control, "required", "cubes", None), replace(usual, **moment))


def pixels(caption):
    return pygame.image.tobytes(caption.picture, "RGB")


def test_cubes_are_striped_blue_plain_red_and_plain_blue():
    frame = table()
    first, second, third = (
        around(frame, np.add(centre, (0, -HALF, 0)), 8) for centre in (ASIDE, MIDDLE, FAR_ASIDE)
    )
    assert 0.3 < blue(first).mean() < 0.8
    assert red(second).all()
    assert blue(third).all()


@pytest.mark.parametrize(("y", "is_in_front"), [(-0.06, True), (0.06, False)])
def test_nearer_cube_hides_the_farther(y, is_in_front):
    other = (-0.36 * y, y, HALF)
    overlap = (red(table()) & blue(table((ASIDE, FAR_ASIDE, other)))).nonzero()
    frame = table((ASIDE, MIDDLE, other))
    assert len(overlap[0]) > 200
    assert (blue if is_in_front else red)(frame[overlap]).mean() > 0.9


def test_low_gripper_hides_a_cube_only_from_in_front():
    alone = red(table()).sum()
    assert red(table(gripper=(0.015, -0.045, HALF), opening=0)).sum() < 0.8 * alone
    assert red(table(gripper=(-0.015, 0.045, HALF), opening=0)).sum() > 0.96 * alone


def test_held_cube_hides_one_finger_and_is_hidden_by_the_other():
    point = (0, 0, 0.1)
    frame = table((ASIDE, point, FAR_ASIDE), point, 0, 1)
    assert red(around(frame, np.add(point, (-HALF - 0.002, -0.011, 0)), 0)).all()
    assert not red(around(frame, np.add(point, (HALF, 0, 0)), 1)).any()


def test_open_closed_and_holding_fingers_look_different():
    frames = [
        table(gripper=(0.1, 0, 0.1), opening=opening, held=held)
        for opening, held in [(1, -1), (0, -1), (0, 1)]
    ]
    for first, second in combinations(frames, 2):
        assert (np.abs(first - second).max(-1) > 60).sum() > 200


@pytest.mark.parametrize("height", [0.1, CEILING])
def test_held_cube_casts_its_shadow_further_the_higher_it_is(height):
    point = np.array([0, -0.1, height])
    shadow = point - height * np.array(SUN)
    shaded = table((ASIDE, point, FAR_ASIDE), point, 0, 1)
    assert (around(table(), shadow, 2) - around(shaded, shadow, 2)).min() > 30


@pytest.mark.parametrize(("x", "y", "z"), list(product((-EDGE, EDGE), (-EDGE, EDGE), (HALF, CEILING))))
def test_nothing_within_reach_leaves_the_picture(x, y, z):
    frame = table((ASIDE, (x, y, z), FAR_ASIDE), (x, y, z), 0, 1)
    assert frame[[0, -1]].min() == frame[:, [0, -1]].min() == 255


@pytest.mark.parametrize(("held", "is_drawn"), [(1, True), (-1, False)])
def test_plumb_line_hangs_from_a_held_cube_but_not_from_a_resting_one(held, is_drawn):
    point = (0, 0, 0.15)
    frame = table((ASIDE, point, FAR_ASIDE), point, 0, held)
    assert blue(around(frame, (0, 0, 0), 3)).any() == is_drawn


def test_two_tables_can_share_a_canvas():
    canvas = blank((2 * SIZE[0], SIZE[1]), (0, 0, 0))
    scene = Table(np.array(PARKED), 1, -1, np.array([ASIDE, MIDDLE, FAR_ASIDE]), GOALS[0])
    for left in (SIZE[0], 0):
        draw_table(canvas, pygame.Rect((left, 0), SIZE), scene)
    np.testing.assert_array_equal(to_array(canvas), np.hstack([table()] * 2))


@pytest.mark.parametrize("is_solo", [False, True])
def test_each_goal_has_its_own_picture_and_words(is_solo):
    captions = [goal_caption(goal, is_solo) for goal in range(len(GOALS))]
    assert len(set(map(pixels, captions))) == len(GOALS)
    assert [caption.words for caption in captions] == list(map(goal_in_words, GOALS))


def test_each_skill_has_its_own_picture_and_names_cubes_by_their_looks():
    captions = {name: skill_caption(skill, name) for skill, name in enumerate(SKILL_NAMES)}
    assert len(set(map(pixels, captions.values()))) == len(SKILL_NAMES)
    assert captions["put on 1"].words == "put on plain red"
    assert red(to_array(captions["put on 1"].picture).astype(int)).any()


def test_bars_of_a_motion_rise_and_fall_with_its_numbers():
    bars = to_array(motion_caption((1, 0, 0, -1)).picture).astype(int)
    left, right = (blue(half).nonzero()[0].mean() for half in np.split(bars, [ACTION_SIDE // 2], 1))
    assert left + 10 < right


@pytest.mark.parametrize(
    "change",
    [
        {"goal": 3},
        {"builder_action": 4},
        {"builder_action": np.ones(4), "control": "continuous"},
        {"solo": True},
    ],
)
def test_goal_and_action_show_on_the_panel_and_never_on_the_table(change):
    usual, changed = picture(), picture(**change)
    assert (usual[PANEL] != changed[PANEL]).any()
    np.testing.assert_array_equal(usual[STAGE], changed[STAGE])


def test_each_picture_is_a_new_array_with_even_sides_and_needs_no_display():
    pygame.quit()
    first = picture()
    kept = first.copy()
    assert (first.dtype, first.shape[0] % 2, first.shape[1] % 2, first.shape[2]) == (np.uint8, 0, 0, 3)
    assert (picture(held=1) != kept).any()
    first[:] = 0
    np.testing.assert_array_equal(picture(), kept)
    assert not pygame.display.get_init()
