import json
import os
import subprocess
import sys

import imageio.v3
import pytest

from buildworld.cli.train import _default_folder
from buildworld.core.assignments import assignments
from buildworld.core.registry import problem_of
from buildworld.extend import trainer

ID = "BuildWorld-v0"
# Makes the extra's packages unimportable in a real interpreter.
WITHOUT_BASELINES = """
import sys
class Absent:
    def find_spec(self, name, *rest):
        if name in ("torch", "stable_baselines3", "safetensors", "joblib"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
from buildworld.cli.main import main
main(sys.argv[1:])
"""


def test_list_has_a_column_of_names_and_one_of_summaries(command):
    lines = command("list")[1].partition("\nAgents\n")[2].partition("\n\n")[0].splitlines()
    summaries = dict(line.split(maxsplit=1) for line in lines)
    assert {"pedagogical", "wall-follower"} <= summaries.keys()
    assert summaries["novice"].startswith("A builder that learns")
    assert len({line.index(summary) for line, summary in zip(lines, summaries.values(), strict=True)}) == 1


def test_help_has_the_first_sentence_of_each_commands_docstring(command):
    summaries = dict(line.split(maxsplit=1) for line in command("--help")[1].splitlines()[2:])
    assert summaries["train"] == "Train a baseline into a run folder"
    assert summaries["sweep"] == "Train a grid of settings and seeds from a TOML file"


@pytest.mark.parametrize(
    ("algorithm", "options", "folder"),
    [
        ("abig", {}, "abig-place-3"),
        ("abig", {"preset": "paper", "control": "no-intent"}, "abig-place-paper-no-intent-3"),
        ("abig-plus", {"control": "untrained"}, "abig-plus-place-untrained-3"),
        ("abig-online", {"control": "frozen"}, "abig-online-place-frozen-3"),
        ("ppo", {}, "ppo-place-architect-3"),
        ("teaching", {}, "teaching-place-naive-literal-demonstrations-3"),
    ],
)
def test_a_default_run_folder_names_the_variant(algorithm, options, folder):
    config = trainer(algorithm).Config(**options)
    assert _default_folder(algorithm, problem_of(ID, {}), config, 3).as_posix() == f"runs/{folder}"


def test_output_to_a_file_is_utf8_whatever_the_code_page():
    words = [sys.executable, "-m", "buildworld", "模"]
    done = subprocess.run(words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "模" in done.stderr.decode()


def test_list_shows_ids_agents_and_algorithms(command):
    status, out, _ = command("list")
    assert status == 0
    assert {ID, "task=place", "oracle", "abig", "ppo"} <= set(out.split())


def test_compare_prints_json_alone_on_standard_output(command):
    status, out, err = command(
        "compare", ID, "--set", "task=grasp", "size=4x4", "--set", "messages=3", "--episodes", 10, "--json"
    )
    result = json.loads(out)
    assert status == 0
    assert result["settings"].items() >= {"task": "grasp", "size": [4, 4], "messages": 3}.items()
    assert list(result["rows"][0])[:5] == ["name", "success", "low", "high", "episodes"]
    assert "oracle is left out" in err


@pytest.mark.parametrize(
    ("form", "start"),
    [("csv", "name,success,success low"), ("markdown", "| name |"), ("latex", r"\begin{tabular}")],
)
def test_compare_has_other_formats(command, form, start):
    assert command("compare", ID, "--episodes", 2, "--no-baselines", "--format", form)[1].startswith(start)


def test_a_failing_agent_gets_its_traceback_and_the_table_so_far(command, tmp_path):
    source = (
        "def builder(observation, calls=[]):\n    calls.append(print(1))\n    return [0][len(calls) > 100]\n"
    )
    (tmp_path / "fails_later.py").write_text(source)
    status, out, err = command("compare", ID, "--builder", f"{tmp_path}/fails_later.py:builder", "--json")
    assert status == 1
    assert json.loads(out)["rows"][0]["episodes"] == 2
    assert "the builder failed at step 41 (move 20)" in err
    assert 'fails_later.py", line 3' in err


def test_render_saves_a_gif_and_does_not_overwrite_it(command, tmp_path):
    words = ("render", ID, "--set", "task=place", "--out", tmp_path / "episode.gif")
    assert command(*words)[0] == 0
    assert len(imageio.v3.imread(tmp_path / "episode.gif")) > 2
    assert "exists" in command(*words)[2]
    assert command(*words, "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("comapre", "Did you mean 'compare'"),
        ("compare", "ID"),
        ("compare Buildworld", "Did you mean 'BuildWorld-v0'"),
        (f"compare {ID} --epsodes 3", "--episodes"),
        (f"compare {ID} --episodes 0", "episodes must be"),
        (f"compare {ID} --seed -1", "seed must be"),
        (f"compare {ID} --set task", "name=value"),
        (f"compare {ID} --set task=a task=b", "given twice"),
        (f"compare {ID} --set episodes=3", "unknown setting 'episodes'"),
        (f"compare {ID} --builder-args x=1", "no builder was given"),
        (f"compare {ID} --architect blind", "blind cannot be the architect"),
        (f"compare {ID} --builder abig --set messages=6", "messages=18, and here messages=6"),
        (f"render {ID} --out x.bmp", ".bmp"),
        ("train", "which algorithm"),
        ("train abog", "Did you mean 'abig'"),
        ("train abig --task plaec", "Did you mean 'place'"),
        ("train abig --units 0", "units must be"),
        ("train abig --device tpu", "device='tpu'"),
        ("train abig --set timing=simultaneous", "timing='turns'"),
        ("train abig --set size=256x256 view=tiles", "use fewer episodes"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_cause(command, words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = command(*words.split())
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert cause in err
    assert list(tmp_path.iterdir()) == []


def test_settings_are_read_as_people_type_them():
    typed = [
        "a=5,6",
        "b=(5, 6)",
        "c=5X6",
        "d=place,grasp",
        "e=[place, grasp]",
        "share-reward=TRUE",
        "g=T",
        "h=[[0,1]]",
    ]
    values = [(5, 6), (5, 6), [5, 6], ["place", "grasp"], ["place", "grasp"], True, "T", [[0, 1]]]
    assert assignments(typed) == dict(zip([*"abcde", "share_reward", *"gh"], values, strict=True))


def test_without_the_extra_compare_runs_and_says_which_rows_need_it(tmp_path):
    def run(*words):
        return subprocess.run(
            [sys.executable, "-c", WITHOUT_BASELINES, *words], capture_output=True, text=True, cwd=tmp_path
        )

    compared = run("compare", ID, "--episodes", "5")
    assert compared.returncode == 0
    assert "\noracle " in compared.stdout
    assert "abig is left out: abig needs the [baselines] extra" in compared.stdout
    assert run("train", "abig").stderr.startswith("error: train abig needs the [baselines] extra")
