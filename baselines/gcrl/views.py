"""What the networks see: the scene and the goal in a canonical view.

The task is the same under any renaming of the cubes, and under the table's 8 symmetries: its rotations and
reflections. So the cubes are put in order by their part in the goal, and a symmetry puts them in a fixed
octant. Up to 48 situations then look like one, and need learning once.
"""

from itertools import combinations, permutations

import numpy as np

from buildworld import Array, kernel, unchecked_rule
from buildworld.extend import borrowed
from buildworld.stacking import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    FINGER_OPENING,
    GRIPPER_POSITION,
    HELD_FLAGS,
    PREDICATES,
    SCENE_SIZE,
)

OCTANT, STOREYS, FINGERS = range(3)
"""The kinds of view. STOREYS orders the cubes so that a tower is a stack of two with the last cube on top.
So does FINGERS, for fingers that close along x: it never swaps x and y, and adds a close-up of a cube."""
FEATURES, ACTIONS = 64, 4
WIDTHS = (FEATURES, FEATURES, FEATURES + 8)
"""The number of features in each kind of view."""
MIRROR_X, MIRROR_Y, SWAP = 1, 2, 4
"""The bits of a symmetry. The reflections come before the swap of x and y."""
FAR, NEAR = 0.1, 0.05
"""In metres. Each vector is given in units of FAR, and again in units of NEAR, cut off at 1."""
CLOSE_UP = (0.01, 0.025)
"""The units of the close-up along x and y, in metres."""

_COUNT = len(PREDICATES)
_PAIRS = tuple(combinations(range(3), 2))
_ORDERS = np.array(list(permutations(range(3))))


def _renamed(predicate: str, order: Array) -> int:
    relation, _, places = predicate.partition("_")
    cubes = [str(order[int(place)]) for place in places]
    return PREDICATES.index(f"{relation}_{''.join(sorted(cubes) if relation == 'close' else cubes)}")


_SOURCES = np.array([[_renamed(predicate, order) for predicate in PREDICATES] for order in _ORDERS])
"""[6, 9]: under each order of the cubes, the predicate that takes each place."""
_BY_STOREY = (*PREDICATES[:3], "above_01", "above_20", "above_21", "above_02", "above_10", "above_12")
_BITS = np.array([[bits.index(name) for name in PREDICATES] for bits in (PREDICATES, _BY_STOREY, _BY_STOREY)])
"""[3, 9]: in each kind of view, the bit that each place has in a goal's number."""


@unchecked_rule
def _order(scene: Array, goal: Array, kind: int) -> int:
    """The order that makes the goal the least binary number. Cubes that it leaves tied go nearest first."""
    best, least = 0, (2**_COUNT, 0.0, 0.0)
    for order in range(len(_ORDERS)):
        number, first, second = 0, 0.0, 0.0
        for place in range(_COUNT):
            number |= (goal[_SOURCES[order, place]] > 0.5) << _BITS[kind, place]
        for axis in range(3):
            first += scene[CUBE_OFFSETS + 3 * _ORDERS[order, 0] + axis] ** 2
            second += scene[CUBE_OFFSETS + 3 * _ORDERS[order, 1] + axis] ** 2
        if (number, first, second) < least:
            best, least = order, (number, first, second)
    return best


@unchecked_rule
def _between(scene: Array, one: int, other: int) -> tuple[float, float, float]:
    start, end = CUBE_POSITIONS + 3 * one, CUBE_POSITIONS + 3 * other
    return scene[end] - scene[start], scene[end + 1] - scene[start + 1], scene[end + 2] - scene[start + 2]


@unchecked_rule
def transformed(x: float, y: float, symmetry: int) -> tuple[float, float]:
    x, y = (-x if symmetry & MIRROR_X else x), (-y if symmetry & MIRROR_Y else y)
    return (y, x) if symmetry & SWAP else (x, y)


@unchecked_rule
def _write_vector(out: Array, at: int, x: float, y: float, z: float, symmetry: int) -> int:
    x, y = transformed(x, y, symmetry)
    for axis, length in enumerate((x, y, z)):
        out[at + axis] = length / FAR
        out[at + 3 + axis] = min(max(length / NEAR, -1), 1)
    return at + 6


