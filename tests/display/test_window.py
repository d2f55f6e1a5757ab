import os
import subprocess
import sys
import time

import numpy as np
import pygame
import pytest

from buildworld import SettingError
from buildworld.display.window import Window

RED, BLUE = (200, 0, 0), (0, 0, 200)
UNPACED = 0


def picture(colour):
    return np.full((30, 40, 3), colour, np.uint8)


def shown(window, at=(20, 15)):
    return tuple(window.native.get_surface().get_at(at))[:3]


def press_close(native):
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=native))


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pair = Window("first"), Window("second")
    for window in pair:
        window.show(picture(RED), UNPACED)
    yield pair
    for window in pair:
        window.close()
    pygame.quit()


def test_each_window_shows_its_own_picture(windows):
    first, second = windows
    second.show(picture(BLUE), UNPACED)
    assert (shown(first), shown(second)) == (RED, BLUE)
    assert (first.native.title, first.native.size) == ("first", (40, 30))


def test_closing_one_window_leaves_the_other_working(windows):
    first, second = windows
    first.close()
    first.close()
    second.show(picture(BLUE), UNPACED)
    assert shown(second) == BLUE


def test_frames_are_paced(windows):
    start = time.monotonic()
    for _ in range(5):
        windows[0].show(picture(RED), 40)
    assert time.monotonic() - start >= 4 / 40


def test_program_goes_on_without_waiting_once_a_person_closes_the_window(windows):
    first, second = windows
    press_close(first.native)
    start = time.monotonic()
    for _ in range(2):
        first.show(picture(BLUE), fps=0.2)
    assert time.monotonic() - start < 2
    assert first.is_closed
    assert first.native is None
    assert not second.is_closed


def test_window_closes_while_only_another_is_drawn(windows):
    first, second = windows
    press_close(second.native)
    first.show(picture(BLUE), UNPACED)
    assert second.is_closed
    assert shown(first) == BLUE


def test_quitting_closes_open_windows_but_not_later_ones(windows):
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    later = Window("later")
    for colour in (RED, BLUE):
        later.show(picture(colour), UNPACED)
    assert all(window.is_closed for window in windows)
    assert shown(later) == BLUE
    later.close()


def test_keys_and_events_of_foreign_windows_stay_in_the_queue(windows):
    foreign = pygame.Window("foreign")
    press_close(foreign)
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_a, window=windows[0].native))
    windows[0].show(picture(BLUE), UNPACED)
    assert [event.key for event in pygame.event.get(pygame.KEYDOWN)] == [pygame.K_a]
    assert [event.window for event in pygame.event.get(pygame.WINDOWCLOSE)] == [foreign]
    foreign.destroy()


def test_resized_window_fits_the_picture_without_stretching_it(windows):
    first, second = windows
    first.native.size = (200, 60)
    second.show(picture(BLUE), UNPACED)
    assert shown(first, (100, 55)) == RED
    assert shown(first, (10, 30)) == (255, 255, 255)


def test_windows_outlive_another_library_quitting_pygame(windows):
    pygame.quit()
    for window in windows:
        window.show(picture(BLUE), UNPACED)
    assert [shown(window) for window in windows] == [BLUE, BLUE]


def test_audio_is_never_started(windows):
    assert pygame.mixer.get_init() is None


def test_unusable_video_driver_is_an_error_that_names_the_way_out(monkeypatch):
    pygame.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "no-such-driver")
    with pytest.raises(SettingError, match="rgb_array"):
        Window("nowhere").show(picture(RED), UNPACED)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_program_says_so_once_and_goes_on(tmp_path):
    program = """
import numpy as np
from buildworld.display.window import Window
window = Window("nowhere")
for _ in range(3):
    window.show(np.zeros((4, 4, 3), np.uint8), fps=0.01)
"""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    variables["XDG_RUNTIME_DIR"] = str(tmp_path)
    result = subprocess.run(
        [sys.executable, "-c", program], env=variables, capture_output=True, text=True, timeout=60, check=True
    )
    assert result.stderr.count("no display") == 1
    assert result.stdout == ""
