"""The walks here are made up, to stand for a lab's."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import buildworld
from buildworld_baselines.exploration import explore
from buildworld_baselines.exploration.analysis.estimates import difference

COMB = "S.........G\n.#.#.#.#.#.\n"
SHORT = '[[phases]]\nphase = "free"\nlimit = 40\n[[phases]]\n[[phases]]\nphase = "blocked"'


def analysed(folder, header, rows, **arguments):
    (folder / "comb.txt").write_text(COMB)
    (folder / "walks.csv").write_text("\n".join([f"maze,{header}", *(f"comb,{row}" for row in rows)]))
    return explore(folder, **arguments)


def table(result, title):
    found = next(each.table for each in result.findings if each.title.startswith(title))
    return [dict(zip(found.header, row, strict=True)) for row in found.rows]


def test_a_difference_is_paired_for_the_same_units_and_welchs_for_others():
    first, second = np.random.default_rng(0).normal(size=(2, 8)) * [[1], [3]]
    paired = difference(dict(enumerate(first)), dict(enumerate(second)))
    apart = difference(dict(enumerate(first)), dict(enumerate(second[:5], 8)))
    assert paired[1:] == pytest.approx(stats.ttest_rel(first, second).confidence_interval())
    assert apart[1:] == pytest.approx(
        stats.ttest_ind(first, second[:5], equal_var=False).confidence_interval()
    )
    assert difference({0: 2.0}, {0: 0.5}) == 1.5


def test_with_some_units_shared_the_interval_still_covers():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        first, second = 2 * rng.normal(size=12) + rng.normal(size=(2, 12))
        found = difference(dict(enumerate(first[:9])), dict(enumerate(second[3:], 3)))
        covered += found.low <= 0 <= found.high
    assert 0.93 < covered / 400 < 0.995


def test_groups_come_from_the_free_phase_and_a_walk_that_never_arrives_is_counted_apart(tmp_path):
    explored = {"a": 3, "b": 3, "c": 6, "d": 9, "e": 9, "f": 9}
    sought = {"a": "du" * 2, "b": "du" * 3, "c": "du", "d": "", "e": "du"}
    rows = [f"{who},free,{'r' * cells}" for who, cells in explored.items()]
    rows += [f"{who},goal,{detour}{'r' * 10}" for who, detour in sought.items()] + ["f,goal,rrr"]
    result = analysed(tmp_path, "participant,phase,moves", rows)
    low, medium, high, gap = table(result, "Steps to the gummy")[:4]
    assert [row["n"] for row in (low, medium, high)] == [2, 1, 3]
    assert (low["cells to it"].value, medium["cells to it"], high["cells to it"].value) == (15, 12, 11)
    assert (high["reached the gummy"], high["cells, arrived or not"].value) == (
        "2 of 3",
        pytest.approx(25 / 3),
    )
    assert gap["cells to it"].value == -4
    assert table(result, "Overview")[-1]["people"] == "13 ±3 (5 of 6)"
    by_person = np.array([row["dfs_consistency"] for row in result.rows]).reshape(2, 6)
    contrast = table(result, "DFS consistency")[0]["goal − free"]
    assert contrast[1:] == pytest.approx(stats.ttest_rel(*by_person[::-1]).confidence_interval(), abs=1e-5)


def test_a_practice_is_not_taken_for_the_free_phase(tmp_path):
    (tmp_path / "own.toml").write_text(f'[[phases]]\nname = "Practice"\nphase = "free"\n{SHORT}')
    rows = ["a,goal,rr", "a,practice,r", "a,free,rrrr", "b,practice,rrrr", "b,free,r"]
    result = analysed(tmp_path, "participant,phase,moves", rows, protocol=tmp_path / "own.toml")
    assert {row["participant"]: row["group"] for row in result.rows} == {"a": "high", "b": "low"}


def test_the_unit_is_the_participant_however_many_walks_each_has(tmp_path):
    starts = [*["a,dense,"] * 20, "b,dense,du", "c,sparse,dudu", "d,sparse,dudududu"]
    rows = [start + "r" * 10 for start in starts]
    found = table(analysed(tmp_path, "participant,condition,moves", rows), "Dense against")
    cells = next(row for row in found if row["measure"] == "cells to it")
    welch = stats.ttest_ind([10, 12], [14, 18], equal_var=False).confidence_interval()
    assert cells["n"] == "2 and 2"
    assert cells["dense − sparse"] == pytest.approx((-5, *welch))


def test_people_and_agents_are_compared_at_an_equal_number_of_cells(tmp_path):
    result = analysed(tmp_path, "participant,phase,moves", ["a,free,rrr", "b,free,rlrlr"], explorers="dfs")
    agent, equal = result.rows[-1], table(result, "People and agents")[0]
    curve = result.scores[-1].curve
    assert (agent["coverage"], agent["paced_steps"]) == (1, 4)
    assert (equal["cells"], equal["people"]) == (4, pytest.approx(3 / 17))
    assert equal["the agent"] == pytest.approx(curve[[3, 5]].mean()) == agent["paced_coverage"]


def test_the_command_writes_a_table_a_page_and_logs_that_read_back_alike(command, tmp_path):
    (tmp_path / "short.toml").write_text(f"size = 7\n{SHORT}")
    out = tmp_path / "out"
    words = (
        "explore",
        "--explorers",
        "count",
        "--protocol",
        tmp_path / "short.toml",
        "--mazes",
        2,
        "--out",
        out,
    )
    status, printed, _ = command(*words, "--logs", "--json")
    rows = json.loads(printed)["rows"]
    assert (status, len(rows)) == (0, 6)
    assert explore(out).rows == rows
    assert len((out / "measures.csv").read_text().splitlines()) == 7
    assert (out / "index.html").read_text().count('src="data:image/svg+xml') == 4
    before = (out / "measures.csv").read_bytes()
    assert "exists already" in command(*words, "--seed", 1)[2]
    assert (out / "measures.csv").read_bytes() == before


def test_a_walk_does_not_depend_on_what_else_is_asked_for():
    alone = explore(explorers="dfs", protocol="sparse", mazes=1).rows
    among = explore(explorers=["frontier", "dfs"], protocol=["dense", "sparse"], mazes=2).rows
    assert all(row | {"group": None} in [other | {"group": None} for other in among] for row in alone)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--explorers dsf", "Did you mean 'dfs'"),
        ("--explorers oracle", "reads the map"),
        ("--explorers dfs dfs", "two explorers"),
        ("--protocol dens", "Did you mean 'dense'"),
        ("--mazes 0", "mazes must be"),
        ("--logs", "--out"),
        ("--out page.html", "is a folder"),
        ("--draw 31", "maze to draw"),
        ("nowhere", "no file or folder"),
    ],
)
def test_a_mistake_is_named(command, words, named):
    status, _, error = command("explore", *words.split())
    assert status == 1
    assert named in error


def test_it_needs_no_extra_and_says_which_explorers_do(tmp_path):
    (tmp_path / "short.toml").write_text(f"size = 5\n{SHORT}")
    script = """
