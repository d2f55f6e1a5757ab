import json
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import buildworld
from buildworld import SettingError, UserCodeError
from buildworld_baselines import abig
from buildworld_baselines.abig.analysis.measures import dead_since, died_out
from buildworld_baselines.protocols import Protocol, protocol

GRID = "BuildWorld-v0"
MOVES = "stay", "left", "right", "up", "down", "toggle"


def never_toggles(observation):
    return (observation["message"] + 1) % 5


class Fickle:
    """Takes message 0 for `up` three times in four, and others for `toggle` while it holds a block."""

    def __init__(self):
        self.moves, self.rng = 0, np.random.default_rng(0)

    def act(self, observation):
        self.moves += 1
        return (
            (3 if self.rng.random() < 0.75 else 4)
            if observation["message"] == 0
            else 5 * int(observation["scene"][2])
        )


def shown_text(figure):
    return [text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text"))]


def test_a_plain_functions_protocol_is_read_exactly_and_its_dead_action_is_named_everywhere():
    view = protocol(GRID, never_toggles, messages=10)
    assert np.array_equal(view.chances, np.eye(6)[[1, 2, 3, 4, 0] * 2])
    assert view.bits["message_information"] == pytest.approx(np.log2(5), abs=1e-4)
    assert view.dead == ["toggle"]
    assert view.table.rows[1] == ["left", 0, 1.0, "0, 5"]
    assert "warning: toggle has died out" in str(view)
    assert {text for text in shown_text(view.figure()) if "⚠" in text} == {"⚠ toggle", "⚠ died out"}


def test_chances_are_over_draws_and_scenes_and_a_live_builder_is_left_as_it_was():
    builder = Fickle()
    view = protocol(GRID, builder, messages=2)
    holding = abig.sample_scenes(buildworld.make(GRID, messages=2).problem)[:4500, 2].mean()
    assert view.chances[0] == pytest.approx([0, 0, 0, 0.75, 0.25, 0], abs=0.01)
    assert view.chances[1] == pytest.approx([1 - holding, 0, 0, 0, 0, holding], abs=0.01)
    assert 0.03 < holding < 0.2
    assert builder.moves == 0


def test_a_class_that_cannot_be_copied_is_measured_too():
    class Locked:
        def __init__(self, action):
            self.action, self.lock = action, threading.Lock()

        def act_batch(self, observations):
            return np.full(len(observations["message"]), self.action)

    assert list(protocol(GRID, Locked, builder_args={"action": 2}, messages=2).meanings) == [2, 2]


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
@pytest.mark.every_symbol_id
def test_every_symbol_id_shows_the_oracles_code(id, timing):
    problem = buildworld.make(id).problem
    actions = problem.no_action()
    view = protocol(id, "oracle", messages=actions, timing=timing)
    assert np.array_equal(view.chances, np.eye(actions))
    assert (view.actions, view.dead) == (problem.world.action_names, [])


def test_the_largest_vocabulary_has_a_short_text_and_a_picture():
    view = protocol(GRID, "oracle", messages=4096)
    assert list(view.meanings[:8]) == [0, 1, 2, 3, 4, 5, 0, 0]
    assert "and 4,083 more" in str(view)
    assert view.figure().axes[0].images[0].get_array().shape == (6, 4096)


@pytest.mark.parametrize(
    ("id", "builder", "settings", "error", "message"),
    [
        ("FetchTell-v0", "oracle", {}, SettingError, "teaches before the builder moves"),
        ("FetchStackGoal-v0", "oracle", {}, SettingError, "has no architect"),
        ("FetchStack-v0", "oracle", {"control": "continuous"}, SettingError, "continuous"),
        (GRID, lambda observation: 6, {"messages": 2}, buildworld.AgentError, "not from 0 to 5"),
        (GRID, lambda observation: 1.5, {"messages": 2}, buildworld.AgentError, "one whole number"),
        (GRID, lambda observation: None, {"messages": 2}, buildworld.AgentError, "one whole number"),
        (GRID, lambda observation: observation["goal"], {}, UserCodeError, "KeyError: 'goal'"),
    ],
)
def test_what_has_no_protocol_gets_an_error_that_says_why(id, builder, settings, error, message):
    with pytest.raises(error, match=message):
        protocol(id, builder, **settings)


def test_an_action_is_dead_below_a_quarter_of_chance_and_since_it_last_lived():
    tables = np.array([[[1 - share, share]] * 3 for share in (0.5, 0.1, 0.13, np.nan, 0.12, 0.0)])
    assert list(died_out(tables)[:, 1]) == [False, True, False, False, True, True]
    assert dead_since(tables, 1) == 4
    view = Protocol(tables[-1], ("go", "stop"), {}, tables)
    assert "stop has died out since iteration 4" in view.warnings[0]
    marks = [line.get_xydata().tolist() for axes in view.figure().axes for line in axes.lines]
    assert marks == [[[1, 1], [4, 1], [5, 1]]]


def test_the_command_draws_a_runs_history_and_replaces_nothing_unasked(command, tmp_path):
    tiny = abig.Config(
        iterations=2, modelling_episodes=8, guiding_episodes=8, simulations=2, builder_epochs=2
    )
    run = abig.train(config=tiny, out=tmp_path / "run", messages=4, horizon=5, progress=False)
    words = "protocol", GRID, "--set", "messages=4", "--builder", run.path, "--out", tmp_path / "a.PNG"
    status, out, _ = command(*words, "--json")
    assert status == 0
    assert np.array_equal(np.float32(json.loads(out)["history"]), abig.read_protocols(run))
    assert json.loads(out)["chances"] == json.loads(out)["history"][-1]
    with Image.open(tmp_path / "a.PNG") as picture:
        assert picture.format == "PNG"
    assert "pass --overwrite" in command(*words)[2]
    assert "must end in .png" in command(*words[:-1], Path("a.gif"))[2]
