import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from buildworld import SettingError
from buildworld.maze import Layout

ROWS = ["S.A.#", ".#X.#", "...G."]
CLEAN = "\n".join(ROWS) + "\n"


def joined(separator, row="{}"):
    return "\n".join(row.format(separator.join(each)) for each in ROWS)


SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "lower case": CLEAN.lower(),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n \n"),
    "title": "Maze A\n" + CLEAN,
    "title after a hash": "# Our maze, version 2.\n\n" + CLEAN,
    **{title: f"{title}\n{CLEAN}" for title in ("Room 1", "test 1", "Test set", "layout", "P1", "迷宫")},
    "indented": joined("", "    {}  "),
    "indented after the first row": CLEAN.replace("\n", "\n\t"),
    "commas": joined(","),
    "commas and blanks": joined(", "),
    "semicolons": joined(";", "{};;"),
    "tabs": joined("\t"),
    "spaces": joined(" "),
    "quoted": joined('","', '"{}"'),
    "a sheet with margins": "Maze 1,,,,,\n,,,,,\n" + joined(",", ",{}"),
    "column numbers": "0,1,2,3,4\n" + joined(","),
    "column numbers from 1": "1,2,3,4,5\n" + joined(","),
    "one column of a sheet": joined("", "{};;"),
}


def test_a_layout_has_what_its_letters_say():
    layout = Layout.from_ascii(CLEAN)
    assert (layout.start, layout.goal, layout.apples, layout.blocked) == (
        (0, 0),
        (2, 3),
        ((0, 2),),
        ((1, 2),),
    )
    assert np.argwhere(layout.walls).tolist() == [[0, 4], [1, 1], [1, 4]]
    assert layout.distances.tolist() == [[0, 1, 2, 3, -1], [1, -1, 3, 4, -1], [2, 3, 4, 5, 6]]
    assert layout.neighbours((0, 0)) == [(0, 1), (1, 0)]
    assert layout.shortest_way() == [(0, 0), (0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]
    assert layout.to_ascii() == CLEAN
    assert layout.in_phase("blocked").to_ascii() == CLEAN.replace("X", "#")
    assert pickle.loads(pickle.dumps(layout)) == layout
    assert not layout.walls.flags.writeable


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it_gives_the_same_layout(form, tmp_path):
    (tmp_path / "maze.csv").write_bytes(SAVED[form].encode())
    assert (
        Layout.from_ascii(SAVED[form]) == Layout.from_file(tmp_path / "maze.csv") == Layout.from_ascii(CLEAN)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A title\n\nS..\n.#\n..G", "line 4: a ragged row of 2 cells, where line 3 has 3"),
        ("\n...\n..G", "line 2 to line 3: there is no start"),
        ("S..\n...\n.SG", "line 3: a second start"),
        ("SG.\n..G", "line 2: a second goal"),
        ("S..\n.o.\n..G", "line 2: unknown character 'o'"),
        ("#Z#\nS.G", "line 1: unknown character 'Z'"),
        ("#Z##\nS.G", "line 1: unknown character 'Z'"),
        ("ooooo\nS###G\n.....", "line 1: unknown character 'o'. If this line is a title, remove it"),
        ("oooo\nS###G\n.....", "line 1: unknown character 'o'"),
        ("oxwbc\nS###G\n.....", "line 1: unknown character 'o'"),
        ("Goooo\nS####\n.....", "line 1: unknown character 'o'"),
        ("#Op##\nS###G\n.....", "line 1: unknown character 'O'"),
        ("Maze 1\nwofow\nS###G\n.....", "line 2: unknown character 'w'"),
        ("1,0,0,1,1\nS,#,#,#,G\n.,.,.,.,.", "line 1: unknown character '1'"),
        ("#o#o##\nS###G\n.....", "line 1: unknown character 'o'"),
        ("***\nS.G", r"line 1: unknown character '\*'"),
        ("S.#\n.#.\n#.G", "line 3: the goal G is unreachable"),
        ("####\n#S G#\n####", "line 2: a cell is blank"),
        ("S,.,G\n.,,.,.", "line 2: a cell is blank"),
        ("S,.,G,\n,.,.,.", "line 2: a cell is blank"),
        ("", "holds no map"),
        ("S" + "." * 512, "limit is 512"),
    ],
)
def test_a_fault_in_the_text_is_named_with_its_line(text, message):
    with pytest.raises(SettingError, match=message):
        Layout.from_ascii(text)


