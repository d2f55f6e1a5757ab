from dataclasses import replace

import numpy as np
import pytest

from buildworld import Moment
from buildworld.display import palette
from buildworld.display.panel import Caption, finish_frame, new_frame

USUAL = Moment(
    state=np.zeros(1),
    message=3,
    builder_action=None,
    turn="builder",
    move=5,
    horizon=40,
    holds=False,
    success=False,
)


def picture(goal="build", **moment):
    return finish_frame(new_frame(2)[0], replace(USUAL, **moment), Caption(goal), None)


def count(frame, colour):
    return int((frame == colour).all(-1).sum())


@pytest.mark.parametrize(
    ("lasts", "over", "is_claimed"), [(True, False, True), (False, False, False), (False, True, True)]
)
def test_success_is_claimed_only_once_it_is_final(lasts, over, is_claimed):
    frame = picture(holds=True, success=True, success_lasts=lasts, over=over)
    assert (count(frame, palette.SUCCESS) > 10_000) == is_claimed
    assert count(frame, palette.SUCCESS) > 0


def test_nobody_has_the_turn_once_the_episode_is_over():
    assert (picture(turn="builder") != picture(turn=None)).any()
    np.testing.assert_array_equal(picture(over=True, turn="builder"), picture(over=True, turn=None))


def test_solo_panel_has_the_goal_but_no_architect_and_no_message():
    frame = picture(solo=True)
    assert count(frame, palette.ARCHITECT) == 0 < count(picture(), palette.ARCHITECT)
    np.testing.assert_array_equal(frame, picture(solo=True, message=None))
    assert (frame != picture("rest", solo=True)).any()
