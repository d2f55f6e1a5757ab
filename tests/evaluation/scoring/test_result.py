import json
import runpy
from dataclasses import replace

import numpy as np
import pytest

import buildworld
from buildworld import StoredDataError, read_score, verify_score
from buildworld.conventions import SUITES
from buildworld.core.storage.records import stamped, unstamped
from buildworld.evaluation.scoring.result import stored_baselines

MINI = "first-contact-mini-v0"
SOME = ["commands", "noisy-commands", "rare", "table"]


def scored(**options):
    return buildworld.score(**{"scenarios": SOME, "trials": 8} | options)


@pytest.fixture(scope="module")
def found():
    return scored(builder="random", name="mine", version="2.1")


def with_table(result, **changes):
    return replace(
        result, scenarios={**result.scenarios, "table": replace(result.scenarios["table"], **changes)}
    )


@pytest.mark.parametrize("role", ["builder", "architect"])
def test_a_result_names_its_run_and_replays_to_the_same_score(role, command, tmp_path):
    spec = {"BuildWorld-v0": "novice" if role == "builder" else "oracle"}
    found = scored(**{role: spec}, scenarios=[*SOME[:2], "table"], version="2.1", seed=2**60, out=tmp_path)
    stored = json.loads((tmp_path / "result.json").read_text())
    about = stored["format"], stored["suite"], stored["agent"], stored["version"], stored["buildworld"]
    assert about == (2, "first-contact-v0", found["agent"], "2.1", buildworld.__version__)
    status, out, err = command("verify", tmp_path, "--json")
    assert (status, json.loads(out) | {"notes": found["notes"]}) == (0, found)
    assert "not who played" in err


def test_a_result_is_saved_once_and_reads_as_an_editor_saves_it(found, tmp_path):
    found.save(path := tmp_path / "a.json")
    with pytest.raises(StoredDataError, match="exists"):
        found.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4), "utf-8-sig", newline="\r\n")
    assert verify_score(path) == found
    found.save(path, trajectories=False, overwrite=True)
    assert read_score(path) == found
    with pytest.raises(StoredDataError, match="has no trajectories"):
        verify_score(path)


@pytest.mark.parametrize(
    ("doctored", "message"),
    [
        (lambda table: {"held": np.maximum(table.held, 1)}, "states that the entry held the goal on 1 moves"),
        (lambda table: {"matched": table.matched // 2}, "states that the matched pair held"),
        (lambda table: {"moves": table.moves * 0}, "does not replay in table"),
        (lambda table: {"moves": table.moves + 900}, "does not replay in table"),
        (lambda table: {"played": ~table.played}, "more moves than were played"),
        (lambda table: {"held": table.held[:4], "matched": table.matched[:4]}, "edited or damaged"),
    ],
)
def test_doctored_trials_fail_although_the_checksum_is_made_anew(doctored, message, found, tmp_path, command):
    forged = with_table(found.result, **doctored(found.result.scenarios["table"]))
    (tmp_path / "result.json").write_bytes(forged.encoded(trajectories=True))
    status, out, err = command("verify", tmp_path)
    assert (status, out, message in err) == (1, "", True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": 0.99}, "states a score of 0.99 overall"),
        ({"score": float("nan")}, "states a score of nan"),
        ({"seed": "5"}, "does not replay"),
        ({"seed": float("inf")}, "edited or damaged"),
        ({"split": "practice"}, "does not replay"),
        ({"suite": "first-contact-v9"}, "not a result of this version's suites"),
        ({"scenarios": None}, "edited or damaged"),
    ],
)
def test_doctored_claims_fail_with_or_without_a_new_checksum(changes, message, found, tmp_path):
    content, path = found.result.encoded(trajectories=True), tmp_path / "result.json"
    path.write_text(json.dumps(json.loads(content) | changes))
    with pytest.raises(StoredDataError, match="checksum does not match"):
        verify_score(path)
    path.write_text(json.dumps(stamped("score", unstamped("score", content, path) | changes)))
    with pytest.raises(StoredDataError, match=message):
        verify_score(path)


def test_a_claim_cannot_hide_behind_a_second_entry_for_its_scenario(found, tmp_path):
    content = unstamped("score", found.result.encoded(trajectories=True), path := tmp_path / "result.json")
    content["scenarios"].insert(0, content["scenarios"][0] | {"score": 0.99})
    path.write_text(json.dumps(stamped("score", content)))
    with pytest.raises(StoredDataError, match="lists a scenario twice"):
        verify_score(path)


def test_a_baseline_is_paired_with_its_own_stored_trials(found):
    stored = {each["agent"]: each for each in found["baselines"]}
    assert {"random", "blind", "novice"} <= stored.keys()
    assert stored["random"]["score"] == found["score"]
    assert [each["paired"]["difference"] for each in stored["random"]["scenarios"]] == [0] * len(SOME)
    lead = stored["blind"]["paired"]
    assert lead["low"] < lead["difference"] == pytest.approx(found["score"] - stored["blind"]["score"])
    assert "blind (uses rules)" in str(found)
    assert scored(builder="random", seed=1)["baselines"] == []


@pytest.mark.parametrize("role", ["builder", "architect"])
@pytest.mark.parametrize("suite", SUITES)
def test_the_stored_baselines_are_whole_and_of_one_set_of_trials(suite, role):
    first, *others = stored_baselines(suite, role)
    for result in first, *others:
        assert (result.plan.departures, result.plan) == ([], first.plan)
        for name, trials in result.scenarios.items():
            assert np.array_equal(trials.matched, first.scenarios[name].matched)
    assert "random" in {each.agent for each in (first, *others)}


@pytest.mark.parametrize("role", ["builder", "architect"])
@pytest.mark.parametrize("suite", [MINI, pytest.param("first-contact-v0", marks=pytest.mark.slow)])
def test_the_scripted_baselines_still_play_as_they_are_stored(suite, role):
    """Those with floating-point networks may differ between processors."""
    for stored in stored_baselines(suite, role):
        if stored.agent in ("random", "blind", "novice", "prober"):
            again = buildworld.score(**{role: stored.agent}, suite=suite, baselines=False).result
            assert (again.marks, again.score) == (stored.marks, stored.score)
            for name, trials in stored.scenarios.items():
                assert np.array_equal(again.scenarios[name].held, trials.held)


def test_the_scoreboard_is_current(repository):
    script = runpy.run_path(str(repository / "manual/scoreboard.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8"), "run python manual/scoreboard.py"


def test_the_scoreboard_takes_only_whole_runs_that_replay(repository, found, tmp_path):
    page = runpy.run_path(str(repository / "manual/scoreboard.py"))["page"]
    whole = buildworld.score(builder="random", suite=MINI, name="<b>my|agent", version="7")
    whole.save(tmp_path / "a.json")
    buildworld.score(builder="random", suite=MINI, name="in a folder", out=tmp_path / "out")
    text = page(tmp_path)
    assert r"| &lt;b&gt;my\|agent | 7 |" in text
    assert "| in a folder |" in text
    forged = with_table(whole.result, held=whole.result.scenarios["table"].matched)
    for result, message in (forged, "does not replay"), (found.result, "reduced"):
        (tmp_path / "a.json").write_bytes(result.encoded(trajectories=True))
        with pytest.raises(StoredDataError, match=message):
            page(tmp_path)
