"""The walks here are made up, to stand for a lab's."""

import csv
import io
import os
import re
from pathlib import Path

import pytest

import buildworld
from buildworld_baselines.exploration import explore

MAZE = "S..X.\n.#.#.\n.#..G\n.....\n"
WALKS = "participant,maze,moves\na,m1,right right left up left down\nb,m1,right right down down right right\n"
CELLS = {
    "a": [(0, 0), (0, 1), (0, 2), (0, 1), (0, 0), (1, 0)],
    "b": [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 3), (2, 4)],
}
STEPS = [(who, step, *cell) for who, path in CELLS.items() for step, cell in enumerate(path)]
MOVES = [(who, move) for who, _, moves in csv.reader(WALKS.splitlines()[1:]) for move in moves.split()]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "mazes").mkdir()
    (tmp_path / "mazes" / "m1.txt").write_text(MAZE)

    def rows(text, **arguments):
        (tmp_path / "walks.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return explore(tmp_path / "walks.csv", **arguments).rows

    return rows


def essentials(rows):
    names = "participant", "maze", "steps", "coverage", "steps_to_goal", "dfs_consistent", "scored"
    return sorted([row[name] for name in names] for row in rows)


def lines(header, form, rows):
    return "\n".join([header, *(form.format(*row) for row in rows)])


def test_a_move_into_a_wall_is_an_action_and_a_walk_that_never_arrives_has_no_steps_to_the_goal(read):
    a, b = read(WALKS)
    assert (a["steps"], a["actions"], a["coverage"], a["reached"], a["steps_to_goal"]) == (
        5,
        6,
        0.235294,
        0,
        None,
    )
    assert (b["source"], b["reached"], b["steps_to_goal"], b["actions_to_goal"]) == ("person", 1, 6, 6)


@pytest.mark.parametrize(
    "text",
    [
        *(WALKS.replace(",", separator) for separator in (";", "\t", "|", " , ", " ")),
        *(WALKS.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n,,\n", ",,\n")),
        "\ufeff" + WALKS,
        'Pilot, "moves" and more\nsep=,\n\n' + WALKS,
        "Moves\n" + WALKS,
        WALKS.upper().replace("A,", "a,").replace("B,", "b,"),
        WALKS.replace(" ", ","),
        WALKS.replace("m1", "m1.txt").replace("\nb", "\nparticipant,maze,moves\nb"),
        'Notes,Subject ID,Moves,Layout\n"two\nlines",a,RRLULD,m1\n'
        ",b,\"['east', 'r', 'ArrowDown', 'drr']\",m1",
        lines("participant,maze,cells", '{},m1,"{}"', CELLS.items()),
        lines("participant,maze,move", "{},m1,{}", MOVES),
        lines("participant,maze,move", "{},m1,{}", MOVES).replace("m1,up", "M1.txt,up"),
        lines("participant,maze,move", "{},m1,{}", MOVES).replace("a,m1,up", "a\xa0\u200b,m1,up"),
        lines("participant,maze,move,trial", "{},m1,{},1", MOVES).replace("up,1", "up,1.0"),
        lines("participant,maze,move,trial", "{},m1,{},1", MOVES).replace("right,1", "right,01"),
        lines(
            "participant,maze,trial,step,move",
            "{1[0]},m1,1,{0},{1[1]}",
            sorted(zip([*range(6)] * 2, MOVES, strict=True)),
        ),
        lines("participant,maze,move,source", "{},m1,{},child", MOVES).replace("up,child", "up,person"),
        lines("participant,maze,move,seconds,trial", "{},m1,{},NA,NA", MOVES),
        lines("step,participant,maze,move", "{0},{1[0]},m1,{1[1]}", enumerate(MOVES, 1)),
        lines("participant,maze,row,col,action", "{0},m1,{2},{3}.0,forward", STEPS + STEPS[-1:]),
        lines("participant;maze;step_number;x;y", "{0};m1;{1};{3};{2}", STEPS[::-1]),
        lines("participant;maze;step;x;y", "{0};m1;{1};{3};{2}", STEPS[::-1]),
        lines("participant,maze,row,col", "{0},m1,{2},{3}", sorted(STEPS, key=lambda step: step[1])),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_result(read, text):
    assert essentials(read(text)) == essentials(read(WALKS))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("title\n\n" + WALKS.replace("up", "forward"), "line 4: unknown move 'forward'"),
        ("participant,maze,row,col\na,m1,0,0\n\na,m1,0,2", r"line 4: a jump from \(0, 0\) to \(0, 2\)"),
        ("participant,maze,row,col\na,m1,0,0\na,m1,0,1\na,m1,1,1", "line 4: .* in a wall"),
        ("participant,maze,x,y\na,m1,1,1\na,m1,2,1", r"line 2: .*start is \(0, 0\).* from 0"),
        ("participant,maze,row,col\na,m1,0,0\na,m1,0,", "line 3: the column must be a number"),
        ("participant,maze,step,move\na,m1,1,down\na,m1,1,down", "line 3: step 1 is on line 2 too"),
        ("participant,maze,move,seconds\na,m1,down,2\na,m1,down,1", "line 3: the seconds go back"),
        ("participant,maze,trial,move\na,m1,1,down\na,m1,,down\na,m1,,up", "lines 3-4: the trial is missing"),
        ("participant,maze,condition,moves\na,m1,dense,rr\nb,m1,,rr", "line 3: the protocol is missing"),
        ("participant,maze,trial,move\na,m1,1,down\na,m1,2,down", "lines 2-3: .*trial .*call it step"),
        ("participant,maze,step,move\na,m1,1,down\na,m1,3,down", "line 3: the step before .* missing"),
        ("participant,maze,move\nann,m1,down\nanm,m1,down\nann,m1,up", "line 3: .* participant 'anm'"),
        ("participant,maze,move\n**ann**,m1,down\nann,m1,down\nann,m1,up", "line 2: .* participant '..ann"),
        (
            "participant,maze,trial,move\n" + "".join(f"a,m1,{n},up\n" for n in "11211"),
            "line 4: .* trial '2'",
        ),
        ("participant,maze,step,move\na,m1,1,up\na,m1,2,up\nb,m1,3,up\nc,m1,1,up", "line 4: .*at step 3"),
        (lines("participant,maze,trial,move", "a,m1,{},down", "112211"), "line 6: .* stops at line 3"),
        (lines("participant,maze,phase,move", "a,m1,{},down", [["free"], ["goal"]] * 2), "line 4: .* line 2"),
        (lines("participant,maze,trial,move", "a,m1,{},down", "01233"), "lines 2-4: .*trial .*call it step"),
        (lines("participant,maze,session,move", "a,m1,{},down", "11112"), "line 6: .* sitting of its own"),
        ("participant,maze,move\n1,m1,down\n1,m1,up\n1.0,m1,down\n1.0,m1,up", "lines 4-5: .*'1.0' is '1'"),
        ("participant,maze,move\n1,m1,down\n1,m1,up\nNA,m1,down\nNA,m1,up", "lines 4-5: .*'NA' .* missing"),
        ("participant,maze,step,move\na,m1,2,down\na,m1,3,down", "line 2: .*begins at step 2"),
        ("participant,maze,move\nann,m1,down\nAnn,m1,down", "line 3: the participant 'Ann' is 'ann' above"),
        ('participant,maze,move,seconds\na,m1,down,3\na,m1,down,"1,200"', "line 3: .*thousands or decimals"),
        (
            "participant,maze,move,seconds\na,m1,down,3\na,m1,down,soon",
            "line 3: the seconds must be a number",
        ),
        ("participant,maze,move\na,m1,down\na,m1,rd\na,m1,up", "line 3: several steps"),
        ("participant,maze,phase,moves\na,m1,practice,down", "line 2: .*--protocol"),
        ("participant,moves,maze\na,up,down,m1", "line 2: 4 fields"),
        ("participant,maze,moves,Moves\na,m1,up,up", "line 1: two columns"),
        (WALKS.replace("b,m1", "b,m2"), "line 3: there is no layout 'm2'"),
        (WALKS.replace("b,m1", ",m1"), "line 3: the participant is missing"),
        (WALKS.replace("participant", "kid"), "no column is called participant, among kid"),
        (WALKS.replace("maze", "level"), "no column is called maze"),
        (WALKS.replace("moves", "keys"), "no header that names a column of moves"),
        ('participant,maze,moves,notes\na,m1,rr,"shy\nb,m1,dd,', "line 2: a quote"),
        ("participant,maze,move\na,m1,down\na,m1,\na,m1,up", "line 3: .* no move"),
        ("participant,maze,moves\na,m1,", "empty on every row"),
        (WALKS.splitlines()[0], "no rows"),
        (WALKS.encode("utf-16"), "UTF-8"),
        ("", "no header"),
    ],
)
def test_a_fault_in_a_table_is_named(read, text, named):
    with pytest.raises(buildworld.StoredDataError, match=f"walks.csv.*{named}"):
        read(text)


@pytest.mark.parametrize(
    ("early", "last", "seconds"),
    [
        ("1", "1,200.5", 1200.5),
        ("1", "1.200,5", 1200.5),
        ("1", "1\xa0200,5", 1200.5),
        ("0.5", "1,200", 1200),
        ("0,512", "1,200", 1.2),
        ("0,5", "1.200", 1200),
        ("1", "1.200", 1.2),
        ("1", "1,2E+03", 1200),
        ("NA", "7", None),
    ],
)
def test_seconds_are_read_in_any_convention(read, early, last, seconds):
    steps = zip("rrddrr", [early] * 5 + [last], strict=True)
    [row] = read(lines("participant;maze;move;seconds", "a;m1;{};{}", steps))
    assert (row["reached"], row["seconds_to_goal"]) == (1, seconds)


def test_a_no_break_space_inside_a_name_is_a_space(read):
    [row] = read("participant,maze,row,col\nA B,m1,0,0\nA\xa0B,m1,0,1\nA B,m1,0,2")
    assert (row["participant"], row["steps"]) == ("A B", 2)


@pytest.mark.parametrize("by_step", [False, True])
def test_one_run_names_every_bad_walk_of_every_file(read, tmp_path, by_step):
    rows, bad = [], []
    for who in range(3084):
        is_bad = who % 163 == 7
        maze, cell = [("m1", "0 3"), ("m1", "0 x"), (f"m{who}", "0 1")][who % 3] if is_bad else ("m1", "0 1")
        cells = ["0 0", cell] if by_step else [f"0 0 {cell}"]
        rows += [f"p{who},{maze},{each}" for each in cells]
        bad += [len(rows) + 1] * is_bad
    (tmp_path / "walks.csv").write_text("\n".join(["participant,maze,cells", *rows]))
    (tmp_path / "zoo.csv").write_text(WALKS.replace("up", "forward"))
    with pytest.raises(buildworld.StoredDataError, match=r"zoo\.csv, line 2: unknown move") as refusal:
        explore(tmp_path)
    spans = ", ".join(re.findall(r"walks\.csv, lines? ([-\d, ]+):", str(refusal.value))).split(", ")
    assert len(bad) == 19
    assert sorted(int(span.split("-")[-1]) for span in spans) == bad


def test_a_table_may_name_phases_conditions_times_and_agents(read):
    header = "participant,source,condition,phase,maze,move,seconds\n"
    rows = read(header + "a,child,Dense,First,m1,right,1.5\nsim,model,dense,Blocked,m1,right,1\n")
    assert [(row["source"], row["protocol"], row["kind"], row["apples"]) for row in rows] == [
        ("person", "dense", "goal", 1),
        ("agent", "dense", "blocked", 0),
    ]
    assert read("participant,maze,phase,moves\na,m1,blocked,rrr")[0]["steps"] == 2


def test_a_walk_may_be_longer_than_the_csv_modules_usual_field(read):
    limit = csv.field_size_limit()
    assert read("participant,maze,moves\na,m1," + "right left " * 12_500)[0]["steps"] == 25_000
    assert csv.field_size_limit() == limit


def test_ids_stay_text_in_the_table_and_on_the_page(read, tmp_path):
    read(WALKS.replace("\na,", "\n=1+1,").replace("\nb,", "\n<script>$\\x$,"), out=tmp_path / "out")
    table = list(csv.DictReader(io.StringIO((tmp_path / "out" / "measures.csv").read_text())))
    page = (tmp_path / "out" / "index.html").read_text()
    assert table[0]["participant"] == "'=1+1"
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def record(path, actions, metadata=None, **settings):
    env = buildworld.make("Maze-v0", **{"layout": MAZE, "view": "cells"} | settings)
    with buildworld.record(env, path, metadata=metadata, timed=True):
        env.reset(seed=0)
        for action in actions:
            env.step(action)


def test_a_sittings_logs_are_a_persons_and_a_cut_one_is_used_and_marked(tmp_path):
    about = {"participant": "007", "source": "person", "protocol": "own", "maze": "m", "sitting": "s"}
    for index, (phase, actions) in enumerate({"free": [0, 0, 3], "goal": [0, 0, 3, 0, 0, 2, 0, 0]}.items()):
        metadata = about | {"phase": phase, "phase_index": index}
        record(tmp_path / "s" / f"{index}.jsonl", actions, metadata, phase=phase, horizon=len(actions))
    free, goal = explore(tmp_path).rows
    assert (free["participant"], free["source"], free["finished"], free["reached"]) == (
        "007",
        "person",
        1,
        None,
    )
    assert (goal["steps_to_goal"], goal["actions_to_goal"], goal["group"]) == (6, 8, "medium")
    assert goal["seconds_to_goal"] > 0
    log = tmp_path / "s" / "1.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:7])[:-9])
    (tmp_path / "s" / "2.jsonl").touch()
    result = explore([tmp_path, log])
    assert [(row["finished"], row["reached"], row["steps"]) for row in result.rows] == [
        (1, None, 2),
        (0, 0, 3),
    ]
    assert all(words in str(result) for words in ("Unfinished walks: 1", "2.jsonl is empty"))
    assert result.figure("coverage by seconds").axes[0].get_xlabel() == "seconds"


def test_a_false_start_is_in_no_summary_and_a_cut_walk_in_no_group(tmp_path):
    def sitting(name, actions):
        about = {"participant": name[0], "source": "person", "phase_index": 0, "sitting": name}
        record(tmp_path / name / "0.jsonl", actions, about, phase="free", horizon=5)

    sitting("a2", [0, 0, 3, 0, 0])
    sitting("b1", [0, 0, 2, 2, 2])
    clean = explore(tmp_path, explorers="dfs", repeats=1)
    sitting("a1", [0])
    result = explore(tmp_path, explorers="dfs", repeats=1)
    assert [row["finished"] for row in result.rows] == [0, 1, 1, 1]
    assert [each.table for each in result.findings] == [each.table for each in clean.findings]
    assert "False starts: 1" in str(result)
    sitting("c1", [0])
    assert [row["group"] for row in explore(tmp_path).rows] == ["high", "high", "low", None]


def sit(folder, name, *phases):
    """Each phase is its actions and its limit."""
    for index, (phase, (actions, limit)) in enumerate(zip(("free", "goal"), phases, strict=False)):
        about = {"participant": name.split("_")[0], "source": "person", "sitting": name, "protocol": "own"}
        about |= {"phase": phase, "phase_index": index}
        record(folder / name / f"{index}.jsonl", actions, about, phase=phase, horizon=limit)


def whole_walks(result, column):
    found = next(each.table for each in result.findings if each.title.startswith("Whole walks"))
    return {row[0]: row[found.header.index(column)] for row in found.rows}


def test_of_a_child_who_starts_again_the_first_exploration_counts(tmp_path):
    sit(tmp_path, "kid_2", ([0, 0, 0, 0], 4), ([0], 4))
    sit(tmp_path, "kid_10", ([2, 2, 2, 2], 4), ([0, 0, 2, 2], 4))
    result = explore(tmp_path)
    assert whole_walks(result, "cells entered") == {"own: free": 4, "own: goal": 2}
    assert {(row["sitting"], row["phase"]) for row in result.rows if row["counted"]} == {
        ("kid_2", "free"),
        ("kid_10", "goal"),
    }
    assert any("finished before: 1, by kid in kid_10" in note for note in result.notes)


def test_in_a_table_too_the_first_exploration_counts_and_trials_of_a_search_all_do(read):
    rows = read("participant,maze,phase,moves\na,m1,free,rr\na,m1,goal,rr\na,m1,free,dd\na,m1,goal,dd")
    assert [row["counted"] for row in rows] == [1, 1, 0, 1]
    rows = read("participant,maze,session,moves\na,m1,2,rr\na,m1,1,rr\na,m1,1,dd")
    assert [row["counted"] for row in rows] == [0, 1, 1]


@pytest.mark.parametrize(
    ("column", "later", "earlier"),
    [
        ("session", "2024-03-02", "2024-03-01"),
        ("session", "2024-03-01 14:05", "2024-03-01 9:30"),
        ("session", "1/2/2024", "3/4/2023"),
        ("session", "1.4.2024", "28.3.2024"),
        ("session", "4/1/24", "3/28/24"),
        ("session", "day-10", "day-9"),
        ("trial", "2", "1"),
        ("run", "2", "1"),
    ],
)
def test_the_first_exploration_is_the_earliest_wherever_it_is_listed(read, column, later, earlier):
    rows = read(f"participant,maze,phase,{column},moves\na,m1,free,{later},r\na,m1,free,{earlier},rr")
    assert [row["counted"] for row in rows] == [0, 1]


@pytest.mark.parametrize("other", ["session", "trial"])
def test_a_run_column_tells_walks_apart_beside_a_session_or_a_trial(read, other):
    moves = "a,m1,1,1,right\na,m1,1,1,right\na,m1,1,2,down\na,m1,1,2,down"
    assert len(read(f"participant,maze,{other},run,move\n{moves}")) == 2


def test_dates_whose_order_depends_on_the_country_are_refused(read):
    with pytest.raises(buildworld.StoredDataError, match=r"2/3/2024, 3/2/2024.* as 2024-03-01"):
        read("participant,maze,session,moves\na,m1,2/3/2024,rr\na,m1,3/2/2024,rr")


def test_step_numbers_or_cells_show_where_a_short_or_repeated_walk_begins(read):
    rows = read("participant,maze,trial,step,move\na,m1,1,1,down\na,m1,2,1,down\na,m1,1,2,down")
    assert [row["steps"] for row in rows] == [2, 1]
    cells = [(phase, column) for phase in ("free", "goal", "free") for column in (0, 1)]
    assert len(read(lines("participant,maze,phase,row,col", "a,m1,{},0,{}", cells))) == 3


def test_sittings_with_different_time_limits_are_kept_apart(tmp_path):
    sit(tmp_path, "a_1", ([0] * 4, 4), ([0] * 3, 3))
    sit(tmp_path, "b_1", ([0] * 2, 2), ([0] * 2, 2))
    sit(tmp_path, "c_1", ([0] * 2, 2))
    result = explore(tmp_path)
    assert whole_walks(result, "n") == {
        "own (limit: free 4, goal 3): free": 1,
        "own (limit: free 4, goal 3): goal": 1,
        "own (limit: free 2, goal 2): free": 2,
        "own (limit: free 2, goal 2): goal": 1,
    }
    assert "different time limits" in str(result)
    beside = explore(tmp_path, explorers="dfs", repeats=2)
    assert [len(score.peers) for score in beside.scores[5:]] == [1, 1, 1, 1, 2, 1, 2, 1]
    assert all(peer.walk.stage == score.walk.stage for score in beside.scores for peer in score.peers)
    assert beside.page()


def test_two_layouts_of_one_label_are_noted(tmp_path):
    for size in (7, 9):
        env = buildworld.make("Maze-v0", layout_seed=0, size=size, view="cells", horizon=1)
        with buildworld.record(env, tmp_path / f"{size}.jsonl"):
            env.reset(seed=0)
            env.step(0)
    assert "Different layouts are called maze 0" in str(explore(tmp_path))


def test_any_other_recording_is_read_and_is_not_taken_for_a_persons(tmp_path):
    batch = buildworld.make_batch("Maze-v0", 3, view="rays", horizon=6)
    with buildworld.record(batch, tmp_path / "any.jsonl", metadata={"participant": "people"}):
        batch.reset(seed=0, options={"phase": "free"})
        while not batch.done.all():
            batch.step([0, 0, 0])
    result = explore(tmp_path)
    assert [(row["source"], row["kind"], row["steps"]) for row in result.rows] == 3 * [("unknown", "free", 1)]
    assert len({row["maze"] for row in result.rows}) == 3
    assert "people (source unknown)" in str(result)


@pytest.mark.reference
def test_the_adults_folder_gives_the_expected_rows_and_our_search_scores_100(command):
    folder = Path(os.environ["BUILDWORLD_REFERENCE_DATA"], "human_mazes")
    status, out, _ = command("explore", folder, "--explorers", "dfs", "--repeats", 1, "--format", "csv")
    rows = list(csv.DictReader(out.splitlines()))
    expected = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert (status, len(rows), len(expected)) == (0, 330, 300)
    for ours, theirs in zip(rows, expected, strict=False):
        assert {name: (ours | {"consistent": ours["dfs_consistent"]})[name] for name in theirs} == theirs
    assert {(row["source"], row["dfs_consistency"]) for row in rows[300:]} == {("agent", "1.0")}
