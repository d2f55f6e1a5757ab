import numpy as np
import pytest

from buildworld import SettingError
from buildworld.stacking import (
    GOAL_CLASSES,
    GOALS,
    INSTRUCTION_LENGTH,
    SUBGOALS,
    WORDS,
    clear_description,
    curriculum,
    descriptions,
    fitting_goals,
    goal_in_words,
    goal_index,
    subgoals_of,
)

EVERY_GOAL = range(len(GOALS))


def tokens(words):
    said = [WORDS.index(word) for word in words.split()]
    return said + [0] * (INSTRUCTION_LENGTH - len(said))


def test_subgoals_are_three_close_six_above_and_three_tops():
    assert len(np.unique(SUBGOALS, axis=0)) == 12
    assert SUBGOALS[:, 3:].sum(axis=1).tolist() == [0] * 3 + [1] * 6 + [2] * 3


def test_a_curriculum_grows_through_real_goals_to_the_goal():
    for goal in EVERY_GOAL:
        stages = curriculum(goal)
        assert [goal_index(stage) for stage in stages][-1] == goal
        assert len(stages) == max(1, len(subgoals_of(goal)))
        assert (np.diff(stages.sum(axis=1)) > 0).all()


def test_towers_and_pyramids_are_built_from_the_bottom():
    assert [goal_in_words(stage) for stage in curriculum(31)] == [
        "plain red on striped blue",
        "plain blue on plain red on striped blue",
    ]
    assert [GOAL_CLASSES[goal_index(stage)] for stage in curriculum(27)] == ["close_1", "pyramid"]


@pytest.mark.parametrize(
    ("words", "goals"),
    [
        ("apart", [0]),
        ("red on striped", [12]),
        ("red on blue", [9, 12]),
        ("red on plain", [9]),
        ("blue on blue", [10, 11]),
        ("plain on blue", [9, 10, 12]),
        ("blue close plain", [1, 2, 3]),
        ("plain close blue", [1, 2, 3]),
        ("blue close blue", [2]),
        ("red on striped blue close striped", [18]),
        ("striped close blue red on striped", [18]),
        ("red on striped blue on red", [31]),
        ("plain on red red on striped", []),
        ("blue close red blue across", [27, 28]),
        ("red on red", []),
        ("red across", []),
        ("apart apart", []),
        ("", []),
    ],
)
def test_words_fit_the_goals_that_some_reading_describes(words, goals):
    assert np.flatnonzero(fitting_goals(tokens(words))).tolist() == goals


def test_a_goal_fits_its_descriptions_and_no_others():
    every = np.unique(np.concatenate([descriptions(goal) for goal in EVERY_GOAL]), axis=0)
    fits = fitting_goals(every)
    for goal in EVERY_GOAL:
        assert sorted(every[fits[:, goal]].tolist()) == sorted(descriptions(GOALS[goal]).tolist())


def test_every_goal_has_a_description_that_fits_it_alone():
    assert (fitting_goals([clear_description(goal) for goal in EVERY_GOAL]) == np.eye(len(GOALS))).all()


def test_a_clear_description_avoids_ambiguous_words():
    assert clear_description(31).tolist() == tokens("red on striped blue on red")


def test_any_tokens_are_legal_over_any_leading_axes():
    drawn = np.random.default_rng(0).integers(len(WORDS), size=(4, 50, INSTRUCTION_LENGTH), dtype=np.uint8)
    drawn[0, 0], drawn[0, 1] = len(WORDS) - 1, tokens("apart")
    fits = fitting_goals(drawn)
    assert fits.shape == (4, 50, len(GOALS))
    assert np.argwhere(fits).tolist() == [[0, 1, 0]]


def test_a_caller_cannot_spoil_the_language():
    fitting_goals(tokens("apart"))[:] = False
    clear_description(0)[:] = curriculum(0)[:] = 1
    with pytest.raises(ValueError, match="read-only"):
        descriptions(0)[:] = 0
    assert fitting_goals(clear_description(0))[0]
    assert not curriculum(0).any()


@pytest.mark.parametrize("bad", [[1, 2], [9] * 9, [-1] * 9, [0.5] * 9, "red on blue", None, [[1] * 9, [1]]])
def test_what_is_not_tokens_is_refused(bad):
    with pytest.raises(SettingError, match="9 whole numbers from 0 to 8"):
        fitting_goals(bad)
