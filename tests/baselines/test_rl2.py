import pytest

import buildworld
from buildworld.conventions import SUITES, Scenario
from buildworld_baselines import rl2

BRIEF = {"rounds": 1, "num_envs": 2, "units": 32, "critic_units": 32}


@pytest.mark.parametrize("role", ["architect", "builder"])
def test_it_meets_every_practice_scenario_of_its_world_and_no_other(role, tmp_path, monkeypatch):
    met = []
    monkeypatch.setattr(rl2, "learn_pairings", lambda pairings, *rest: met.extend(pairings))
    splits, partner = set(), Scenario.partner
    monkeypatch.setattr(Scenario, "partner", lambda *asked: splits.add(asked[2]) or partner(*asked))
    rl2.train(config=rl2.Config(role=role), out=tmp_path)
    assert splits == {"practice"}
    seen = [each for each in SUITES["first-contact-v0"].scenarios if not each.unseen]
    assert [each.problem for each in met] == [each.problem for each in seen if each.id == "BuildWorld-v0"]


def test_a_run_is_scored_in_its_world_and_its_builder_is_marked(tmp_path):
    rl2.train("GuidedMaze-v0", rl2.Config(role="builder", **BRIEF), out=tmp_path, progress=False)
    found = buildworld.score(builder=tmp_path, scenarios=["maze"], trials=2, baselines=False)
    assert 0 <= found["scenarios"][0]["held"] < 0.5
    assert "reward" in str(found)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--set", "noise=0.1"], "leave out noise"),
        (["--partner", "commands"], "leave out partner"),
        (["--env", "FetchTell-v0"], "has no scenario in FetchTell-v0"),
        (["--num-envs", 3], "one for each scenario"),
    ],
)
def test_what_the_suite_decides_cannot_be_set(words, named, command, tmp_path):
    status, _, error = command("train", "rl2", "--out", tmp_path, *words)
    assert status
    assert named in error
