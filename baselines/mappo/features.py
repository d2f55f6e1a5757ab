"""How a role's observations enter its network."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from buildworld import Array, Observation, Problem, SettingError, UnfitError, kernel
from buildworld.conventions import moves_after
from buildworld.extend import borrowed

SCENE_SPAN = 4.0  # neighbouring cells differ too little in [0, 1] for a fresh network to tell apart
SIDE, COLOURS = 16, 3
"""A picture is averaged down to SIDE × SIDE."""
FILTERS = 4, 2
"""The side of each convolution's filters, which is also its stride."""


def _patch_order() -> Array:
    """Each pixel's place [SIDE, SIDE], such that the inputs of every filter lie side by side."""
    first, second = FILTERS
    outer = SIDE // (first * second)
    nested = np.arange(SIDE * SIDE).reshape(outer, outer, second, second, first, first)
    return np.ascontiguousarray(nested.transpose(0, 2, 4, 1, 3, 5).reshape(SIDE, SIDE))


PATCH_ORDER = _patch_order()


@kernel("features")
def _pool(pictures: Array, order: Array, out: Array) -> None:
    """Adaptive average pooling, as torch's, from [N, height, width, 3] bytes to numbers about 0."""
    pictures, order, out = borrowed((pictures, order, out))
    count, height, width, _ = pictures.shape
    lines, sums = pictures.reshape(count, height, width * COLOURS), np.empty(width * COLOURS, np.int32)
    for row in range(count):
        for y in range(SIDE):
            top, bottom = y * height // SIDE, -(-(y + 1) * height // SIDE)
            sums.fill(0)
            for line in lines[row, top:bottom]:
                for at in range(len(sums)):
                    sums[at] += line[at]
            for x in range(SIDE):
                left, right = x * width // SIDE, -(-(x + 1) * width // SIDE)
                scale = np.float32(SCENE_SPAN / 255) / np.float32((bottom - top) * (right - left))
                for colour in range(COLOURS):
                    total = 0
                    for column in range(left, right):
                        total += sums[np.uint64(column * COLOURS + colour)]
                    out[row, order[y, x] * COLOURS + colour] = total * scale - SCENE_SPAN / 2


def centre_and_scale(box: Box) -> tuple[Array, Array]:
    """What spreads a scene's bounded entries over `SCENE_SPAN`, about 0."""
    low, high = box.low.astype(np.float32), box.high.astype(np.float32)
    bounded = np.isfinite(low) & np.isfinite(high) & (low < high)
    low, high = np.where(bounded, low, -SCENE_SPAN / 2), np.where(bounded, high, SCENE_SPAN / 2)
    return (low + high) / 2, SCENE_SPAN / (high - low)


def width_of(space: Any) -> int:
    """Discrete values are one-hot."""
    return int(space.low.size if isinstance(space, Box) else np.sum(sizes_of(space)))


def sizes_of(space: Any) -> Array:
    """The number of choices in each entry of a `Discrete` or a `MultiDiscrete`."""
    return np.array([space.n] if isinstance(space, Discrete) else space.nvec, np.int64).ravel()


class Features(NamedTuple):
    pictures: Array  # [..., SIDE × SIDE × 3], or [..., 0] where there are none
    vectors: Array  # [..., F]


class _Lookahead:
    """The moves-to-go that each action would save or, where they are continuous, the controller's action."""

    def __init__(self, problem: Problem) -> None:
        space, self._problem = problem.world.action_space, problem
        self._controller = problem.world.controller if isinstance(space, Box) else None
        if isinstance(space, Box) and self._controller is None:
            raise SettingError("lookahead needs discrete actions, or a world with a controller")
        self.width = width_of(space)

    def __call__(self, observations: Observation) -> Array:
        model = self._problem.model
        states = model.from_observation(observations)
        if self._controller:
            ahead = SCENE_SPAN / 2 * self._controller(states).reshape(len(states), -1)
        else:
            ahead = model.moves_to_go(states)[:, None] - moves_after(model, states)
        return np.clip(ahead, -SCENE_SPAN / 2, SCENE_SPAN / 2)


