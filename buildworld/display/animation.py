"""Saving frames as a GIF, a video or a still. Nothing here needs pygame."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..core.arrays import Array
from ..core.errors import MissingExtraError, SettingError
from ..core.files import replacing
from .gif import write_gif

HOLD = 1.5
"""Seconds for which the last frame lingers, so that a viewer sees how the episode ended."""


def save_animation(path: str | Path, frames: Iterable[Array], fps: float) -> None:
    """Write a looping `.gif`, an `.mp4`, or the last frame as a `.png`, as the path's suffix says.

    Frames are uint8 [height, width, 3], all of one size, and are read one at a time. A failure leaves
    whatever was at `path` as it was.
    """
    path = Path(path)
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise SettingError(f"cannot save to {str(path)!r}: the name must end in one of {', '.join(_WRITERS)}")
    if isinstance(fps, bool) or not isinstance(fps, Real) or not 0.01 <= fps <= 1000:
        raise SettingError(f"fps must be a number from 0.01 to 1,000, not {fps!r}")
    if path.is_dir():
        raise SettingError(f"cannot save to {str(path)!r}: it is a folder")
    with replacing(path) as temporary:
        write(temporary, _checked(frames), float(fps))


def _checked(frames: Iterable[Array]) -> Iterator[Array]:
    """Copies, because a caller may draw each frame over the last."""
    shape = None
    for index, frame in enumerate(map(np.array, frames)):
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or frame.size == 0:
            raise SettingError(
                f"frame {index} must be uint8 [height, width, 3], as render_mode='rgb_array' gives, "
                f"not {frame.dtype} {list(frame.shape)}"
            )
        shape = shape or frame.shape
        if frame.shape != shape:
            raise SettingError(f"frame {index} has the shape {frame.shape}, but the first has {shape}")
        yield frame
    if shape is None:
        raise SettingError("there are no frames to save")


def _write_png(path: Path, frames: Iterator[Array], fps: float) -> None:
    Image.fromarray(deque(frames, maxlen=1)[0]).save(path)


def _write_mp4(path: Path, frames: Iterator[Array], fps: float) -> None:
    try:
        import_module("imageio_ffmpeg")
    except ModuleNotFoundError as error:
        raise MissingExtraError.of("Saving an .mp4", "video", error) from error
    import imageio.v2 as imageio

    # The stubs want a `Format` where imageio takes a format's name.
    ffmpeg: Any = "FFMPEG"
    writer = imageio.get_writer(path.absolute(), ffmpeg, fps=fps, quality=8, macro_block_size=2)
    # After an error, the writer's own `with` leaves ffmpeg running, and the file would come back.
    with closing(writer) as video:
        for frame in frames:
            # H.264 needs even sides, and imageio would blur the picture to get them.
            even = np.pad(frame, [(0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)], "edge")
            video.append_data(even)
        for _ in range(math.ceil(HOLD * fps)):
            video.append_data(even)


_WRITERS: dict[str, Callable[[Path, Iterator[Array], float], None]] = {
    ".gif": lambda path, frames, fps: write_gif(path, frames, fps, HOLD),
    ".mp4": _write_mp4,
    ".png": _write_png,
}
