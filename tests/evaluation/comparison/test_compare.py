import json
import shutil
import subprocess
import sys

import pytest

import buildworld
from buildworld import AgentFailedError, SettingError, StoredDataError
from buildworld_baselines.shipped import PRETRAINED

ALONE = {"controls": False, "baselines": False}
FLAKY = """
from pathlib import Path

class Builder:
    def reset(self, seed):
        log = Path(__file__).with_name("episodes")
        with log.open("a") as file:
            file.write("x")
        assert log.read_text() != "x" * 8

    def act(self, observation):
        return observation["message"] % 6 * int(observation["scene"][3] > 0)
"""


def compare(**arguments):
    return buildworld.compare("BuildWorld-v0", **{"episodes": 20} | arguments)


def by_name(comparison):
    return {row["name"]: row for row in comparison.rows}


def obedient(observation):
    return observation["message"] % 6


def still(observation):
    return 0


def test_the_users_pair_comes_first_and_controls_show_that_messages_did_the_work():
    comparison = compare(architect="oracle", builder=obedient, episodes=100)
    rows = by_name(comparison)
    assert list(rows)[:6] == ["oracle + obedient", "muted", "shuffled", "random", "oracle", "blind"]
    first = comparison.rows[0]
    assert (first["success"], first["high"], first["episodes"]) == (1, 1, 100)
    assert first["moves"] == rows["oracle"]["moves"]
    assert (rows["muted"]["success"], rows["muted"]["moves"]) == (0, None)
    assert rows["shuffled"]["success"] < 0.1
    assert 0.3 < rows["blind"]["success"] < 0.6
    assert rows["blind"]["success_last"] < 0.1
    assert first["differences"]["blind"]["difference"] == pytest.approx(1 - rows["blind"]["success"])
    assert first["differences"]["oracle"]["low"] < 0 < first["differences"]["muted"]["low"]
    assert json.loads(comparison.formatted("json")) == comparison


@pytest.mark.parametrize("timing", ["turns", "simultaneous"])
def test_controls_hear_nothing_and_then_another_episodes_messages(timing):
    heard = []

    class Listener:
        def reset(self, seed):
            heard.append([])

        def act(self, observation):
            heard[-1].append(observation["message"])
            return 0

    compare(architect="random", builder=Listener, episodes=3, baselines=False, timing=timing)
    own, muted, shuffled = heard[:3], heard[3:6], heard[6:]
    assert muted == [[18] * 40] * 3
    assert shuffled == [own[1], own[0], own[1]]


def test_a_fixed_line_needs_no_messages_and_the_controls_say_so():
    rows = by_name(compare(architect="oracle", builder="blind", task="hline", baselines=False))
    assert rows["muted"]["success"] == rows["blind"]["success"] == 1


def test_a_role_left_out_is_played_by_each_partner():
    names = list(by_name(compare(builder=obedient, **ALONE)))
    partners = "oracle", "abig", "abig-plus", "mappo", "ppo", "random"
    assert names == [f"{name} + obedient" for name in partners]


def test_the_oracle_is_left_out_with_a_reason_when_messages_are_too_few():
    comparison = compare(messages=2)
    assert "oracle" not in by_name(comparison)
    assert "oracle is left out: the oracle's code needs a message for each of 6 actions" in str(comparison)


def test_one_agent_lasts_through_warm_up_episodes_that_are_not_scored():
    class Slow:
        def __init__(self, needs):
            self.needs, self.seeds = needs, set()

        def reset(self, seed):
            self.seeds.add(seed)

        def act(self, observation):
            return observation["message"] * (len(self.seeds) > self.needs)

    def success(warmup):
        return compare(
            architect="oracle", builder=Slow, builder_args={"needs": 5}, warmup=warmup, **ALONE
        ).rows[0]

    assert (success(0)["success"], success(5)["success"], success(5)["episodes"]) == (0.75, 1, 20)


def test_several_seeds_widen_the_interval_and_ten_give_the_interquartile_mean():
    five = compare(architect="oracle", builder=[obedient] * 4 + [still], episodes=200, **ALONE).rows[0]
    assert five["seeds"] == 5
    assert five["success"] == pytest.approx(0.8, abs=0.01)
    assert five["low"] < 0.3
    assert five["iqm"] is None
    assert compare(architect="oracle", builder=[obedient] * 9 + [still], **ALONE).rows[0]["iqm"] == 1
    with pytest.raises(SettingError, match="2 architects cannot be paired with 3 builders"):
        compare(architect=[still] * 2, builder=[obedient] * 3)


def test_cross_play_pairs_every_architect_with_every_builder():
    comparison = compare(architect=["oracle", "abig"], cross_play=True, episodes=40)
    (own, crossed), (other_crossed, other_own) = comparison["matrix"]["success"]
    assert min(own, other_own) > 0.8 > 0.3 > max(crossed, other_crossed)
    assert str(comparison).split()[:5] == ["architect", "\\", "builder", "oracle", "abig"]


