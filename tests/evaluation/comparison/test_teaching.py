"""`compare` on the ids with phases: its controls, and goal inference."""

import numpy as np
import pytest

import buildworld
from buildworld.stacking import GOALS, fitting_goals

TEACHING = ["FetchShow-v0", "FetchTell-v0"]
ALONE = {"architect": "oracle", "baselines": False, "episodes": 150, "horizon": 2}


class Listener:
    def act(self, observation):
        return np.zeros(4)

    def belief(self, observation):
        return fitting_goals(observation["instruction"]) + 1e-9


class BatchListener(Listener):
    def act_batch(self, observations):
        return np.zeros((len(observations["turn"]), 4))

    belief_batch = Listener.belief


@pytest.mark.parametrize("listener", [Listener, BatchListener])
def test_inference_is_right_with_the_signal_and_at_chance_without(listener):
    result = buildworld.compare("FetchTell-v0", builder=listener, **ALONE)
    pair, muted, shuffled, blind = (row["inference"] for row in result.rows)
    assert pair["accuracy"] == 1
    assert muted["low"] < 1 / len(GOALS) < muted["high"]
    assert shuffled["accuracy"] < 0.1
    assert blind is None
    assert "goal inference" in str(result)


@pytest.mark.parametrize("belief", [np.ones(3), -np.ones(35), np.full(35, np.nan), "tower"])
def test_what_is_no_belief_is_named(belief):
    builder = Listener()
    builder.belief = lambda observation: belief
    with pytest.raises(buildworld.AgentFailedError, match="must be 35 probabilities"):
        buildworld.compare("FetchTell-v0", builder=builder, **ALONE)


@pytest.mark.parametrize("id", TEACHING)
def test_a_shuffled_builder_gets_the_whole_signal_of_another_episode(id):
    signals = []

    def builder(observation):
        signals.append({key: value for key, value in observation.items() if key not in ("scene", "turn")})
        return np.zeros(4)

    buildworld.compare(id, builder=builder, **ALONE | {"episodes": 3, "horizon": 1})
    own, muted, shuffled = signals[:3], signals[3:6], signals[6:]
    np.testing.assert_equal(shuffled, [own[1], own[0], own[1]])
    assert not any(signal.get("instruction", signal.get("demo_actions")).any() for signal in muted)


@pytest.mark.parametrize("id", TEACHING)
def test_a_recorded_comparison_resumes_to_the_same_result(id, tmp_path):
    pair = {"architect": "oracle", "builder": "oracle", "baselines": False}
    stored = {"out": tmp_path, "record": tmp_path / "games"}
    buildworld.compare(id, **pair, **stored, episodes=3)
    assert buildworld.compare(id, **pair, **stored, episodes=6) == buildworld.compare(id, **pair, episodes=6)
    trajectory = buildworld.read_trajectory(tmp_path / "games")
    trajectory.verify()
    assert trajectory.successes == 6


def test_a_belief_that_is_data_is_not_called():
    builder = BatchListener()
    builder.belief = np.zeros(len(GOALS))
    result = buildworld.compare("FetchTell-v0", builder=builder, **ALONE, controls=False)
    assert result.rows[0]["inference"]["accuracy"] == 1


def test_episodes_in_which_no_belief_was_asked_for_are_not_counted_as_wrong(tmp_path):
    builder, stored = Listener(), ALONE | {"controls": False, "out": tmp_path, "resume": True}
    builder.belief = None
    buildworld.compare("FetchTell-v0", builder=builder, **stored | {"episodes": 2})
    result = buildworld.compare("FetchTell-v0", builder=Listener(), **stored | {"episodes": 4})
    assert result.rows[0]["inference"] is None