import sys

class WithoutExtras:
    def find_spec(name, path, target=None):
        if name in ("torch", "stable_baselines3", "safetensors", "joblib"):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, WithoutExtras)
from buildworld.cli.main import main
import buildworld_baselines.runs.page
main("explore --protocol short.toml --mazes 1".split())
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "q-learning" in done.stdout
    assert "Left out: ppo-icm, as" in done.stdout


def test_a_practice_in_one_fixed_maze_does_not_make_an_agents_mazes_one_unit(tmp_path):
    practice = '[[phases]]\nname = "practice"\nphase = "free"\nlayout = "S...."\nlimit = 9'
    (tmp_path / "own.toml").write_text(f"size = 7\n{practice}\n[[phases]]")
    result = explore(explorers="dfs", protocol=[tmp_path / "own.toml", "sparse"], mazes=3)
    assert {row["n"] for row in table(result, "Whole walks")} == {3}


def test_overwriting_never_replaces_the_walks_that_are_read(tmp_path):
    explore(explorers="dfs", protocol="sparse", mazes=1, out=tmp_path, logs=True)
    (tmp_path / "comb.txt").write_text(COMB)
    (tmp_path / "measures.csv").write_text("participant,maze,moves\na,comb,rr")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    for walks in ("agent-logs", "measures.csv"):
        with pytest.raises(buildworld.StoredDataError, match=f"{walks} holds walks that are being read"):
            explore(tmp_path / walks, explorers="count", out=tmp_path, logs=True, overwrite=True)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


def test_a_tables_moves_into_walls_and_a_blocked_phase_with_no_x_are_noted(tmp_path):
    assert not analysed(tmp_path, "participant,moves", ["a,rr"]).notes
    (tmp_path / "ring.txt").write_text("S.G\n.#.\n...")
    (tmp_path / "walks.csv").write_text("participant,maze,phase,moves\na,ring,blocked,rr")
    bumping, walled, *_ = sorted(explore(tmp_path).notes, reverse=True)
    assert "a move into a wall: 1" in bumping
    assert "ring has no X, so its blocked phase is taken to wall (0, 1)" in walled
