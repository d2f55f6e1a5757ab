"""A cost for moves that only the quasi-static physics forgives, to prepare a policy for the plain gripper.

There the hand passes through cubes, and centres itself on one that it takes. The cost grows with how far a
solid hand would have run into a cube, or missed it. It needs only scenes and actions, and ignores the goal.
"""

import numpy as np

from buildworld import Array
from buildworld.stacking import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    FINGER_OPENING,
    HELD_FLAGS,
    SIDE,
    SPREAD_OPEN,
    STRIDE,
    hand_boxes,
)

UNIT_DEPTH = 0.005
"""In metres, the depth that costs 1. A cost grows as the root of its depth, so the last millimetres count."""
SLACK, MISS_WEIGHTS = np.array([(0.002, 0.01, 0.012), (1, 0.25, 0.5)], np.float32)
"""Along each axis: how far from a cube's centre a grasp is free, and the depth that a further metre is."""
FREE_DROP, DROP_WEIGHT = 0.01, 0.1
"""The same for a cube's fall."""
CLOSED_GRASP = 1.0
"""The cost of taking a cube with fingers that were closed already."""
CLOSING = 0.2
"""For an empty hand, of each unit by which the action's last number is under 1. Only its sign acts, and a
cost of the sign would give the actor no gradient towards opening."""
HOLDING = 0.03
"""Of a move that ends with a cube held, as the reward does not ask to let go."""

_HANDS = [hand_boxes(np.zeros(3), np.full(2, spread)) for spread in (0, SPREAD_OPEN, SIDE / 2)]
_CENTRES = np.array([[centre for centre, _ in hand] + [(0, 0, 0)] for hand in _HANDS], np.float32)
"""[3, 4, 3]: of the fingers, the palm and the load, for a hand that is closed, open or holding."""
_REACHES = np.array([halves for _, halves in _HANDS[0]] + [(SIDE / 2,) * 3], np.float32) + SIDE / 2
"""[4, 3]: a cube whose centre is within this of a part's centre overlaps it."""
_CLOSED, _LOADED, _LOAD = 0, 2, 3  # two of the hands, and the last part


def _depth(point: Array, hand: Array, cubes: Array, held: Array) -> Array:
    """The most that a part of a hand at points [N, 3] overlaps a free one of the cubes [N, 3, 3]."""
    gaps = np.abs((point[:, None] + _CENTRES[hand])[:, :, None] - cubes[:, None])  # [N, part, cube, axis]
    depths = np.minimum.reduce(list(np.moveaxis(_REACHES[:, None] - gaps, 3, 0))) * ~held[:, None]
    depths[hand != _LOADED, _LOAD] = 0
    return np.asarray(depths.reshape(len(point), -1).max(axis=1))


def contact_costs(scenes: Array, actions: Array) -> Array:
    """[N, T], for scenes [N, T + 1, 34] and actions [N, T, 4]."""
    before, after = (part.reshape(-1, scenes.shape[2]) for part in (scenes[:, :-1], scenes[:, 1:]))
    cubes, moved = (part[:, CUBE_POSITIONS:CUBE_OFFSETS].reshape(-1, 3, 3) for part in (before, after))
    held, kept = (part[:, HELD_FLAGS:ACHIEVED] == 1 for part in (before, after))
    is_holding, ends_holding = held.any(axis=1), kept.any(axis=1)
    start = before[:, :3]
    target = start + STRIDE * actions.reshape(-1, 4)[:, :3]
    target[:, 2] = np.maximum(target[:, 2], SIDE / 2)

    first = np.where(is_holding, _LOADED, before[:, FINGER_OPENING]).astype(int)
    last = np.where(is_holding | ends_holding, first, after[:, FINGER_OPENING]).astype(int)
    path = (1 / 3, first), (2 / 3, first), (1, last)
    strike = np.mean([_depth(start + share * (target - start), hand, cubes, held) for share, hand in path], 0)
    # The fingers close during the second half of a move, so they must be round the cube all that time.
    misses = np.maximum(*(np.abs(cubes - point[:, None]) for point in ((start + target) / 2, target))) - SLACK
    misses = misses.clip(0) * (kept & ~held)[:, :, None]
    drops = (np.linalg.norm(moved - target[:, None], axis=2) - FREE_DROP) * (held & ~kept)
    depths = np.column_stack([strike, misses.sum(axis=1) * MISS_WEIGHTS, DROP_WEIGHT * drops.sum(axis=1)])
    costs = np.sqrt(depths.clip(0) / UNIT_DEPTH).sum(axis=1)
    costs += CLOSED_GRASP * (ends_holding & (first == _CLOSED))
    costs += np.where(ends_holding, HOLDING, CLOSING * (1 - actions[..., 3].ravel()))
    return np.asarray(costs.reshape(actions.shape[:2]))
