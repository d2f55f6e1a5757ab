"""The hand and the cubes as rigid bodies, under `physics="mujoco"`."""

from ...core.arrays import Array
from ...core.jit.compiler import unchecked_rule
from ..state import HALF, X, Y

# Half sizes. The fingers close along x, and are thin enough to open between cubes that are SNUG.
FINGER, PALM = (0.002, 0.01, 0.018), (0.034, 0.01, 0.012)
TIP = 0.004
"""The fingers' tips are this far above the gripper's point, so they grip the upper half of a cube."""
FINGER_HEIGHT = TIP + FINGER[2]
PALM_HEIGHT = TIP + 2 * FINGER[2] + PALM[2]
"""Of their centres, above the gripper's point."""
SPREAD_OPEN = 0.03
"""A finger's spread is the distance of its pad from the gripper's point."""


def hand_boxes(point: Array, spreads: Array) -> list[tuple[Array, tuple[float, float, float]]]:
    """The centre and the half sizes of each finger and of the palm."""
    left, right = spreads + FINGER[X]
    offsets = (-left, 0, FINGER_HEIGHT), (right, 0, FINGER_HEIGHT), (0, 0, PALM_HEIGHT)
    return list(zip(point + offsets, (FINGER, FINGER, PALM), strict=True))


@unchecked_rule
def rotation_row(quaternion: Array, axis: int) -> tuple[float, float, float]:
    """How far each of a cube's own three axes points along an axis of the table, given its quaternion."""
    w, x, y, z = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    if axis == X:
        return 1 - 2.0 * (y * y + z * z), 2.0 * (x * y - w * z), 2.0 * (x * z + w * y)
    if axis == Y:
        return 2.0 * (x * y + w * z), 1 - 2.0 * (x * x + z * z), 2.0 * (y * z - w * x)
    return 2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1 - 2.0 * (x * x + y * y)


@unchecked_rule
def extent(quaternion: Array, axis: int) -> float:
    """How far a cube reaches from its centre along an axis of the table."""
    first, second, third = rotation_row(quaternion, axis)
    return HALF * (abs(first) + abs(second) + abs(third))
