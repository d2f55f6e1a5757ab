"""Random streams, one to a sub-environment, and the seeds that start them.

A stream is SplitMix64: 64 bits of state, so it fits in an array beside the episode that it serves.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from .arrays import Array
from .checks import whole_number
from .jit.compiler import INTERPRETED, kernel, unchecked_rule

MAX_SEED = 2**63 - 1


def _wrapping_rule(function: Callable[..., Any]) -> Callable[..., Any]:
    """A rule whose overflow is meant, of which NumPy would warn where it runs as Python."""
    return np.errstate(over="ignore")(function) if INTERPRETED else unchecked_rule(function)


@_wrapping_rule
def _mix(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@_wrapping_rule
def _hash(seed: Any, salt: int) -> Any:
    return _mix(_mix(seed) + np.uint64(salt))


@_wrapping_rule
def next_bits(streams: Array, row: int) -> Any:
    streams[row] += np.uint64(0x9E3779B97F4A7C15)
    return _mix(streams[row])


class Stream(NamedTuple):
    """One episode's generator as compiled code sees it, with the two most used methods of NumPy's."""

    streams: Array
    row: int

    def random(self) -> float:
        """A number in [0, 1)."""
        return float(next_bits(self.streams, self.row) >> np.uint64(11)) * 2.0**-53

    def integers(self, low: int, high: int | None = None) -> int:
        """A whole number in [low, high), or in [0, low) if there is no `high`."""
        if high is None:
            return int(self.random() * low)
        return low + int(self.random() * (high - low))


@overload_method(types.NamedTuple, "random", strict=False)  # type: ignore[call-arg]
def _compiled_random(self: Any) -> Any:
    return Stream.random if self.instance_class is Stream else None


@overload_method(types.NamedTuple, "integers", strict=False)  # type: ignore[call-arg]
def _compiled_integers(self: Any, low: Any, high: Any = None) -> Any:
    return Stream.integers if self.instance_class is Stream else None


@kernel("streams")
def _hashed(seeds: Array, salt: int) -> Array:
    hashes = seeds + np.uint64(0x9E3779B97F4A7C15)
    for row in range(len(seeds)):
        hashes[row] = _hash(hashes[row], salt)
    return hashes


@kernel("streams")
def uniforms(streams: Array) -> Array:
    """The next number in [0, 1) from each stream."""
    numbers = np.empty(len(streams))
    for row in range(len(streams)):
        numbers[row] = Stream(streams, row).random()
    return numbers


@kernel("streams")
def garbled(messages: Array, streams: Array, step: int, noise: float, count: int) -> Array:
    """Each message, or with probability `noise` any of the `count`. The streams are not advanced."""
    heard, own = messages.copy(), np.empty(1, np.uint64)
    for row in range(len(messages)):
        own[0] = _hash(~streams[row], step)
        if Stream(own, 0).random() < noise and messages[row] < count:
            heard[row] = Stream(own, 0).integers(count)
    return heard


def seeded_streams(seeds: Sequence[int] | Array) -> Array:
    """A stream for each seed. Neighbouring seeds give unrelated streams."""
    return _hashed(np.array(seeds, np.uint64), 0)


def agent_seeds(episode_seeds: Sequence[int] | Array, role: str) -> Array:
    """The seeds that a role's agent gets for these episodes.

    They have 32 bits, which every library accepts. The hash is not one-way: given those of two episodes in a
    row, a search of 2**32 steps finds the episodes' own. So `score` gives its entry other seeds.
    """
    hashes = _hashed(np.array(episode_seeds, np.uint64), zlib.crc32(role.encode()))
    return (hashes >> np.uint64(32)).astype(np.int64)


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A seed for one purpose, such as `("guiding", 3)`.

    The results are spread over 2**62 values, so the runs of episodes that follow each do not overlap.
    """
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    sequence = np.random.SeedSequence(whole_number("seed", seed, 0, MAX_SEED), spawn_key=key)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 2
