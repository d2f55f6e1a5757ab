"""Conventions as partners in `compare`, `render`, and the training adapters."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import buildworld
from buildworld.cli.main import main

ID, HORIZON = "BuildWorld-v0", 18


def rows_of(**arguments):
    arguments = {"episodes": 20, "baselines": False, "controls": False} | arguments
    return {row["name"]: row for row in buildworld.compare(ID, **arguments).rows}


def test_halves_of_one_seed_match_and_those_of_two_are_strangers():
    pair = {"architect": "commands", "builder": "commands", "architect_args": {"seed": 3}}
    for trials in (None, 5):
        assert rows_of(**pair, builder_args={"seed": 3}, trials=trials)["commands"]["success"] == 1
        assert rows_of(**pair, builder_args={"seed": 4}, trials=trials)["commands"]["success"] < 0.2


def test_a_convention_is_in_a_table_only_by_name_and_then_meets_its_other_half():
    rows = rows_of(architect="feedback", architect_args={"seed": 3}, episodes=3)
    assert rows["feedback"]["success"] == 1
    assert rows["feedback"]["note"] == "the builder uses the rules"
    assert "feedback + oracle" in rows
    assert not any("commands" in name for name in rows)


def test_blind_is_marked_as_using_the_rules():
    rows = rows_of(architect="commands", builder="commands", episodes=2, controls=True)
    assert (rows["blind"]["note"], rows["commands"]["note"]) == ("the builder uses the rules", None)


def test_each_trial_of_a_comparison_has_a_code_of_its_own():
    codes = []

    class Listener:
        def __init__(self):
            self.heard = set()
            codes.append(self.heard)

        def act(self, observation):
            self.heard.add(observation["message"])
            return 0

    rows_of(architect="commands", builder=Listener, trials=4, episodes=30)
    assert len({frozenset(code) for code in codes}) == 4
    assert all(len(code) <= 6 for code in codes)


def test_without_trials_all_episodes_are_one_trial_so_the_code_drifts():
    row = rows_of(architect="drift", builder="commands")["drift + commands"]
    assert 1 / 20 <= row["success"] <= 5 / 20


def test_render_plays_a_matched_pair(tmp_path, capsys):
    main(["render", ID, "--architect", "mixed", "--builder", "mixed", "--record", str(tmp_path / "a.jsonl")])
    assert capsys.readouterr().err.startswith("1 of 1 episodes succeeded")


def answers(env, episodes, seed=None):
    """The builder's actions [episodes, symbols, ...], and each episode's place in its trial."""
    codes, places = [], []
    for episode in range(episodes):
        places.append(env.reset(seed=None if episode else seed)[1]["episode_in_trial"])
        shape = env.action_space.shape
        steps = [env.step(np.full(shape, symbol)) for symbol in range(HORIZON)]
        codes.append([step[0]["builder_action"] for step in steps])
    return np.array(codes), np.array(places)


def single(**arguments):
    return buildworld.make_single(ID, "architect", "synonyms", horizon=HORIZON, **arguments)


def test_each_trial_brings_a_new_stranger_and_the_info_says_when():
    codes, places = answers(single(trial_episodes=3), 7, seed=0)
    assert places.tolist() == [0, 1, 2, 0, 1, 2, 0]
    assert (codes[1:] != codes[:-1]).any(axis=1).tolist() == (places[1:] == 0).tolist()


def test_a_seed_starts_a_trial_and_a_row_meets_the_strangers_of_its_single_environment():
    vector = buildworld.make_vector(ID, 3, "architect", "synonyms", horizon=HORIZON)
    answers(vector, 2, seed=50)
    codes, places = answers(vector, 6, seed=7)
    assert places.T.tolist() == [[0, 1, 2, 3, 0, 1]] * 3
    for row in range(3):
        np.testing.assert_equal(codes[..., row], answers(single(), 6, seed=7 + row)[0])


def test_sb3_tells_a_builder_with_no_reward_where_it_is_in_its_trial():
    env = buildworld.make_sb3(ID, 2, "builder", "feedback", share_reward=False, horizon=1, trial_episodes=2)
    env.reset()
    for episode in range(5):
        assert env.episode_in_trial == env.reset_infos[0]["episode_in_trial"] == episode % 2
        info = env.step(np.zeros(2, int))[3][1]
        assert info["episode_in_trial"] == episode % 2
        assert "is_success" not in info


@pytest.mark.parametrize("partner", ["drift", "lagging", "frozen-novice"])
def test_a_copy_or_a_pickle_goes_on_with_the_same_trial(partner):
    env = gymnasium.make(f"buildworld/{ID}", role="architect", partner=partner, trial_episodes=3).unwrapped
    answers(env, 2, seed=1)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = answers(env, 3)
    for twin in twins:
        np.testing.assert_equal(answers(twin, 3), expected)
    assert env.spec.make().unwrapped.trial_episodes == 3


def test_trials_need_a_partner_that_has_them():
    with pytest.raises(buildworld.SettingError, match="needs a partner that has begin_trial"):
        buildworld.make_single(ID, "architect", "oracle", trial_episodes=4)
    with pytest.raises(buildworld.SettingError, match="trial_episodes"):
        single(trial_episodes=0)
    assert buildworld.make_single(ID, "architect", "oracle").reset(seed=0)[1] == {"is_success": False}
