import json
from pathlib import Path

import pytest

import buildworld
from buildworld import SettingError, StoredDataError, read_trajectory
from buildworld.evaluation.trajectories.format import create_file

FIXTURE = Path(__file__).parents[2] / "data" / "format-1.jsonl"
LINES = FIXTURE.read_text().splitlines(keepends=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def opened(path, content):
    path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
    return read_trajectory(path)


def forged(path, line, **values):
    """The fixture with one line changed, and every check made to fit."""
    records = [json.loads(text) for text in LINES]
    records[line - 1] |= values
    header, *rest = records
    lines = create_file(path, {name: header[name] for name in ("id", "settings", "code", "metadata")}, True)
    for each in rest:
        lines.add(each.pop("kind"), **{name: each[name] for name in each if name not in ("line", "check")})
    lines.flush()
    lines.close()
    return path


def test_a_file_of_format_1_still_opens_and_replays():
    trajectory = read_trajectory(FIXTURE)
    trajectory.verify()
    assert (trajectory.id, trajectory.finished, trajectory.metadata) == (
        "BuildWorld-v0",
        True,
        {"by": "oracle"},
    )
    assert [(each.seed, each.ending, each.success) for each in trajectory] == [
        (0, "horizon", True),
        (None, "stopped", False),
    ]


@pytest.mark.parametrize(
    "id",
    ["BuildWorld", "FetchStack", "FetchShow", "FetchTell", "GuidedMaze", "FetchStackGoal", "Maze"],
)
def test_a_file_of_format_1_of_each_id_opens_whole(id):
    trajectory = read_trajectory(FIXTURE.with_name("format-1-trajectories") / f"{id}-v0.jsonl")
    trajectory.verify()
    assert (trajectory.id, trajectory.finished, trajectory.moves) == (f"{id}-v0", True, 4)
    assert [each.seed for each in trajectory] == buildworld.episode_seeds(0, 2, "comparison").tolist()


@pytest.mark.parametrize(
    "saved",
    [
        [line.replace("\n", "\r\n") for line in LINES],
        [*LINES, "\n", " \r\n"],
        [*LINES[:-1], LINES[-1].strip()],
        ["\ufeff", *LINES],
        [json.dumps(json.loads(line)) + "\n" for line in LINES],
    ],
    ids=["crlf", "blank lines", "no last line end", "byte order mark", "spaces"],
)
def test_another_way_of_saving_is_no_damage(saved, path):
    trajectory = opened(path, saved)
    assert trajectory.finished
    assert list(trajectory) == list(read_trajectory(FIXTURE))


def test_a_file_cut_anywhere_after_its_header_is_unfinished_and_its_whole_lines_replay(path):
    whole = "".join(LINES)
    for size in range(len(LINES[0]), len(whole) - 1, 23):
        trajectory = opened(path, whole[:size])
        trajectory.verify()
        assert not trajectory.finished
        assert trajectory.moves == sum('"kind":"move"' in line for line in whole[: size + 1].split("\n")[:-1])


def changed(line, old, new):
    assert old in LINES[line - 1]
    return [*LINES[: line - 1], LINES[line - 1].replace(old, new), *LINES[line:]]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ([*LINES[:3], LINES[3][:30] + "\n", *LINES[4:]], "line 4, is cut short"),
        ([*LINES[:3], LINES[3][:30], *LINES[4:]], "line 4, is cut short"),
        ([LINES[0][:50]], "line 1, is cut short"),
        (changed(4, '"message":', '"message":1'), "line 4, was edited"),
        (changed(1, '"horizon":', '"horizon":1'), "line 1, was edited"),
        ([*LINES[:3], *LINES[4:]], "line 4, .* were lost"),
        ([*LINES[:-2], LINES[-1]], f"line {len(LINES) - 1}, .* were lost"),
        ([*LINES[:4], *LINES[3:]], "line 5, .* repeated"),
        (LINES[1:], "line 1, is not a BuildWorld trajectory"),
        (LINES + LINES, f"line {len(LINES)}, is the end record, but more follows"),
        (changed(1, '"format":1', '"format":9'), "line 1, has the newer format 9"),
        ([LINES[0], "[" * 10**5 + "\n"], "line 2, is cut short or damaged"),
        (b"", "is empty"),
        (b"GIF89a\xff\x00\n\x80", "line 1, is not JSON text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_with_its_file_and_line(content, fault, path):
    with pytest.raises(StoredDataError, match=rf"games\.jsonl,? {fault}"):
        opened(path, content)


@pytest.mark.parametrize(
    ("line", "values", "fault"),
    [
        (2, {"stream": "0" * 16}, "line 2: episode 0 does not replay at its start: the state"),
        (4, {"state": "0" * 8}, "line 4: episode 0 does not replay at move 1: the state"),
        (3, {"reward": 0.5}, "move 0: the reward is 1.0, and 0.5 was recorded"),
        (3, {"reward": float("nan")}, "move 0: the reward"),
        (3, {"success": False}, "move 0: success is True"),
        (3, {"action": 10**30}, "move 0: the builder's action must be"),
        (3, {"action": [1]}, "move 0: the builder's action must be"),
        (3, {"message": -1}, "move 0: the architect's action must be"),
        (2, {"options": {"target": [[99, 0]]}}, "its start: x of a target cell"),
        (2, {"options": {"speed": 1}}, "unknown reset option"),
        (2, {"stream": "-" + "1" * 15}, "line 2, is damaged"),
        (2, {"seed": "1e3"}, "line 2, is damaged: its seed"),
        (3, {"kind": "filler_move"}, "line 4, is damaged"),
        (3, {"episode": 5}, "line 3, is damaged"),
        (3, {"move": 1}, "line 3, is damaged"),
        (3, {"reward": "1"}, "line 3, is damaged: its reward"),
        (3, {"kind": ["move"]}, "line 3, is damaged"),
        (1, {"settings": []}, "line 1, is damaged: its settings"),
        (len(LINES), {"episodes": 3}, "episodes are missing"),
    ],
)
def test_a_wrong_value_is_found_although_its_check_fits(line, values, fault, path):
    with pytest.raises(StoredDataError, match=fault):
        read_trajectory(forged(path, line, **values)).verify()


@pytest.mark.parametrize("settings", [{"size": [10**6, 10**6]}, {"horizon": 10**18}, {"blocks": "many"}])
def test_settings_in_a_header_meet_the_ordinary_checks(settings, path):
    with pytest.raises(SettingError, match=r"games\.jsonl, line 1, are refused: .* whole number"):
        read_trajectory(forged(path, 1, settings=settings)).verify()


def test_code_that_a_file_names_is_never_run(path, tmp_path):
    (source := tmp_path / "planted.py").write_text("open(__file__ + '.ran', 'w').close()")
    for values in ({"id": f"{source}:Planted-v0"}, {"settings": {"task": f"{source}:task"}}):
        with pytest.raises(SettingError):
            read_trajectory(forged(path, 1, **values)).verify()
    assert not list(tmp_path.glob("*.ran"))


def test_a_setting_that_is_newer_than_the_file_counts_as_recorded_with_its_default():
    assert read_trajectory(FIXTURE, noise=0.0).problem.noise == 0
    with pytest.raises(SettingError, match=r"recorded with noise=0\.0, not 0\.5"):
        read_trajectory(FIXTURE, noise=0.5).verify()
