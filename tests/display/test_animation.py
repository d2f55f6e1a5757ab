import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

from buildworld import MissingExtraError, SettingError
from buildworld.display.animation import HOLD, save_animation

SUFFIXES = [".gif", ".png", ".mp4"]


def frames(count=4, shape=(21, 33)):
    for index in range(count):
        frame = np.full((*shape, 3), (243, 245, 248), np.uint8)
        frame[4:12, index % 20 : index % 20 + 8] = (0, 88, 155)
        yield frame


def read_gif(path):
    with Image.open(path) as gif:
        read = [
            (np.array(each.convert("RGB")), each.info["duration"]) for each in ImageSequence.Iterator(gif)
        ]
    return zip(*read, strict=True)


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    if request.param == ".mp4":
        pytest.importorskip("imageio_ffmpeg")
    return tmp_path / f"episode{request.param}"


def test_gif_loops_and_keeps_flat_colours_exactly(tmp_path):
    given = [*frames(), *frames(1), *frames(1)]
    save_animation(tmp_path / "a.gif", given, 10)
    pictures, _ = read_gif(tmp_path / "a.gif")
    np.testing.assert_array_equal(pictures, given)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0


@pytest.mark.parametrize("fps", [0.5, 8, 30, 120])
def test_gif_keeps_time_and_holds_the_last_frame(tmp_path, fps):
    save_animation(tmp_path / "a.gif", frames(24), fps)
    _, durations = read_gif(tmp_path / "a.gif")
    assert sum(durations) == pytest.approx(1000 * (24 / fps + HOLD), abs=10)
    assert durations[-1] >= 1000 * HOLD
    assert min(durations) >= 20


def test_gif_of_many_colours_is_close_and_does_not_flicker(tmp_path):
    y, x = np.indices((64, 64))
    first = np.stack([4 * x, 4 * y, x + y], -1).astype(np.uint8)
    second = first.copy()
    second[:8], second[-8:] = first[-8:], first[:8]
    save_animation(tmp_path / "a.gif", [first, second], 10)
    pictures, _ = read_gif(tmp_path / "a.gif")
    np.testing.assert_array_equal(pictures[0][8:-8], pictures[1][8:-8])
    assert np.abs(np.array(pictures, int) - [first, second]).mean() < 6


def test_frames_may_share_one_buffer(tmp_path):
    buffer = next(frames())
    reused = (np.add(frame, 0, out=buffer) for frame in frames())
    save_animation(tmp_path / "a.gif", reused, 10)
    pictures, _ = read_gif(tmp_path / "a.gif")
    np.testing.assert_array_equal(pictures, list(frames()))


def test_png_is_the_last_frame(tmp_path):
    save_animation(str(tmp_path / "a.PNG"), frames(), 10)
    with Image.open(tmp_path / "a.PNG") as still:
        np.testing.assert_array_equal(still, list(frames())[-1])


def test_mp4_has_every_frame_at_the_given_rate_with_sides_made_even(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    save_animation(tmp_path / "a.mp4", frames(), 10)
    decode = [ffmpeg.get_ffmpeg_exe(), "-i", tmp_path / "a.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    result = subprocess.run(decode, capture_output=True, check=True)
    video = np.frombuffer(result.stdout, np.uint8).reshape(-1, 22, 34, 3)
    assert b" 10 fps" in result.stderr
    assert len(video) == 4 + 10 * HOLD
    assert np.abs(video[:4, :21, :33].astype(int) - list(frames())).mean() < 5


@pytest.mark.parametrize("count", [3, 300])
def test_a_full_disk_is_an_error_and_the_older_file_stays(path, count):
    resource = pytest.importorskip("resource")
    noise = np.random.default_rng(0).integers(256, size=(count, 48, 48, 3), dtype=np.uint8)
    save_animation(path, frames(), 10)
    older, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(OSError, match=path.name):
            save_animation(path, noise, 10)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (older, [path])


def test_mp4_without_ffmpeg_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(MissingExtraError, match=r"\[video\]"):
        save_animation(tmp_path / "a.mp4", frames(), 10)


@pytest.mark.parametrize(
    ("name", "fps", "cause"),
    [("a.avi", 8, r"\.gif"), ("a", 8, r"\.gif"), ("a.gif", 0, "fps"), ("a.gif", float("nan"), "fps")],
)
def test_bad_suffix_or_rate_is_refused_before_any_frame_is_read(tmp_path, name, fps, cause):
    source = frames()
    with pytest.raises(SettingError, match=cause):
        save_animation(tmp_path / "new" / name, source, fps)
    assert len(list(source)) == 4
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "cause"),
    [([], "no frames"), ([None], "uint8"), ([*frames(1), *frames(1, (8, 8))], "frame 1 has the shape")],
)
def test_bad_frames_are_refused_and_leave_no_file(path, given, cause):
    with pytest.raises(SettingError, match=cause):
        save_animation(path, given, 8)
    assert not any(path.parent.iterdir())


def test_missing_folders_are_made(path):
    nested = path.parent / "new" / "folder" / path.name
    save_animation(nested, frames(), 8)
    assert nested.stat().st_size > 0


def test_failure_midway_leaves_the_earlier_file(path):
    def failing():
        yield from frames()
        raise RuntimeError("the agent failed")

    path.write_bytes(b"earlier")
    with pytest.raises(RuntimeError, match="the agent failed"):
        save_animation(path, failing(), 8)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"earlier"


def test_heavy_libraries_load_only_when_needed():
    program = """
import sys, buildworld
assert not {"pygame", "imageio", "PIL"} & set(sys.modules)
import buildworld.display.animation
assert "pygame" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
