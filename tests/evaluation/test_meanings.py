import numpy as np
import pytest
from PIL import Image

import buildworld
from buildworld import meanings_in_result, meanings_in_trajectory, read_trajectory

GRID = "BuildWorld-v0"


def recorded(path, architect, builder, id=GRID, trials=2, **settings):
    options = {"controls": False, "baselines": False, "episodes": 4, "trials": trials, "record": path}
    buildworld.compare(id, architect=architect, builder=builder, **options, **settings)
    return read_trajectory(path)


class Convert:
    """Takes every message for `left` in two episodes, and then for the action of its number."""

    episodes = 0

    def reset(self, seed):
        self.episodes += 1

    def act(self, observation):
        return 1 if self.episodes <= 2 else observation["message"]


def test_a_change_of_meaning_shows_three_hearings_after_it(tmp_path):
    found = meanings_in_trajectory(recorded(tmp_path / "a", "oracle", Convert), trial=1)
    assert found.first.nonzero()[0].tolist() == [0, 40, 80, 120]
    converted = 0
    for symbol in set(found.symbols) - {1}:
        hearings, taken = found.hearings(symbol), found.taken_as(symbol)
        before, after = hearings[hearings < 80], hearings[hearings >= 80]
        if min(len(before), len(after)) >= 3:
            assert (taken[79], taken[after[1]] == symbol, set(taken[after[2] :])) == (1, False, {symbol})
            converted += 1
    assert converted
    for symbol in found.symbols:
        assert found.wanted[found.heard == symbol, symbol].all()


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
@pytest.mark.every_symbol_id
def test_the_oracles_symbols_are_taken_as_they_were_meant(id, timing, tmp_path):
    found = meanings_in_trajectory(recorded(tmp_path / "a", "oracle", "oracle", id, 1, timing=timing))
    told = found.heard >= 0
    assert np.array_equal(found.heard[told], found.actions[told])
    assert (~told).sum() == (4 if timing == "simultaneous" else 0)
    commonest = np.bincount(found.heard[told & found.pending]).argmax()
    assert found.taken_as(commonest)[-1] == commonest
    assert len(found.figure().axes[0].get_yticks()) == 1 + len(found.symbols)


def test_what_is_sent_once_the_goal_holds_does_not_blur_a_command(tmp_path):
    found = meanings_in_trajectory(recorded(tmp_path / "a", "commands", "commands"))
    taken = {
        symbol: found.taken_as(symbol)[-1] for symbol in found.symbols if len(found.hearings(symbol)) > 3
    }
    assert len(taken) >= 2
    assert found.pending.mean() < 0.3
    for symbol, reading in taken.items():
        assert found.sent_for(symbol) == (found.readings[reading], 1.0)


def test_feedback_is_told_from_commands_in_a_result(tmp_path):
    scenarios = ["commands", "feedback", "rare"]
    found = buildworld.score(builder="random", scenarios=scenarios, trials=3, baselines=False, out=tmp_path)
    feedback, commands, rare = (
        meanings_in_result(tmp_path, name, 2) for name in ("feedback", "commands", "rare")
    )
    uses = {feedback.sent_for(symbol) for symbol in feedback.symbols}
    assert uses == {("the last move was good", 1.0), ("the last move was bad", 1.0)}
    assert {commands.sent_for(symbol)[1] for symbol in commands.symbols} - {None} == {1.0}
    assert np.array_equal(commands.actions, found.result.scenarios["commands"].moves[2].ravel())
    assert (rare.heard < 0).mean() == pytest.approx(2 / 3, abs=0.03)


def test_the_command_draws_a_result_or_a_trajectory_and_replaces_nothing_unasked(command, tmp_path):
    buildworld.score(
        builder={GRID: "random"}, scenarios=["commands", "table"], trials=2, out=tmp_path / "out"
    )
    recorded(tmp_path / "a.jsonl", "oracle", "oracle")
    status, out, _ = command("meanings", tmp_path / "out", "--out", tmp_path / "a.png")
    assert (status, "as the builder in commands, trial" in out) == (0, True)
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.format == "PNG"
    assert "a.jsonl, trial 1" in command("meanings", tmp_path / "a.jsonl", "--trial", 1)[1]
    for words, message in [
        (["out", "--out", tmp_path / "a.png"], "pass --overwrite"),
        (["out", "--scenario", "table", "--trial", 0], "did not play trial 0 of table"),
        (["out", "--scenario", "maze"], "Choose from: commands, table"),
        (["a.jsonl", "--trial", 2], "trial must be"),
        (["a.jsonl", "--scenario", "maze"], "--scenario is for a result"),
    ]:
        assert message in command("meanings", tmp_path / words[0], *words[1:])[2]
