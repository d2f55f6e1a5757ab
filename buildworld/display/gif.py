"""A GIF writer that streams, and stores only what changes from frame to frame.

Each frame has its own palette for the pixels that it changes. The others are left as they were, so
nothing flickers.
"""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from ..core.arrays import Array

_UNCHANGED = 255  # the palette's transparent index
_EXACT = 96  # how many of the commonest colours are kept as they are, so that flat areas never shift
_SHORTEST, _LONGEST = 2, 65_535  # hundredths of a second; browsers slow down anything shorter
_KEEP_PREVIOUS = 1


def write_gif(path: Path, frames: Iterable[Array], fps: float, hold: float) -> None:
    """Write a looping GIF whose last frame stays for `hold` seconds more."""
    previous = None
    with path.open("wb") as file:
        for frame, hundredths in _timed(frames, fps, hold):
            changed = np.ones(frame.shape[:2], bool) if previous is None else _changes(previous, frame)
            patch, corner = _patch(frame, changed)
            if previous is None:
                file.writelines(GifImagePlugin.getheader(patch.copy(), info={"loop": 0})[0])
            file.writelines(
                GifImagePlugin.getdata(
                    patch,
                    corner,
                    duration=10 * min(hundredths, _LONGEST),
                    disposal=_KEEP_PREVIOUS,
                    include_color_table=True,
                    transparency=None if previous is None else _UNCHANGED,
                )
            )
            previous = frame
        file.write(b";")


def _timed(frames: Iterable[Array], fps: float, hold: float) -> Iterator[tuple[Array, int]]:
    """Frames with their durations. Rounding never adds up, and a frame too brief to show is dropped."""
    clock = 0
    for count, (frame, following) in enumerate(itertools.pairwise(itertools.chain(frames, [None])), 1):
        end = round(100 * (count / fps + (hold if following is None else 0)))
        if frame is not None and end - clock >= _SHORTEST:
            yield frame, end - clock
            clock = end


def _changes(previous: Array, frame: Array) -> Array:
    differs = previous != frame
    changed: Array = differs[..., 0] | differs[..., 1] | differs[..., 2]
    changed[0, 0] |= not changed.any()  # A GIF's frame cannot be empty.
    return changed


def _patch(frame: Array, changed: Array) -> tuple[Image.Image, tuple[int, int]]:
    """The smallest rectangle that holds the changes, and its top left corner."""
    rows, columns = np.flatnonzero(changed.any(1)), np.flatnonzero(changed.any(0))
    box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    indices = np.full(changed[box].shape, _UNCHANGED, np.uint8)
    indices[changed[box]], palette = _quantised(frame[box][changed[box]])
    patch = Image.fromarray(indices)
    patch.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
    return patch, (int(columns[0]), int(rows[0]))


def _quantised(pixels: Array) -> tuple[Array, Array]:
    """For pixels [N, 3], their indices [N] into a palette [at most 255, 3]."""
    packed = pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    _, first, which, counts = np.unique(packed, return_index=True, return_inverse=True, return_counts=True)
    colours = pixels[first]
    if len(colours) <= _UNCHANGED:
        return which, colours
    exact, rare = np.split(np.argsort(-counts, kind="stable"), [_EXACT])
    merged = Image.fromarray(colours[None, rare]).quantize(_UNCHANGED - _EXACT, Image.Quantize.MEDIANCUT)
    index = np.empty(len(colours), np.uint8)
    index[exact], index[rare] = np.arange(_EXACT), _EXACT + np.asarray(merged)[0]
    shared = np.array(merged.getpalette(), np.uint8).reshape(-1, 3)[: _UNCHANGED - _EXACT]
    return index[which], np.concatenate([colours[exact], shared])
