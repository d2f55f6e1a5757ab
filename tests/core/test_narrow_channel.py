"""`message_every=k`: only every k-th move's message arrives."""

import copy

import numpy as np
import pytest

import buildworld

ID, NONE = "BuildWorld-v0", 18


def exchange(env, moves, rows=None):
    """The countdown and the message that each role observes as it acts, while move t's message is t."""
    each = (lambda value: value) if rows is None else (lambda value: np.full(rows, value))
    countdowns, heard = [], []
    for move in range(moves):
        for roles in env.problem.steps_of_move:
            if "architect" in roles:
                countdowns.append(env._game.observe("architect")["countdown"])
            if "builder" in roles:
                heard.append(env._game.observe("builder")["message"])
            env.step({"architect": each(move), "builder": each(0)})
    return np.array(countdowns), np.array(heard)


@pytest.mark.parametrize("rows", [None, 2])
@pytest.mark.parametrize(
    ("timing", "expected"),
    [("turns", [0, NONE, NONE, 3, NONE, NONE, 6]), ("simultaneous", [NONE, 0, NONE, NONE, 3, NONE, NONE])],
)
def test_only_every_kth_message_arrives_and_the_architect_knows_which(timing, expected, rows):
    settings = {"message_every": 3, "timing": timing}
    env = buildworld.make(ID, **settings) if rows is None else buildworld.make_batch(ID, rows, **settings)
    for _ in range(2):  # the count starts again with each episode
        env.reset(seed=0)
        countdowns, heard = exchange(env, 7, rows)
        assert (countdowns.T == [0, 2, 1, 0, 2, 1, 0]).all()
        assert (heard.transpose() == expected).all()


def test_noise_garbles_the_messages_that_arrive_and_makes_up_no_others():
    batch = buildworld.make_batch(ID, 200, message_every=2, noise=1)
    batch.reset(seed=0)
    _, heard = exchange(batch, 4, 200)
    assert (heard[1::2] == NONE).all()
    assert set(heard[::2].ravel()) == set(range(NONE))


def test_only_a_narrow_channel_adds_to_what_the_architect_observes():
    plain, narrow = (buildworld.make(ID, message_every=k) for k in (1, 4))
    assert set(narrow.observation_space("architect")) - set(plain.observation_space("architect")) == {
        "countdown"
    }
    assert narrow.observation_space("builder") == plain.observation_space("builder")
    narrow.reset(seed=0)
    exchange(narrow, 1)
    assert narrow.state_space.shape[0] == plain.state_space.shape[0] + 4
    assert narrow.state()[-7:-3].tolist() == [0, 0, 0, 1]


def test_a_copy_goes_on_counting():
    env = buildworld.make(ID, message_every=3)
    env.reset(seed=0)
    exchange(env, 2)
    assert exchange(copy.deepcopy(env), 2)[1].tolist() == [NONE, 1]


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
def test_a_script_goes_through_the_channel_too(timing):
    problem = buildworld.make(ID, message_every=3, horizon=5, timing=timing).problem
    builder, script = buildworld.load_agent("random", problem, "builder"), np.tile(np.arange(5), (2, 1))
    (episodes,) = buildworld.rollouts(problem, None, builder, np.arange(2), script=script)
    assert (episodes.messages == script).all()
    assert (episodes.heard == [0, NONE, NONE, 3, NONE]).all()


def test_describe_says_which_messages_arrive():
    env = buildworld.make(ID, message_every=3)
    seen, _ = env.reset(seed=0)
    assert "This message arrives" in buildworld.describe(env, "architect", seen["architect"])
    env.step({"architect": 0})
    seen = env.step({"builder": 0})[0]
    assert "lost: the next to arrive is in 2 moves" in buildworld.describe(
        env, "architect", seen["architect"]
    )
    seen = env.step({"architect": 0})[0]
    assert "only every 3 moves" in buildworld.describe(env, "builder", seen["builder"])


@pytest.mark.parametrize("every", [0, -1, 1.5, "2", True, 10**6])
def test_a_bad_value_is_refused(every):
    with pytest.raises(buildworld.SettingError, match="message_every"):
        buildworld.make(ID, message_every=every)


@pytest.mark.parametrize("id", ["Maze-v0", "FetchTell-v0"])
def test_it_is_no_setting_where_no_symbols_are_sent(id):
    with pytest.raises(buildworld.SettingError, match="message_every"):
        buildworld.make(id, message_every=2)
