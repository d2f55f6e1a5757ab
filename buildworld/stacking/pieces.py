"""The cubes and the gripper, as solids to draw."""

import numpy as np

from ..core.arrays import Array
from ..display.palette import BUILDER, Colour
from ..display.solids import Shape, Solid
from .bodies import hand_boxes, rotation_row
from .rules import HALF, SIDE

BLUE: Colour = (44, 134, 232)
RED: Colour = (236, 84, 56)
STRIPE: Colour = (244, 250, 255)
FINGER: Colour = (104, 114, 132)
PALM: Colour = (206, 213, 224)

CUBE_SHAPES = (Shape((SIDE,) * 3, BLUE, STRIPE), Shape((SIDE,) * 3, RED), Shape((SIDE,) * 3, BLUE))
ANY_CUBE = Shape((SIDE,) * 3, (232, 236, 242))
_FINGER = Shape((0.009, 0.022, 0.056), FINGER)
_FINGER_TOP = 0.04  # above the point between the fingers
_BODY = (  # from the fingers upwards
    Shape((0.102, 0.03, 0.013), PALM),
    Shape((0.044, 0.03, 0.014), FINGER),
    Shape((0.024, 0.024, 0.018), PALM),
)
_WIDEST = 0.078  # between the fingers
_DASH = Shape((0.0016, 0.0016, 0.006), BUILDER, is_marker=True)
_FOOT = Shape((0.008, 0.008, 0.001), BUILDER, is_marker=True)
_DASH_STEP = 0.013
_TURN_STEPS = 200


def cube_solids(cubes: Array) -> list[Solid]:
    return [Solid(shape, (x, y, z)) for shape, (x, y, z) in zip(CUBE_SHAPES, cubes.tolist(), strict=True)]


def turned(solid: Solid, turn: Array) -> Solid:
    """By a quaternion, rounded to half a degree, since each new look of a shape has to be traced."""
    rounded = np.round(turn * _TURN_STEPS).astype(float)
    first, second, third = zip(
        *(rotation_row(rounded / np.linalg.norm(rounded), axis) for axis in range(3)), strict=True
    )
    return solid._replace(shape=solid.shape._replace(axes=(first, second, third)))


def hand_solids(point: Array, spreads: Array) -> list[Solid]:
    """The gripper under MuJoCo: just the boxes that touch the cubes."""
    boxes = zip(hand_boxes(point, spreads), (FINGER, FINGER, PALM), strict=True)
    return [
        Solid(Shape((2 * x, 2 * y, 2 * z), colour), tuple(centre.tolist()))
        for (centre, (x, y, z)), colour in boxes
    ]


def gripper_solids(point: Array, opening: float, is_holding: bool) -> list[Solid]:
    """The fingers close along `x`, about `point`."""
    x, y, z = point.tolist()
    thickness, _, length = _FINGER.size
    reach = ((SIDE if is_holding else opening * _WIDEST) + thickness) / 2
    top = z + _FINGER_TOP
    solids = [Solid(_FINGER, (x + side, y, top - length / 2)) for side in (-reach, reach)]
    for shape in _BODY:
        solids.append(Solid(shape, (x, y, top + shape.size[2] / 2)))
        top += shape.size[2]
    return solids


def plumb_line(point: Array, resting: Array) -> list[Solid]:
    """Dashes from `point` down to the table or a resting cube: they tell what the gripper is over."""
    x, y, z = point.tolist()
    is_below = (np.abs(resting[:, :2] - (x, y)) < HALF).all(1) & (resting[:, 2] - HALF < z)
    floor = float((resting[is_below, 2] + HALF).max(initial=0))
    heights = np.arange(floor + _DASH_STEP / 2, z - _DASH_STEP, _DASH_STEP).tolist()
    dashes = [Solid(_DASH, (x, y, height)) for height in heights]
    return [Solid(_FOOT, (x, y, floor + _FOOT.size[2] / 2)), *dashes] if dashes else []