@pytest.fixture
def flaky(tmp_path):
    """An agent that crashes once, in the eighth episode that it ever plays."""
    (tmp_path / "flaky.py").write_text(FLAKY)
    return {"architect": "oracle", "builder": f"{tmp_path}/flaky.py:Builder", "out": tmp_path / "out"}


def crash(flaky):
    with pytest.raises(AgentFailedError) as error:
        compare(**flaky, baselines=False)
    return error.value


def test_a_crash_keeps_the_finished_episodes_and_running_again_resumes(flaky, tmp_path):
    assert crash(flaky).partial.rows[0]["episodes"] == 7
    with (tmp_path / "out/episodes.jsonl").open("a") as journal:
        journal.write('{"kind": "scores", "for')
    resumed = compare(**flaky, baselines=False, resume=True)
    assert len((tmp_path / "episodes").read_text()) == 3 * 20 + 1
    assert resumed == compare(**flaky | {"out": None}, baselines=False)
    assert json.loads((tmp_path / "out/comparison.json").read_text())["rows"] == resumed.rows
    more = compare(**flaky, baselines=False, episodes=30, resume=True)
    assert more == compare(**flaky | {"out": None}, baselines=False, episodes=30)


def test_an_error_names_its_row_and_says_that_a_muted_builder_gets_no_message():
    with pytest.raises(
        AgentFailedError, match=r"^in the row `muted`, where the builder gets no message.*not 18"
    ):
        compare(architect="oracle", builder=lambda observation: observation["message"], baselines=False)


def test_an_error_in_the_warm_up_names_its_row():
    with pytest.raises(AgentFailedError, match=r"^in the row `random \+ <lambda>`"):
        compare(architect="random", builder=lambda observation: 1 / 0, warmup=1, **ALONE)


def test_errors_can_count_as_failures(flaky):
    comparison = compare(**flaky, **ALONE, errors_fail=True)
    row = comparison.rows[0]
    assert 'flaky.py", line 9, in reset AssertionError' in comparison["notes"][0]
    assert (row["errors"], row["episodes"]) == (1, 20)


def test_stored_episodes_are_never_passed_off_as_another_comparisons(flaky, tmp_path, capsys):
    crash(flaky)
    with pytest.raises(StoredDataError, match="task=place, not grasp"):
        compare(**flaky, task="grasp", resume=True)
    with pytest.raises(StoredDataError, match=r"your own code \(.*flaky.py:Builder\).*--resume.*--overwrite"):
        compare(**flaky)
    compare(**flaky, **ALONE, resume=True)
    assert "reused 7 of 20 episodes" in capsys.readouterr().err
    assert len((tmp_path / "episodes").read_text()) == 21
    assert compare(**flaky, **ALONE, task="grasp", overwrite=True)["settings"]["task"] == "grasp"


def test_an_agent_that_changed_where_nothing_can_see_it_never_gets_its_old_score(tmp_path):
    table = [0] * 19
    arguments = {"architect": "oracle", "builder": lambda seen: table[seen["message"]], "out": tmp_path}
    assert compare(**arguments, **ALONE).rows[0]["success"] == 0
    table[:6] = range(6)
    with pytest.raises(StoredDataError, match=r"--resume.*--overwrite"):
        compare(**arguments, **ALONE)
    assert compare(**arguments, **ALONE, overwrite=True).rows[0]["success"] == 1


def test_an_agent_that_reads_a_file_of_weights_never_gets_its_old_score(tmp_path):
    (tmp_path / "reads.py").write_text(
        "from pathlib import Path\n"
        "def act(seen):\n"
        "    return seen['message'] % 6 * int(Path(__file__).with_name('weights').read_text())"
    )
    arguments = {"architect": "oracle", "builder": f"{tmp_path}/reads.py:act", "out": tmp_path / "out"}
    (tmp_path / "weights").write_text("0")
    compare(**arguments, **ALONE, episodes=2)
    (tmp_path / "weights").write_text("1")
    with pytest.raises(StoredDataError, match="--resume"):
        compare(**arguments, **ALONE, episodes=2)


def test_shipped_agents_and_run_folders_resume_unasked_while_their_checksums_hold(tmp_path):
    def play(name, **arguments):
        shutil.copytree(PRETRAINED / name / "place-5x6", tmp_path / "run", dirs_exist_ok=True)
        return compare(architect="abig", builder=tmp_path / "run", out=tmp_path / "out", **ALONE, **arguments)

    assert play("abig") == play("abig")
    for name, arguments in ("untrained", {}), ("abig", {"architect_args": {"simulations": 1}}):
        with pytest.raises(StoredDataError, match="other weights or constructor arguments"):
            play(name, resume=True, **arguments)


@pytest.mark.parametrize(
    ("arguments", "words"), [({}, "name it with --out"), ({"out": "out", "overwrite": True}, "only one")]
)
def test_resume_needs_something_to_resume(arguments, words):
    with pytest.raises(SettingError, match=words):
        compare(resume=True, **arguments)


