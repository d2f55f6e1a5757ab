"""An id with no architect, through the interfaces that it has."""

import gymnasium
import numpy as np
import pettingzoo
import pytest

import buildworld
from buildworld import SettingError

ID = "FetchStackGoal-v0"


def test_it_is_a_gymnasium_id_and_not_a_pettingzoo_one():
    env = gymnasium.make(f"buildworld/{ID}", reward="sparse")
    assert isinstance(buildworld.make(ID), gymnasium.Env)
    assert env.reset(seed=0)[0].keys() == {"observation", "achieved_goal", "desired_goal"}
    assert f"buildworld/{ID}" not in pettingzoo.parallel_registry
    assert not hasattr(buildworld.make_single("BuildWorld-v0", "architect", "oracle"), "compute_reward")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: buildworld.make_aec(ID), "no turns"),
        (lambda: buildworld.make(ID, messages=6), "unknown setting 'messages'"),
        (lambda: buildworld.make_single(ID, "builder", "oracle"), "no partner"),
        (lambda: buildworld.compare(ID, architect="oracle"), "no architect"),
        (lambda: buildworld.make_batch("BuildWorld-v0", 2).reset(rows=[True, False]), "end together"),
    ],
)
def test_what_needs_another_kind_of_id_is_refused(call, words):
    with pytest.raises(SettingError, match=words):
        call()


def test_a_finished_row_waits_and_earns_nothing_until_it_is_reset():
    batch, singles = (
        buildworld.make_batch(ID, 3, horizon=4),
        [buildworld.make(ID, horizon=4) for _ in range(3)],
    )
    batch.reset(seed=5)
    for row, env in enumerate(singles):
        env.reset(seed=5 + row)
    done, rng, earned = np.zeros(3, bool), np.random.default_rng(0), 0
    for move in range(30):
        chosen = rng.random(3) < 0.25 * (move % 10 < 4)
        batch.reset(rows=chosen)
        actions, expected = rng.uniform(-1, 1, (3, 4)), np.zeros(3)
        for row, env in enumerate(singles):
            if chosen[row]:
                env.reset()
            if chosen[row] or not done[row]:
                _, expected[row], _, done[row], _ = env.step(actions[row])
        assert batch.step(actions)["builder"].tolist() == expected.tolist()
        assert batch.done.tolist() == done.tolist()
        assert np.array_equal(batch.state(), [env.state() for env in singles])
        earned += expected.sum()
    assert earned > 0
    with pytest.raises(SettingError, match="3 booleans"):
        batch.reset(rows=[0, 2])


def test_compare_render_and_replay_take_a_builder_alone(command, tmp_path):
    def still(observation):
        return np.zeros(4)

    rows = buildworld.compare(ID, builder=still, episodes=30, record=tmp_path / "still.jsonl").rows
    assert [(row["name"], row["success"]) for row in rows if row["name"] in ("still", "oracle")] == [
        ("still", 0),
        ("oracle", 1),
    ]
    assert "muted" not in [row["name"] for row in rows]
    assert len(buildworld.read_trajectory(tmp_path / "still.jsonl")) == 30
    assert "1 of 1" in command("render", ID, "--record", tmp_path / "oracle.jsonl")[2]
    assert command("replay", tmp_path / "oracle.jsonl", "--out", tmp_path / "end.png")[0] == 0


def test_the_vector_interfaces_play_as_gymnasiums_own_vector_of_single_environments():
    theirs = gymnasium.vector.SyncVectorEnv([lambda: buildworld.make(ID, horizon=3)] * 2)
    ours, sb3 = buildworld.make_vector(ID, 2, horizon=3), buildworld.make_sb3(ID, 2, horizon=3)
    sb3.seed(4)
    for first in (ours.reset(seed=4)[0], sb3.reset()):
        np.testing.assert_equal(first, theirs.reset(seed=4)[0])
    for move, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (6, 2, 4)).astype(np.float32)):
        expected = theirs.step(actions)
        np.testing.assert_equal(ours.step(actions)[:4], expected[:4])
        if move < 3:
            *_, infos = sb3.step(actions)
        if move == 2:
            last = infos[1]["terminal_observation"]
            np.testing.assert_equal(last, {key: rows[1] for key, rows in expected[0].items()})
            [reward] = sb3.env_method(
                "compute_reward", last["achieved_goal"], last["desired_goal"], None, indices=[0]
            )
            assert reward == expected[1][1]
