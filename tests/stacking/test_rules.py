import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st

import buildworld
from buildworld.stacking import CUBE_OFFSETS, CUBE_POSITIONS, GOALS, HELD_FLAGS, arrangement

OPEN, SHUT = [0, 0, 0, 1], [0, 0, 0, -1]
FAR = [-0.2, -0.2, 0.025]


def assert_at_rest(scenes):
    """Written apart from the physics, with half its tolerance to spare."""
    cubes = scenes[:, CUBE_POSITIONS:CUBE_OFFSETS].reshape(-1, 3, 3).astype(float)
    held = scenes[:, HELD_FLAGS : HELD_FLAGS + 3] == 1
    assert (abs(cubes[..., :2]) <= 0.25).all()
    assert (abs(cubes[..., 2] - 0.1) <= 0.075 + 1e-7).all()
    assert (cubes == scenes[:, None, :3])[held].all()
    for one, other in itertools.combinations(range(3), 2):
        assert (abs(cubes[:, one] - cubes[:, other]).max(axis=1) > 0.05 - 2e-5).all(), "cubes overlap"
    for cube in range(3):
        raised = ~held[:, cube] & (cubes[:, cube, 2] > 0.025 + 1e-6)
        offsets = np.delete(cubes[raised] - cubes[raised, cube, None], cube, axis=1)
        bears = (abs(offsets[..., 2] + 0.05) < 1e-6) & (abs(offsets[..., :2]).max(axis=2) < 0.05)
        bears &= ~np.delete(held[raised], cube, axis=1)
        assert bears.any(axis=1).all(), "a cube floats"
        first, second = np.where(bears[..., None], offsets, offsets[:, ::-1])[..., :2].swapaxes(0, 1)
        between = first + np.linspace(0, 1, 21)[:, None, None] * (second - first)
        slack = np.where(bears.all(axis=1), 0.0025, 1e-6)
        assert (abs(between).max(axis=2).min(axis=0) <= 0.025 + slack).all(), "a cube is off its support"


def test_no_cubes_overlap_or_float_under_a_clumsy_builder(jumble):
    highest = 0
    for scenes in jumble(2000, 200, seed=0):
        assert_at_rest(scenes)
        resting = scenes[:, HELD_FLAGS : HELD_FLAGS + 3] == 0
        highest += (scenes[:, CUBE_POSITIONS + 2 : CUBE_OFFSETS : 3][resting] > 0.12).sum()
    assert highest > 1000, "too few towers were built for this to show much"


@pytest.mark.slow
def test_no_cubes_overlap_or_float_in_twenty_million_moves(jumble):
    for scenes in jumble(10_000, 2000, seed=1):
        assert_at_rest(scenes)


SHARES = st.sampled_from([-1, -0.5, -0.2, 0, 0.2, 0.5, 1]) | st.floats(-1, 1, width=32)


@given(
    goal=st.integers(0, len(GOALS) - 1),
    corner=st.tuples(*[st.sampled_from([-1, 0, 1])] * 2),
    actions=st.lists(st.tuples(SHARES, SHARES, SHARES, st.sampled_from([-1, -1, 0, 1])), max_size=25),
)
def test_no_cubes_overlap_or_float_after_any_actions(goal, corner, actions):
    cubes = arrangement(goal).astype(float)
    cubes[:, :2] += np.multiply(corner, 0.25 - abs(cubes[:, :2]).max(axis=0))
    top = int(cubes[:, 2].argmax())
    batch = buildworld.make_batch("FetchStack-v0", 1, control="continuous", timing="simultaneous")
    batch.reset(options={"start": {"cubes": cubes, "gripper": cubes[top], "held": top}})
    for action in actions:
        batch.step({"architect": [0], "builder": [action]})
        assert_at_rest(batch.observe("builder")["scene"])