class Encoder:
    """Flattens observations. With `lookahead`, a role that knows the goal also consults the public model."""

    def __init__(self, problem: Problem, role: str, lookahead: bool = False, extra: int = 0) -> None:
        """`extra` columns at the end of the vectors are left at 0, for the caller."""
        spaces: dict[str, Any] = dict(problem.observation_space(role))
        spaces = {key: part for key, part in spaces.items() if key not in ("turn", "countdown")}
        self._role, self._shapes = role, {key: part.shape for key, part in spaces.items()}
        scene_keys = problem.world.solo.scene_keys if problem.world.solo else ("scene",)
        self._picture = next((key for key in scene_keys if _is_picture(spaces[key])), None)
        self._boxes: list[tuple[str, slice, Any, Any]] = []
        self._choices: list[tuple[str, Array, Array]] = []
        self.spans: dict[str, slice] = {}
        """Each key's columns."""
        self.width = 0
        for key, part in spaces.items():
            if key == self._picture:
                continue
            self.spans[key] = slice(self.width, self.width + width_of(part))
            if isinstance(part, Box):
                centre, scale = centre_and_scale(part) if key in scene_keys else (None, None)
                self._boxes.append((key, self.spans[key], centre, scale))
            else:
                sizes = sizes_of(part)
                self._choices.append((key, self.width + np.cumsum(sizes) - sizes, sizes))
            self.width += width_of(part)
        self._lookahead = _Lookahead(problem) if lookahead and problem.observes_goal(role) else None
        self._ahead = slice(self.width, self.width + (self._lookahead.width if self._lookahead else 0))
        # One column says that this move's message is lost, so a network fits any `message_every`.
        self._lost = self._ahead.stop if problem.has_channel and role == "architect" else None
        self.width = self._ahead.stop + (self._lost is not None) + extra
        self.extra = extra
        self.picture_width = SIDE * SIDE * COLOURS if self._picture else 0

    @property
    def one_hot_columns(self) -> Array:
        return np.array([at for key, *_ in self._choices for at in range(self.width)[self.spans[key]]], int)

    def empty(self, *shape: int) -> Features:
        return Features(
            *(np.zeros((*shape, width), np.float32) for width in (self.picture_width, self.width))
        )

    def checked_rows(self, observations: Observation) -> int:
        """How many there are. Compiled code trusts that every key has as many."""
        rows = len(next(iter(observations.values())))
        for key, shape in self._shapes.items():
            if key not in observations or np.shape(observations[key]) != (rows, *shape):
                raise UnfitError(f"this {self._role} needs a {key!r} of shape {shape} in each of {rows} rows")
        for key, _, sizes in self._choices:
            values = np.reshape(observations[key], (-1, len(sizes)))
            if ((values < 0) | (values >= sizes)).any():
                raise UnfitError(f"this {self._role} knows a {key!r} from 0 to {sizes.max() - 1}")
        return rows

    def write(self, observations: Observation, out: Features) -> None:
        """Into features [N, ...] that are still 0."""
        vectors, count = out.vectors, len(out.vectors)
        if self._picture:
            _pool(np.ascontiguousarray(observations[self._picture], np.uint8), PATCH_ORDER, out.pictures)
        for key, columns, centre, scale in self._boxes:
            values = observations[key] if centre is None else (observations[key] - centre) * scale
            vectors[:, columns] = np.reshape(values, (count, -1))
        for key, firsts, _ in self._choices:
            vectors[np.arange(count)[:, None], firsts + np.reshape(observations[key], (count, -1))] = 1
        if "countdown" in observations:
            vectors[:, self._lost] = observations["countdown"] > 0
        if self._lookahead:
            vectors[:, self._ahead] = self._lookahead(observations)


def _is_picture(space: Any) -> bool:
    return isinstance(space, Box) and space.dtype == np.uint8 and space.shape[2:] == (COLOURS,)
