import numpy as np
import pytest

import buildworld

ID = "BuildWorld-v0"


def heard(rows, seed, sent, **settings):
    batch, messages = buildworld.make_batch(ID, rows, messages=4, **settings), []
    batch.reset(seed=seed)
    while not batch.done.all():
        batch.step(np.full(rows, sent))
        messages.append(batch.observe("builder")["message"])
        batch.step(np.zeros(rows, int))
    return np.array(messages)


def test_a_message_is_replaced_by_any_at_the_stated_rate():
    messages = heard(1000, 0, sent=2, noise=0.4)
    assert np.bincount(messages.ravel()) / messages.size == pytest.approx([0.1, 0.1, 0.7, 0.1], abs=0.01)
    wrong = messages != 2
    assert (wrong[1:] & wrong[:-1]).mean() == pytest.approx(0.3**2, abs=0.01)


def test_the_noise_depends_on_the_seed_and_not_on_the_goal_or_the_row():
    messages = heard(3, 5, sent=0, noise=0.5)
    assert (heard(1, 7, sent=0, noise=0.5, task="hline") == messages[:, 2:]).all()


def test_a_muted_builder_hears_no_noise_either():
    problem = buildworld.make(ID, noise=1).problem
    builder = buildworld.load_agent("random", problem, "builder")
    (episodes,) = buildworld.rollouts(problem, None, builder, np.arange(5))
    assert (episodes.heard == problem.messages).all()


@pytest.mark.parametrize("noise", [-0.1, 1.5, float("nan"), "0.1", True])
def test_a_bad_noise_is_refused(noise):
    with pytest.raises(buildworld.SettingError, match="noise"):
        buildworld.make(ID, noise=noise)
