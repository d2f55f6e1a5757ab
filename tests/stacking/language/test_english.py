import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from buildworld import SettingError
from buildworld.stacking import (
    GOALS,
    INSTRUCTION_LENGTH,
    WORDS,
    descriptions,
    fitting_goals,
    goal_in_words,
    instruction_from_english,
    instruction_to_english,
)
from buildworld.stacking.language.english import EXAMPLE

NAMES = ["red", "blue", "plain", "striped", "plain blue", "striped blue", "cube 1"]


def goals_of(text):
    return np.flatnonzero(fitting_goals(instruction_from_english(text))).tolist()


def test_every_description_comes_back_from_its_english():
    for tokens in np.unique(np.concatenate([descriptions(goal) for goal in range(len(GOALS))]), axis=0):
        assert instruction_from_english(instruction_to_english(tokens)).tolist() == tokens.tolist()


def test_a_goal_in_words_is_an_instruction_for_that_goal_alone():
    for goal in range(len(GOALS)):
        assert goals_of(goal_in_words(goal)) == [goal]


@pytest.mark.parametrize(
    ("tokens", "english"),
    [
        (
            [3, 6, 1, 4, 6, 3, 0, 0, 0],
            "Put the red cube on the striped cube, then the blue cube on the red cube.",
        ),
        ([8] + [0] * 8, "Put all the cubes apart."),
        ([0] * 9, "No words."),
        ([3, 6, 3, 0, 0, 0, 0, 0, 0], 'The words "red on red" fit no goal.'),
        ([0, 3, 6, 0, 1, 0, 0, 0, 0], 'The words "_ red on _ striped" fit no goal.'),
    ],
)
def test_tokens_read_as_a_sentence(tokens, english):
    assert instruction_to_english(tokens) == english


@pytest.mark.parametrize(
    "text",
    [
        "red on striped, blue on red",
        "PUT THE RED BLOCK ON TOP OF THE STRIPED BLOCK AND THEN PUT THE BLUE ONE ON THE RED ONE!",
        "\ufeff1. Place red onto striped\r\n2) Stack blue above red\r\n\r\n",
        "- red on striped\n- blue on red",
        '  "First, red goes on striped;\tfinally\xa0blue on-top-of red."  ',
        "put red on the striped cube put the blue cube on red",
        "striped under red & red under blue",
        "blue on red on striped",
        "blue on red and red on striped",
    ],
)
def test_english_is_read_as_people_type_it(text):
    assert instruction_from_english(text).tolist() == [3, 6, 1, 4, 6, 3, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "goals"),
    [
        ("red on blue", [9, 12]),
        ("red on plain blue", [9]),
        ("red on the blue striped cube", [12]),
        ("plain blue on blue", [10]),
        ("cube 2 next to block 1", [1]),
        ("a blue cube on the other blue cube", [10, 11]),
        ("red and striped side by side", [3]),
        ("red, striped and blue next to each other", [7]),
        ("red next to both striped and blue", [5]),
        ("red next to the other two", [5]),
        ("red on top of the other two", [26]),
        ("red on striped and plain blue", [26]),
        ("red on striped and red on plain blue", [26]),
        ("blue across the others", [27, 28]),
        ("blue next to red, then plain blue across them", [28]),
        ("red on striped, red on striped, red near striped", [12]),
        ("plain blue on blue, then blue close to plain", [16]),
        ("keep the cubes away from each other", [0]),
        ("red on striped, then plain on plain", [31]),
        ("red on striped blue, then plain on plain", [31]),
        ("red on striped, then plain on plain, red on striped", [31]),
        ("red on plain / blue on red", [32]),
        ("red on plain -> blue on red", [32]),
    ],
)
def test_tokens_fit_just_the_goals_that_the_english_can_mean(text, goals):
    assert goals_of(text) == goals


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("put the green ball on red", "unknown words in the instruction: 'green', 'ball'"),
        ("Don't put red on blue", """unknown words in the instruction: "don't\""""),
        ("red not on blue", "'not'"),
        ("striped red on blue", "'striped red' names no cube"),
        ("cube 3 on red", "'cube 3' names no cube"),
        ("red on striped, then blue on", "'blue on' does not say where a cube goes"),
        ("red and blue apart", "'red and blue apart' does not say"),
        (" ... ", "says nothing"),
        ("red on red", "'red on red' cannot be built: it names one cube twice"),
        ("red on striped and striped on red", "'striped on red' contradicts 'red on striped'"),
        ("red on striped, plain blue on striped", "'plain blue on striped' contradicts 'red on striped'"),
        ("all apart, red on blue", "'all apart' contradicts 'red on blue'"),
        ("plain on red, then red on striped", "'red on striped' cannot be built after 'plain on red'"),
        ("red on striped, plain blue near red", "'plain blue near red' make none of the 35 goals"),
        ("red on striped, then blue next to red", "'blue next to red' make none of the 35 goals"),
        ("plain blue on striped, blue on blue", "only if one repeats another"),
        ("blue on plain and plain on striped", "may mean"),
        ("red close to the base", "'red close to the base' needs a stack before it"),
        ("red on blue, " * 100, "at most 1,000 characters"),
        (None, "must be text"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_english_is_quoted_in_the_error(text, message):
    with pytest.raises(SettingError, match=re.escape(message)):
        instruction_from_english(text)


def test_every_clause_of_the_example_in_the_errors_counts():
    tokens = instruction_from_english(EXAMPLE)
    assert instruction_to_english(tokens).count(",") == EXAMPLE.count(",") == 1


_NAME = st.sampled_from(NAMES)
_WORDS = st.sampled_from([*NAMES, *WORDS, "both", "and", "then", "all", "together", "base", "cube", ","])
_RELATIONS = st.sampled_from(["on", "under", "near"])
_CLAUSES = st.tuples(_NAME, _RELATIONS, _NAME, st.sampled_from(["and", "then"])).map(" ".join)


@settings(max_examples=400)
@given(st.text() | st.lists(_WORDS, max_size=8).map(" ".join) | st.lists(_CLAUSES, max_size=4).map(" ".join))
def test_any_text_fits_a_goal_or_raises_our_error(text):
    try:
        tokens = instruction_from_english(text)
    except SettingError:
        return
    assert fitting_goals(tokens).any()


def test_any_tokens_can_be_said():
    for tokens in np.random.default_rng(0).integers(len(WORDS), size=(200, INSTRUCTION_LENGTH)):
        said = re.findall(r"\w+", instruction_to_english(tokens))
        assert [word for word in said if word in WORDS] == [WORDS[token] for token in tokens if token]


def test_a_batch_is_not_one_sentence():
    with pytest.raises(SettingError, match="one instruction at a time"):
        instruction_to_english(descriptions(3))
