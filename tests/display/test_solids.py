from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from buildworld.display.drawing import blank, to_array
from buildworld.display.palette import PAPER
from buildworld.display.solids import SUN, Camera, Shape, Solid, draw_shadows, draw_solids, pixel_of

CAMERA, ORIGIN, SIZE = Camera(600), (80, 100), (200, 160)
RED, GREEN, BLUE = (240, 0, 0), (0, 240, 0), (0, 0, 240)


def cube(colour, centre, side=0.05, **shape):
    return Solid(Shape((side,) * 3, colour, **shape), tuple(centre))


def picture(*solids, floor=None):
    canvas = blank(SIZE, PAPER)
    draw_shadows(canvas, CAMERA, ORIGIN, solids, floor)
    draw_solids(canvas, CAMERA, ORIGIN, solids)
    return to_array(canvas).astype(int)


def at(frame, point):
    x, y = pixel_of(CAMERA, ORIGIN, point)
    return frame[int(y), int(x)]


def marched(solids, pixels):
    """The first solid on each pixel's ray, or -1, found by stepping along it."""
    right, down, sight = CAMERA.axes()
    starts = (pixels + 0.5 - ORIGIN) @ [right, down] / CAMERA.scale
    points = starts[:, None] + np.linspace(-0.15, 0.15, 400)[:, None] * sight
    inside = np.array(
        [
            (np.abs((points - centre) @ np.transpose(shape.axes)) < np.divide(shape.size, 2)).all(-1)
            for shape, centre in solids
        ]
    )
    first = inside.any(0).argmax(1)
    return np.where(inside.any((0, 2)), inside[:, np.arange(len(pixels)), first].argmax(0), -1)


@pytest.mark.parametrize("seed", range(4))
def test_nearest_surface_is_seen_among_turned_boxes_that_pass_through_each_other(seed):
    rng = np.random.default_rng(seed)
    solids = [
        Solid(
            Shape(
                tuple(rng.uniform(0.03, 0.1, 3)),
                colour,
                axes=tuple(map(tuple, Rotation.from_quat(rng.normal(size=4)).as_matrix().tolist())),
            ),
            tuple(rng.uniform(-0.02, 0.02, 3)),
        )
        for colour in (RED, GREEN, BLUE)
    ]
    pixels = rng.integers(-30, 30, (400, 2)) + ORIGIN
    colours = picture(*solids)[pixels[:, 1], pixels[:, 0]]
    seen = np.where(np.ptp(colours, axis=1) > 40, colours.argmax(1), -1)
    # Pixels on an edge are mixed.
    assert (seen == marched(solids, pixels)).mean() > 0.94


def test_order_of_solids_does_not_matter():
    solids = cube(RED, (0, 0, 0.025)), cube(GREEN, (0.02, -0.03, 0.04)), cube(BLUE, (-0.01, 0.02, 0.06))
    first, *others = (picture(*order) for order in permutations(solids))
    assert all((np.abs(other - first).max(-1) > 8).sum() < 30 for other in others)


def test_no_ground_shows_between_touching_cubes():
    frame = picture(cube(RED, (0, 0, 0.025)), cube(RED, (0, 0, 0.075)))
    for x in np.linspace(-0.02, 0.02, 20):
        assert at(frame, (x, -0.025, 0.05))[1] < 80


def test_shadow_moves_away_as_a_cube_rises():
    for height, other in permutations((0.06, 0.2)):
        frame = picture(cube(RED, (-0.05, 0, height), 0.03))
        assert at(frame, (-0.05, 0, height) - height * np.array(SUN)).max() < 235
        assert at(frame, (-0.05, 0, other) - other * np.array(SUN)).min() == 255


@pytest.mark.parametrize(("is_marker", "is_darker"), [(False, True), (True, False)])
def test_shadow_falls_on_a_cube_just_where_the_light_is_blocked(is_marker, is_darker):
    below, spot, beside = cube(RED, (0, 0, 0.04), 0.08), np.array([0.02, 0, 0.08]), (-0.025, -0.02, 0.08)
    alone = picture(below)
    shaded = picture(below, cube(BLUE, spot + 0.07 * np.array(SUN), 0.02, is_marker=is_marker))
    assert (at(shaded, spot)[0] < at(alone, spot)[0] - 30) == is_darker
    np.testing.assert_array_equal(at(shaded, beside), at(alone, beside))


def test_no_shadow_falls_where_there_is_no_floor():
    frame = picture(cube(RED, (0, 0, 0.1)), floor=blank(SIZE, (0, 0, 0)))
    assert at(frame, (0, 0, 0.1) - 0.1 * np.array(SUN)).min() == 255


def test_solids_outside_the_canvas_leave_it_alone():
    assert picture(cube(RED, (-3, 0, 0.025)), cube(BLUE, (0, 3, 0.025))).min() == 255
