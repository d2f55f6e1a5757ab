"""An architect's scene may show the goal, so no world of one's own may pass it to the builder."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import buildworld

BOX = Box(0, 9, (1,))
SOLO = buildworld.Solo(scene_keys={"scene": slice(None)}, goal_key=None, ends_at_goal=True)
SHOWING = buildworld.Showing(moves=1, start=None, understand=None)


def start(state, rng, setup):
    state[1] = 1


def move(state, action):
    state[0] += action


def position(state, out):
    out[0] = state[0]


def mark(state, out):
    out[0] = state[1]


RULES = buildworld.Rules(
    start=start,
    move=move,
    holds=lambda state: state[0] == state[1],
    scene=position,
    architect_scene=mark,
    goal=mark,
    read=None,
    moves_to_go=None,
)
WORLD = buildworld.World(
    rules=RULES,
    state_space=Box(0, 9, (2,)),
    scene_space=BOX,
    architect_scene_space=BOX,
    goal_space=BOX,
    action_space=Discrete(2),
    horizon=5,
    draw=None,
)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architect_scene_space": None}, "give both"),
        ({"rules": replace(RULES, architect_scene=None)}, "give both"),
        ({"signal": SHOWING}, "leave out architect_scene"),
        ({"signal": buildworld.Telling(None, None, None), "solo": SOLO}, "leave out solo or signal"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(changes, cause):
    with pytest.raises(buildworld.SettingError, match=cause):
        replace(WORLD, **changes)


def test_a_lone_builder_sees_its_own_scene_after_another_row_has_ended():
    batch = buildworld.Batch(buildworld.Problem("Alone-v0", lambda: replace(WORLD, solo=SOLO), {}), 2)
    batch.reset(seed=0)
    for _ in range(2):
        batch.step(np.array([1, 0]))
    assert batch.terminated.tolist() == [True, False]
    assert batch.observe("builder")["scene"].tolist() == [[1], [0]]
