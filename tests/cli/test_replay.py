import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import buildworld
from buildworld.cli.main import main
from buildworld.core import registry

RECORD = "render BuildWorld-v0 --set task=grasp horizon=12 --episodes 2 --record games.jsonl"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, fails=False):
        try:
            main(shlex.split(line))
        except SystemExit:
            assert fails, capsys.readouterr().err
        else:
            assert not fails
        return capsys.readouterr()

    return run


def test_replay_draws_what_render_drew(run):
    run(f"{RECORD} --out live.gif")
    printed = run("replay games.jsonl --out again.gif")
    assert printed.out == "games.jsonl: verified 24 moves of BuildWorld-v0. 2 of 2 episodes succeeded\n"
    assert Path("again.gif").read_bytes() == Path("live.gif").read_bytes()


@pytest.mark.parametrize(
    ("id", "summary"),
    [
        ("BuildWorld-v0", "3 of 3 episodes succeeded\n"),
        ("FetchStack-v0", "2 of 2 episodes succeeded, not counting 1 cut off\n"),  # only its last move counts
    ],
)
def test_an_episode_that_is_left_at_its_goal_counts_if_that_is_final(id, summary, run):
    env = buildworld.make_single(id, "architect", "oracle")
    architect = buildworld.load_agent("oracle", env.problem, "architect")
    with buildworld.record(env, "games.jsonl"):
        for seed in range(3):
            seen, info = env.reset(seed=seed)
            architect.reset(seed)
            while not info["is_success"]:
                seen, *_, info = env.step(architect.act(seen))
    assert run("replay games.jsonl").out.endswith(summary)


def test_episodes_can_be_chosen(run):
    run(f"{RECORD} --out live.png")
    for episode in (0, 1):
        run(f"replay games.jsonl --episodes {episode} --out {episode}.png")
    with Image.open("0.png") as first, Image.open("1.png") as last, Image.open("live.png") as live:
        assert first.tobytes() != last.tobytes() == live.tobytes()


def test_a_window_shows_every_move(run, monkeypatch):
    frames = []
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(
        "buildworld.display.window.Window.show", lambda self, frame, fps: frames.append(frame)
    )
    run(RECORD)
    run("replay games.jsonl --window --whole --episodes 1")
    assert len(frames) == 13


def test_compare_records_the_episodes_that_render_does(run):
    run(RECORD)
    pair = "--architect oracle --builder oracle --no-baselines --no-controls"
    run(f"compare BuildWorld-v0 --set task=grasp horizon=12 --episodes 2 {pair} --record scored.jsonl")
    assert Path("scored.jsonl").read_text() == Path("games.jsonl").read_text()