@unchecked_rule
def _write_close_up(scene: Array, symmetry: int, out: Array) -> None:
    """Of the nearest cube, whatever its part in the goal, so that a grasp needs learning once."""
    nearest, shortest = 0, np.inf
    for cube in range(3):
        offset = CUBE_OFFSETS + 3 * cube
        distance = scene[offset] ** 2 + scene[offset + 1] ** 2 + scene[offset + 2] ** 2
        if distance < shortest:
            nearest, shortest = cube, distance
    offset = CUBE_OFFSETS + 3 * nearest
    for axis, length in enumerate(transformed(scene[offset], scene[offset + 1], symmetry)):
        out[axis] = min(max(length / NEAR, -1), 1)
        out[4 + axis] = min(max(length / CLOSE_UP[axis], -1), 1)
        out[6 + axis] = min(abs(length) / CLOSE_UP[axis], 2) - 1
    out[2], out[3] = min(max(2 * scene[offset + 2] / NEAR + 1, -2), 2), scene[HELD_FLAGS + nearest]


@unchecked_rule
def write_view(scene: Array, goal: Array, kind: int, out: Array) -> int:
    order = _order(scene, goal, kind)
    cubes = _ORDERS[order]
    x, y, _ = _between(scene, cubes[0], cubes[2])
    symmetry = MIRROR_X * (x < 0) | MIRROR_Y * (y < 0) | SWAP * (abs(x) < abs(y) and kind != FINGERS)

    x, y = transformed(scene[GRIPPER_POSITION], scene[GRIPPER_POSITION + 1], symmetry)
    out[0], out[1], out[2] = x / (2 * FAR), y / (2 * FAR), scene[GRIPPER_POSITION + 2] / NEAR - 1
    out[3], at = scene[FINGER_OPENING], 4
    for cube in cubes:
        offset = CUBE_OFFSETS + 3 * cube
        out[at] = scene[HELD_FLAGS + cube]
        at = _write_vector(out, at + 1, scene[offset], scene[offset + 1], scene[offset + 2], symmetry)
    for one, other in _PAIRS:
        x, y, z = _between(scene, cubes[one], cubes[other])
        out[at] = min(np.sqrt(x * x + y * y) / NEAR, 3) - 2
        at = _write_vector(out, at + 1, x, y, z, symmetry)
    for place in range(_COUNT):
        out[at + place] = scene[ACHIEVED + _SOURCES[order, place]]
        out[at + _COUNT + place] = goal[_SOURCES[order, place]]
    if kind == FINGERS:
        _write_close_up(scene, symmetry, out[FEATURES:])
    return int(symmetry)


@kernel("views")
def _view(scenes: Array, goals: Array, kind: int) -> tuple[Array, Array]:
    features, symmetries = np.empty((len(scenes), WIDTHS[kind]), np.float32), np.empty(len(scenes), np.int64)
    scenes, goals = borrowed(scenes), borrowed(goals)
    for row in range(len(scenes)):
        symmetries[row] = write_view(scenes[row], goals[row], kind, features[row])
    return features, symmetries


def view(scenes: Array, goals: Array, kind: int = OCTANT) -> tuple[Array, Array]:
    """The features [N, F] of scenes [N, 34] under goals [N, 9], and the symmetry [N] applied to each."""
    scenes = np.ascontiguousarray(scenes, np.float32).reshape(len(scenes), SCENE_SIZE)
    return _view(scenes, np.ascontiguousarray(goals, np.float32).reshape(len(scenes), _COUNT), kind)


@kernel("views")
def into_view(actions: Array, symmetries: Array) -> Array:
    """Actions [N, 4] as they look under these symmetries."""
    seen = actions.copy()
    for row in range(min(len(actions), len(symmetries))):
        seen[row, 0], seen[row, 1] = transformed(actions[row, 0], actions[row, 1], symmetries[row])
    return seen


_INVERSES = np.array([0, 1, 2, 3, SWAP, SWAP | MIRROR_Y, SWAP | MIRROR_X, 7])


def out_of_view(actions: Array, symmetries: Array) -> Array:
    """The reverse of `into_view`."""
    return into_view(actions, _INVERSES[symmetries])
