import re
from pathlib import Path

import pytest

from buildworld import SettingError
from buildworld_baselines.runs import sweep

HEAD = 'algorithm = "abig"\nseeds = 2\n'


def planned(text, encoding="utf-8"):
    Path("study.toml").write_bytes(text.encode(encoding))
    return sweep("study.toml", "out", dry_run=True)


def names(text):
    return [run.path.relative_to("out").as_posix() for run in planned(text)]


def test_a_grid_is_every_combination_for_every_seed():
    fixed = "[settings]\nmessages = 6\n[config]\niterations = 3\n"
    runs = planned(HEAD + fixed + '[grid]\ntask = ["grasp", "place"]\nunits = [4, 8]')
    found = sorted((run.settings["task"], run.config["units"], run.seed) for run in runs)
    assert found == [
        (task, units, seed) for task in ("grasp", "place") for units in (4, 8) for seed in (0, 1)
    ]
    assert {(run.settings["messages"], run.config["iterations"]) for run in runs} == {(6, 3)}
    assert not Path("out").exists()


def test_keys_in_a_table_vary_together():
    runs = planned(HEAD + '[grid]\ncase = [{task = "grasp", units = 4}, {task = "hline", config.units = 8}]')
    assert {(run.settings["task"], run.config["units"]) for run in runs} == {("grasp", 4), ("hline", 8)}


def test_names_are_readable_and_do_not_depend_on_the_order_of_keys():
    task, size = 'task = ["grasp"]\n', "size = [[5, 7]]\n"
    expected = ["size=5x7+task=grasp/seed-0", "size=5x7+task=grasp/seed-1"]
    assert names(f"{HEAD}[grid]\n{task}{size}") == names(f"{HEAD}[grid]\n{size}{task}") == expected


def test_names_differ_where_case_does_not_count():
    found = names(HEAD + '[settings]\ntask = "shape"\n[grid]\nshape = ["t", "T"]')
    assert len({name.lower() for name in found}) == 4


def test_no_value_leads_out_of_the_folder_or_makes_a_name_too_long():
    found = names(HEAD + f'[grid]\ndevice = ["../..", "a/b", "a?b", "<script>", "x.", "{"y" * 300}"]')
    assert len(set(found)) == 12
    assert all(re.fullmatch(r"device=[\w.~-]{0,31}\w/seed-\d", name) for name in found)


def test_a_file_from_a_windows_editor_is_read():
    assert len(planned(HEAD.replace("\n", "\r\n"), "utf-8-sig")) == 2
    with pytest.raises(SettingError, match="save it as UTF-8"):
        planned(HEAD, "utf-16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = [", "not valid TOML"),
        ("seeds = 2", "name one algorithm"),
        ('algorithm = "abgi"\nseeds = 2', "Did you mean 'abig'"),
        ('algorithm = "abig"', "give the seeds"),
        ('algorithm = "abig"\nseed = 1', "Did you mean 'seeds'"),
        ('algorithm = "abig"\nseeds = [1, 2, 1]', "seeds has 1 twice"),
        ('algorithm = "abig"\nseeds = [0, -1]', "seed must be a whole number"),
        ('algorithm = "abig"\nseeds = 1000000000000', "from 1 to 10,000"),
        (HEAD + 'env = "Buildworld"', "Did you mean 'BuildWorld-v0'"),
        (HEAD + "grid = 3", "grid must be a table"),
        (HEAD + "[config]\nmessages = 3", "messages belongs under [settings]"),
        (HEAD + "[config]\niteration = 3", "Did you mean 'iterations'"),
        (HEAD + "[config]\ndiscount = nan", "not a finite number"),
        (HEAD + "[config]\ndevice = 2020-01-01", "2020-01-01"),
        (HEAD + '[config]\nbuilder = "missing.py:Builder"', "there is no file missing.py"),
        (HEAD + "[grid]\nmesages = [3]", "Did you mean 'messages'"),
        (HEAD + "[grid]\niteration = [3]", "Did you mean 'iterations'"),
        (HEAD + '[grid]\ntask = "grasp"', "must be a list"),
        (HEAD + "[grid]\ntask = []", "one or more"),
        (HEAD + '[grid]\ntask = ["grasp", "plase"]', "with task=plase: unknown task"),
        (HEAD + "[grid]\nunits = [8, 0]", "with units=0: units must be"),
        (HEAD + "[grid]\nunits = [8, 8]", "has 8 twice"),
        (HEAD + "[grid]\nexploration = [1, 1.0]", "the same run"),
        (HEAD + "[config]\nunits = 4\n[grid]\nunits = [8]", "set both by [config] and by units"),
        (HEAD + "[grid]\n" + "".join(f"key{n} = {list(range(10))}\n" for n in range(12)), "limit is 10,000"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_before_anything_is_written(text, message):
    Path("study.toml").write_text(text)
    with pytest.raises(SettingError, match=rf"^study\.toml: .*{re.escape(message)}"):
        sweep("study.toml", "out", jobs=1)
    assert not Path("out").exists()


def test_a_key_of_both_the_environment_and_the_algorithm_must_say_which(shell):
    Path("study.toml").write_text('algorithm = "toy"\nseeds = 1\n[grid]\nhorizon = [5]')
    assert "settings.horizon or config.horizon" in shell.run("buildworld sweep study.toml --dry-run").stderr


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[4].glob("examples/*.toml")), ids=lambda p: p.name
)
def test_each_example_is_a_valid_study(path):
    assert sweep(path, "out", dry_run=True)


def test_without_an_env_a_study_trains_in_its_algorithms_own(tmp_path):
    (run,) = sweep({"algorithm": "gcrl", "seeds": 1}, tmp_path, dry_run=True)
    assert run.id == "FetchStackGoal-v0"