def test_an_unfinished_file_is_reported_and_used(run):
    run(RECORD)
    Path("cut.jsonl").write_text("".join(Path("games.jsonl").read_text().splitlines(True)[:6])[:-9])
    printed = run("replay cut.jsonl --out cut.png")
    assert "verified 3 moves" in printed.out
    assert "cut.jsonl is unfinished" in printed.err
    assert Path("cut.png").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (RECORD, "games.jsonl exists"),
        ("replay missing.jsonl", "missing.jsonl"),
        ("replay .", "directory"),
        ("replay games.jsonl --out games.jsonl", "exists"),
        ("replay games.jsonl --episodes 2 --out a.gif", "from 0 to 1"),
        ("replay games.jsonl --episodes 0", "add --out"),
        ("replay games.jsonl --minari games-v0", "--role"),
        ("replay games.jsonl --set task=place", "recorded with task='grasp'"),
        ("replay games.jsonl --set taks=place", "Did you mean 'task'"),
        ("replay games.jsonl --env Other-v0", "recorded in 'BuildWorld-v0'"),
    ],
)
def test_a_mistake_is_one_line(line, cause, run):
    run(RECORD)
    (error,) = run(line, fails=True).err.splitlines()
    assert cause in error


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "line",
    [
        f"{RECORD} --seed 1 --overwrite --out new/a.avi",
        f"{RECORD} --seed 1 --overwrite --out folder.gif",
        f"{RECORD} --seed 1 --overwrite --out old.gif/a.gif",
        f"{RECORD} --seed 1 --overwrite --builder builtins:abs",
        f"{RECORD} --out new/a.gif",
        "render BuildWorld-v0 --overwrite --record old.gif --out ./old.gif",
        "replay games.jsonl --minari lab/new-v0 --role builder --out a.avi",
        "replay games.jsonl --minari unversioned --role builder --overwrite --out old.gif",
    ],
)
def test_a_refused_command_changes_nothing(line, run, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    run(f"{RECORD} --out old.gif")
    Path("folder.gif").mkdir()
    before = everything(tmp_path)
    run(line, fails=True)
    assert everything(tmp_path) == before


def test_a_second_writer_of_a_picture_is_refused(run):
    with buildworld.extend.locked(Path("a.gif"), is_file=True):
        assert "another command is writing" in run(f"{RECORD} --out a.gif", fails=True).err
    assert not Path("games.jsonl").exists()


def test_a_tilde_is_the_home_folder(run, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    run("render BuildWorld-v0 --record=~/games.jsonl --out=~/a.png")
    run("replay ~/games.jsonl --out=~/b.png")
    assert "exists" in run("replay ~/games.jsonl --out=~/a.png", fails=True).err
    assert {path.name for path in tmp_path.rglob("*")} == {"home", "games.jsonl", "a.png", "b.png"}


@pytest.fixture
def other_numerics(monkeypatch):
    """A function that makes MuJoCo another version, which solves contacts less exactly."""
    mujoco = pytest.importorskip("mujoco")
    from buildworld.stacking.mujoco import simulation

    def change():
        monkeypatch.setattr(simulation._workspace.model.opt, "tolerance", 1e-3)
        monkeypatch.setattr(simulation, "VERSION", "MuJoCo 99")
        return f"MuJoCo {mujoco.__version__}", "MuJoCo 99"

    return change


@pytest.mark.parametrize("id", ["FetchStack-v0", "FetchShow-v0", "FetchTell-v0"])
def test_a_mujoco_recording_draws_what_happened_under_other_numerics(id, run, other_numerics):
    settings = "physics=mujoco control=skills goal=pyramid horizon=6"
    run(f"render {id} --set {settings} --record games.jsonl --out live.png")
    assert "verified 6 moves" in run("replay games.jsonl").out
    trajectory = buildworld.read_trajectory("games.jsonl")
    (episode,) = trajectory
    seen = trajectory.observations(episode, "builder")

    versions = other_numerics()
    printed = run("replay games.jsonl --out again.png")
    assert "could not verify" in printed.out
    assert all(version in printed.err for version in versions)
    assert Path("again.png").read_bytes() == Path("live.png").read_bytes()
    trajectory = buildworld.read_trajectory("games.jsonl")
    np.testing.assert_equal(trajectory.observations(episode, "builder"), seen)
    with pytest.raises(buildworld.StoredDataError, match="numerics differ"):
        trajectory.verify()

    episode.moves[1] = episode.moves[1]._replace(state_bytes=episode.moves[0].state_bytes)
    with pytest.raises(buildworld.StoredDataError, match="state_bytes are not its state"):
        trajectory.observations(episode, "builder")


def test_a_mujoco_recording_of_format_1_draws_under_other_numerics(run, repository, other_numerics):
    other_numerics()
    printed = run(f"replay '{repository}/tests/data/format-1-trajectories/mujoco.jsonl' --out a.png")
    assert "a version that the file does not name, and this is MuJoCo 99" in printed.err
    assert "may show another outcome" in printed.err
    assert Path("a.png").exists()


def test_a_task_of_your_own_is_named_again(run):
    Path("replayed_tasks.py").write_text(
        "import buildworld\nempty = buildworld.Task('empty', lambda board: board.blocks[0, 0] == 0)"
    )
    own = "--set task=replayed_tasks.py:empty"
    run(f"render BuildWorld-v0 {own} --architect random --builder random --record games.jsonl")
    assert "replayed_tasks" not in Path("games.jsonl").read_text()
    assert len(buildworld.read_trajectory("games.jsonl")) == 1
    assert "--set task=my_file.py:name" in run("replay games.jsonl", fails=True).err
    assert "verified" in run(f"replay games.jsonl {own}").out


def test_a_world_of_your_own_is_named_again(run, monkeypatch):
    monkeypatch.setattr(registry, "_worlds", dict(registry._worlds))
    monkeypatch.setattr("pettingzoo.register", lambda *arguments, **named: None)
    Path("replayed_world.py").write_text(
        "import buildworld.grid.world as grid, buildworld\nbuildworld.register('Mine-v0', grid.build_world)"
    )
    run("render replayed_world.py:Mine-v0 --record games.jsonl")
    del registry._worlds["Mine-v0"], sys.modules["replayed_world"]
    assert "--env my_world.py:Id" in run("replay games.jsonl", fails=True).err
    assert "verified" in run("replay games.jsonl --env replayed_world.py:Mine-v0").out


def test_replay_exports_to_minari(run, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    run(RECORD)
    export = "replay games.jsonl --minari lab/grasp-v0 --role builder"
    run(export)
    assert "--overwrite" in run(export, fails=True).err
    run(f"{export} --overwrite")
    assert minari.load_dataset("lab/grasp-v0").total_steps == 24