def test_the_gripper_moves_five_centimetres_an_axis_within_its_bounds(play):
    cubes = arrangement(0)
    assert play(cubes, [[1, -0.5, -3, 0]])[0].gripper == pytest.approx([0.05, -0.025, 0.1])
    assert play(cubes, [[1, -1, 1, 0]] * 9)[0].gripper == pytest.approx([0.25, -0.25, 0.175])
    assert play(cubes, [[0, 1, -1, 0]] * 9)[0].gripper == pytest.approx([0, 0.25, 0.025])


@pytest.mark.parametrize(("offset", "held"), [(0.029, 1), (0.031, -1)])
def test_closing_fingers_take_a_cube_in_reach(play, offset, held):
    table = play([FAR, [0, 0, 0.025], [0.2, 0, 0.025]], [SHUT], gripper=[offset, 0, 0.04])[0]
    assert (table.held, table.opening) == (held, 0)
    assert table.cubes[1] == pytest.approx([0, 0, 0.025])


def test_a_cube_with_something_on_it_cannot_be_taken(play):
    pyramid = [[0, 0, 0.025], [0.06, 0, 0.025], [0.015, 0, 0.075]]
    assert [play(pyramid, [SHUT], gripper=cube)[0].held for cube in pyramid] == [-1, -1, 2]


def test_zeros_change_nothing_even_with_a_cube_in_the_air(play):
    cubes = [FAR, [0, 0, 0.1], [0.2, 0, 0.025]]
    assert (play(cubes, [[0, 0, 0, 0]], held=1)[1] == play(cubes, held=1)[1]).all()


@pytest.mark.parametrize(
    ("start", "action", "end"),
    [
        ([-0.07, 0, 0.025], [1, 0, 0, 0], [-0.05, 0, 0.025]),
        ([-0.05, 0, 0.025], [1, 0.2, 0, 0], [-0.05, 0.01, 0.025]),
        ([-0.07, 0, 0.025], [1, 0, 1, 0], [-0.02, 0, 0.075]),
        ([0.01, 0, 0.1], [0, 0, -1, 0], [0.01, 0, 0.075]),
        ([0.1, 0, 0.04], [0, 0, -1, 0], [0.1, 0, 0.025]),
    ],
    ids=["side", "along the side", "over the edge", "top", "table"],
)
def test_a_held_cube_stops_at_what_it_meets(play, start, action, end):
    table = play([start, [0, 0, 0.025], FAR], [action], held=0)[0]
    assert table.cubes == pytest.approx(np.array([end, [0, 0, 0.025], FAR]), abs=1e-6)


@pytest.mark.parametrize(
    ("start", "third", "end"),
    [
        ([0.1, 0, 0.15], FAR, [0.1, 0, 0.025]),
        ([0.024, -0.024, 0.15], FAR, [0.024, -0.024, 0.075]),
        ([0.026, 0.01, 0.15], FAR, [0.055, 0.01, 0.025]),
        ([0.04, 0, 0.15], [0.08, 0, 0.025], [0.04, 0, 0.075]),
        ([0.04, 0.03, 0.15], [0.08, 0, 0.025], [0.04, 0.055, 0.025]),
        ([0, 0, 0.15], [0.01, 0, 0.075], [0, 0, 0.125]),
        ([-0.02, 0, 0.15], [0.01, 0, 0.075], [-0.055, 0, 0.025]),
    ],
    ids=["table", "one cube", "off one", "two cubes", "off two", "a stack", "off a stack"],
)
def test_a_released_cube_stays_only_where_its_centre_is_supported(play, start, third, end):
    table = play([start, [0, 0, 0.025], third], [OPEN], held=0)[0]
    assert (table.held, table.opening) == (-1, 1)
    assert table.cubes == pytest.approx(np.array([end, [0, 0, 0.025], third]), abs=1e-6)


def test_a_cube_never_slides_off_the_table(play):
    table = play([[0.25, 0.01, 0.15], [0.22, 0, 0.025], FAR], [OPEN], held=0)[0]
    assert table.cubes[0] == pytest.approx([0.25, 0.055, 0.025])
