import numpy as np
import pytest

import buildworld
from buildworld import SettingError

START = {"gripper": [0, 0], "blocks": [[0, 0], [1, 0], [4, 5]], "held": None}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"task": "place", "size": [5, 6], "blocks": 3, "horizon": 40, "messages": 18}),
        ({"task": "vline"}, {"horizon": 40}),
        ({"task": "shape"}, {"size": [6, 6], "blocks": 6, "horizon": 100}),
        ({"size": np.array([50, 60]), "blocks": np.int64(4)}, {"size": [50, 60], "horizon": 219}),
    ],
)
def test_defaults_follow_the_task_and_the_size(settings, expected):
    assert buildworld.make("BuildWorld-v0", **settings).settings.items() >= expected.items()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tsak": "place"}, "Did you mean 'task'"),
        ({"task": "Place"}, "Did you mean 'place'"),
        ({"task": []}, "task is an empty list"),
        ({"task": 3}, "task must be"),
        ({"size": 5}, "size must be"),
        ({"size": (1, 6)}, "size.*2 to 256"),
        ({"size": (5, 257)}, "size.*2 to 256"),
        ({"blocks": 0}, "blocks must be"),
        ({"blocks": True}, "blocks must be"),
        ({"blocks": 31, "task": "grasp"}, "blocks=31 do not fit"),
        ({"blocks": 30}, "always solved"),
        ({"blocks": 1, "task": ["place", "hline"]}, "hline is always solved"),
        ({"blocks": 6, "task": "hline"}, "cannot form a hline"),
        ({"shape": "u"}, "without task='shape'"),
        ({"task": "shape", "shape": "z"}, "unknown shape"),
        ({"task": "shape", "size": (5, 5)}, "'diag' does not fit"),
        ({"task": "shape", "blocks": 5}, "cannot cover"),
        ({"task": "shape", "shape": 4, "blocks": 3}, "cannot cover a shape of 4"),
        ({"task": "shape", "shape": 0}, "shape"),
        ({"task": "shape", "shape": True}, "shape"),
        ({"task": "shape", "shape": [[0, 0], [0, 0]]}, "twice"),
        ({"task": "shape", "shape": [[0, 6]]}, "y of a shape cell"),
        ({"view": "pixels"}, "unknown view"),
        ({"timing": "async"}, "unknown timing"),
        ({"messages": 4097}, "messages.*4,096"),
        ({"share_reward": "no"}, "share_reward must be True or False"),
        ({"render_mode": "png"}, "unknown render_mode"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings, words):
    with pytest.raises(SettingError, match=words):
        buildworld.make("BuildWorld-v0", **settings)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"start": START | {"gripper": [5, 0]}}, "x of start's gripper"),
        ({"start": START | {"gripper": [0.5, 0]}}, "x of start's gripper"),
        ({"start": START | {"blocks": [[0, 0]]}}, "must be 3 cells"),
        ({"start": START | {"blocks": [[1, 1], [1, 1], [2, 2]]}}, "twice"),
        ({"start": START | {"held": 1}}, "not at the gripper"),
        ({"start": START | {"held": 3}}, "held"),
        ({"start": START | {"hold": 0}}, "Did you mean 'held'"),
        ({"start": [0, 0]}, "start must be a dictionary"),
        ({"target": [[0, 0], [1, 1]]}, "place takes 1"),
        ({"target": [1, 1]}, "target cell must be"),
        ({"target": [[-1, 1]]}, "x of a target cell"),
        ({"target": []}, "target is empty"),
    ],
    ids=str,
)
def test_a_bad_pin_is_named_and_changes_nothing(options, words):
    env = buildworld.make("BuildWorld-v0")
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(SettingError, match=words):
        env.reset(seed=1, options=options)
    assert np.array_equal(env.state(), before)


def test_a_pinned_start_gets_an_unmet_goal_and_a_pinned_goal_may_be_met():
    batch = buildworld.make_batch("BuildWorld-v0", 300)
    batch.reset(seed=0, options={"start": START})
    assert not batch.holds.any()
    batch.reset(seed=0, options={"start": START, "target": [[1, 0]]})
    assert batch.holds.all()
    assert not batch.success.any()


def test_a_batch_that_would_not_fit_in_memory_is_refused():
    with pytest.raises(SettingError, match="num_envs=100000 would hold 98 GiB"):
        buildworld.make_batch("BuildWorld-v0", 100_000, size=(256, 256), view="tiles")