@pytest.mark.parametrize("title", ["Level", "Maze1"])
def test_a_title_that_could_be_a_row_is_skipped_with_a_warning(title):
    with pytest.warns(UserWarning, match=f"line 1: '{title}' is as wide as the map"):
        assert Layout.from_ascii(f"{title}\n{CLEAN}") == Layout.from_ascii(CLEAN)


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    (tmp_path / "wide.txt").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(SettingError, match=r"wide\.txt is not UTF-8"):
        Layout.from_file(tmp_path / "wide.txt")
    with pytest.raises(SettingError, match=r"cannot read .*gone\.txt"):
        Layout.from_file(tmp_path / "gone.txt")


@pytest.mark.parametrize("loops", [0, 0.1, 1])
@pytest.mark.parametrize("size", [5, 15, (5, 12), (20, 8)])
def test_a_generated_maze_has_a_longer_second_route(size, loops):
    layouts = [Layout.generate(seed, size, loops) for seed in range(60)]
    for layout in layouts:
        assert (layout.width, layout.height) == tuple(np.broadcast_to(size, 2))
        assert layout.walls[[0, -1]].all()
        assert layout.walls[:, [0, -1]].all()
        assert (layout.distances[~layout.walls] >= 0).all()
        assert layout.in_phase("blocked").distances[layout.goal] > layout.distances[layout.goal] > 0
    assert Layout.from_ascii(layouts[0].to_ascii()) == Layout.generate(0, size, loops)
    assert len(set(layouts)) > 4


def test_loops_is_the_share_of_inner_walls_that_are_opened():
    floors = {loops: (~Layout.generate(0, 101, loops).walls).sum() for loops in (0, 0.25, 1)}
    assert floors[0] == 2 * 50**2  # a tree of the rooms, and the one door of the second route
    assert (floors[0.25] - floors[0]) / (floors[1] - floors[0]) == pytest.approx(0.25, abs=0.03)


@given(st.lists(st.sampled_from("..#"), min_size=20, max_size=20), st.permutations(range(20)))
def test_the_blocked_phase_is_refused_only_where_every_wall_would_cut_off_the_goal(letters, places):
    def layout_with(*walls):
        cells = ["#" if cell in walls else letter for cell, letter in enumerate(letters)]
        cells[places[0]], cells[places[1]] = "SG"
        try:
            return Layout.from_ascii("\n".join("".join(cells[at : at + 5]) for at in range(0, 20, 5)))
        except SettingError:
            return None

    if layout := layout_with():
        way = layout.shortest_way()
        if any(layout_with(layout.index(cell)) for cell in way[1:-1]):
            assert layout.in_phase("blocked").distances[layout.goal] >= len(way) - 1
            assert layout.blocked
        else:
            with pytest.raises(SettingError, match="second route"):
                layout.in_phase("blocked")


def test_a_wide_corridor_is_closed_right_across():
    layout = Layout.from_ascii("S....\n.....\n..##.\n.###G\n.....")
    assert layout.distances[layout.goal] == 7
    assert layout.in_phase("blocked").distances[layout.goal] == 9


@pytest.mark.reference
def test_the_mazes_of_the_adults_study_load():
    files = sorted(Path(os.environ["BUILDWORLD_REFERENCE_DATA"], "human_mazes/mazes").iterdir())
    assert [Layout.from_file(file).to_ascii().split() for file in files] == [
        file.read_text().split() for file in files
    ]
    assert len(files) == 30