def test_a_second_comparison_in_one_folder_is_refused_at_once(tmp_path):
    def meddling(observation):
        for flags in {}, {"overwrite": True}:
            with pytest.raises(StoredDataError, match="another command is writing"):
                compare(out=tmp_path, **flags)
        return 0

    arguments = {"architect": "oracle", "builder": meddling, "out": tmp_path, "horizon": 1, **ALONE}
    assert compare(**arguments, episodes=2) == compare(**arguments, episodes=2, resume=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["comparison.json", "episodes.jsonl"]


def test_a_refused_comparison_changes_nothing(flaky, tmp_path):
    record, out = tmp_path / "r.jsonl", flaky["out"]
    crash(flaky | {"out": None, "record": record})
    recorded = record.read_bytes()
    for _ in range(2):
        with pytest.raises(StoredDataError, match=r"r\.jsonl exists"):
            compare(**flaky, record=record)
        assert (record.read_bytes(), out.exists()) == (recorded, False)

    (tmp_path / "episodes").write_text("x" * 7)  # now it fails before it has a score
    crash(flaky)
    with pytest.raises(StoredDataError, match=r"r\.jsonl exists"):
        compare(**flaky, record=record, resume=True)
    assert record.read_bytes() == recorded


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    compare(builder="oracle", architect="oracle", out="~/res", record="~/r.jsonl", **ALONE)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home/res/comparison.json").exists()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (
            lambda lines: [*lines[:2], lines[2].replace('"failed":[false]', '"failed":[true]'), *lines[3:]],
            "line 3, was edited",
        ),
        (lambda lines: [*lines[:2], lines[2][:50], *lines[3:]], "line 3, is cut short"),
        (lambda lines: lines[:2] + lines[3:], "line 3, is out of place"),
        (lambda lines: [lines[0].replace('"format":2', '"format":9'), *lines[1:]], "newer format 9"),
    ],
)
def test_a_damaged_journal_is_named(damage, words, flaky, tmp_path):
    crash(flaky)
    path = tmp_path / "out/episodes.jsonl"
    path.write_text("\n".join(damage(path.read_text().split("\n"))))
    with pytest.raises(StoredDataError, match=f"episodes.jsonl.*{words}"):
        compare(**flaky, resume=True)


@pytest.mark.parametrize(
    ("builders", "words"),
    [
        (["oracle", "random"], "oracle is not one of several runs"),
        ([PRETRAINED / "abig/place-5x6", PRETRAINED / "untrained/place-5x6"], "differ in control"),
        ([PRETRAINED / "abig/place-5x6"] * 2, "both have seed"),
    ],
)
def test_unlike_agents_are_not_averaged_as_seeds(builders, words):
    with pytest.raises(SettingError, match=words):
        compare(builder=builders)


def test_a_loaded_agent_or_a_task_of_the_users_is_not_resumed_unasked(tmp_path):
    architect = buildworld.load_agent("abig", buildworld.make("BuildWorld-v0"), "architect")
    task = buildworld.Task("mine", lambda board: board.held == 0)
    for name, own in ("agent", {"architect": architect}), ("task", {"architect": "random", "task": task}):
        compare(**own, builder="random", out=tmp_path / name, **ALONE)
        with pytest.raises(StoredDataError, match="--resume"):
            compare(**own, builder="random", out=tmp_path / name, **ALONE)


def test_what_an_agent_prints_in_any_way_stays_out_of_the_json(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import ctypes, os\n"
        "def act(observation):\n"
        "    print('python')\n"
        "    os.write(1, b'native')\n"
        "    ctypes.CDLL('ucrtbase' if os.name == 'nt' else None).puts(b'buffered')\n"
        "    return 0"
    )
    words = "compare BuildWorld-v0 --architect random --builder loud.py:act --episodes 1 --json"
    command = [sys.executable, "-m", "buildworld", *words.split(), "--no-controls", "--no-baselines"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["rows"][0]["episodes"] == 1
    assert [done.stderr.count(word) for word in (b"python", b"native", b"buffered")] == [40] * 3


@pytest.mark.slow
@pytest.mark.parametrize("race", range(20))
def test_of_two_commands_that_race_for_a_folder_none_spoils_it(race, tmp_path):
    arguments = {"architect": "oracle", "builder": "oracle", "episodes": 5000, "seed": race}
    flags = [word for name, value in arguments.items() for word in (f"--{name}", str(value))]
    command = [
        sys.executable,
        "-m",
        "buildworld",
        "compare",
        "BuildWorld-v0",
        *flags,
        "--no-baselines",
        "--out",
        tmp_path,
    ]
    racing = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    for process in racing:
        complaint = process.communicate()[1]
        assert process.returncode == 0 or b"another command is writing" in complaint
    assert (tmp_path / "comparison.json").exists()
    assert compare(**arguments, baselines=False, out=tmp_path) == compare(**arguments, baselines=False)
