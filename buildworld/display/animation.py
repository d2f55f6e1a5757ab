"""Saving frames as a GIF, a video or a still. Nothing here needs pygame."""

import errno
import math
import subprocess
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain, pairwise
from numbers import Real
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from PIL import GifImagePlugin, Image

from ..core.arrays import Array
from ..core.code import naming_extras
from ..core.errors import SettingError
from ..core.storage.files import replacing

HOLD = 1.5
"""Seconds for which the last frame lingers, so that a viewer sees how the episode ended."""

_UNCHANGED = 255  # a GIF palette's transparent index
_EXACT = 96  # how many of the commonest colours are kept as they are, so that flat areas never shift
_SHORTEST, _LONGEST = 2, 65_535  # hundredths of a second; browsers slow down anything shorter
_KEEP_PREVIOUS = 1


def save_animation(path: str | Path, frames: Iterable[Array], fps: float) -> None:
    """Write a looping `.gif`, an `.mp4`, or the last frame as a `.png`, as the path's suffix says.

    Frames are uint8 [height, width, 3], all of one size, and are read one at a time. A failure leaves
    whatever was at `path` as it was.
    """
    path = Path(path).expanduser()
    check_animation(path, fps)
    with replacing(path) as temporary:
        _WRITERS[path.suffix.lower()](temporary, _checked(frames), float(fps))


def check_animation(path: Path, fps: float) -> None:
    """Refuse what `save_animation` would, before there are any frames."""
    if path.suffix.lower() not in _WRITERS:
        raise SettingError(f"cannot save to {str(path)!r}: the name must end in one of {', '.join(_WRITERS)}")
    if isinstance(fps, bool) or not isinstance(fps, Real) or not 0.01 <= fps <= 1000:
        raise SettingError(f"fps must be a number from 0.01 to 1,000, not {fps!r}")
    if path.is_dir():
        raise SettingError(f"cannot save to {str(path)!r}: it is a folder")
    if path.suffix.lower() == ".mp4":
        _ffmpeg()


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


def _ffmpeg() -> str:
    with naming_extras("Saving an .mp4"):
        return str(import_module("imageio_ffmpeg").get_ffmpeg_exe())


def _write_mp4(path: Path, frames: Iterator[Array], fps: float) -> None:
    """It runs ffmpeg itself, because imageio's writer does not look at how ffmpeg ended."""
    # H.264 needs even sides, and scaling would blur the picture.
    even = (np.pad(each, [(0, each.shape[0] % 2), (0, each.shape[1] % 2), (0, 0)], "edge") for each in frames)
    first = next(even)
    source = f"-f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]} -r {fps} -i -"
    options = f"-y -v error -xerror {source} -c:v libx264 -crf 10 -pix_fmt yuv420p"
    # Its complaints go to a file, as it would stall on a full pipe.
    with TemporaryFile() as complaints:
        command = [_ffmpeg(), *options.split(), str(path.absolute())]
        ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=complaints)
        assert ffmpeg.stdin is not None
        try:
            with suppress(BrokenPipeError), ffmpeg.stdin as pipe:
                for frame in chain([first], even):
                    pipe.write(frame.tobytes())
                pipe.writelines([frame.tobytes()] * math.ceil(HOLD * fps))
            ffmpeg.wait()
        finally:
            ffmpeg.kill()  # or after an error it would go on, and the file would come back
            ffmpeg.wait()
        if ffmpeg.returncode:
            complaints.seek(0)
            cause = complaints.readline().decode(errors="replace").rpartition("] ")[2].strip()
            raise OSError(errno.EIO, f"ffmpeg failed ({cause or f'status {ffmpeg.returncode}'})")


def _write_gif(path: Path, frames: Iterator[Array], fps: float) -> None:
    """Each frame stores only the pixels that change, with a palette of their own, so nothing flickers."""
    previous = None
    with path.open("wb") as file:
        for frame, hundredths in _timed(frames, fps):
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


def _timed(frames: Iterable[Array], fps: float) -> Iterator[tuple[Array, int]]:
    """Frames with their durations. Rounding never adds up, and a frame too brief to show is dropped."""
    clock = 0
    for count, (frame, following) in enumerate(pairwise(chain(frames, [None])), 1):
        end = round(100 * (count / fps + (HOLD if following is None else 0)))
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


_WRITERS = {".gif": _write_gif, ".mp4": _write_mp4, ".png": _write_png}
