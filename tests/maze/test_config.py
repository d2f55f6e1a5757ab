import pickle

import pytest

import buildworld
from buildworld import SettingError
from buildworld.evaluation.trajectories.format import create_file, header_of
from buildworld.maze import Layout, cell_of, layout_of

TEXT = "S..G\n.##.\n....\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 4}, "size must be a whole number from 5 to 512"),
        ({"size": (15, 10**9)}, "size must be a whole number from 5 to 512"),
        ({"size": "big"}, "size"),
        ({"loops": 2}, "loops"),
        ({"layout_seed": -1}, "layout_seed"),
        ({"view": "pixel"}, "Did you mean 'pixels'"),
        ({"resolution": 64}, "resolution"),
        ({"resolution": (64, 10**6)}, "resolution"),
        ({"phase": "fre"}, "Did you mean 'free'"),
        ({"apples": "yes"}, "apples"),
        ({"layout": 3}, "layout must be"),
        ({"layout": "no-such-maze.txt"}, "cannot read no-such-maze.txt"),
        ({"layout": TEXT, "layout_seed": 1}, "layout_seed=1 has no effect"),
        ({"layout": TEXT, "size": 15}, "size=15 has no effect"),
        ({"layout": "S.."}, "no goal"),
        ({"layout": "S..", "phase": "free", "apples": True}, "apples=True needs"),
        ({"layout": "S.G", "phase": "blocked"}, "second route"),
        ({"layout": "SXG", "phase": "blocked"}, "X cells cut off the goal"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(SettingError, match=message):
        buildworld.make("Maze-v0", **settings)


def test_a_refused_phase_leaves_the_episode_as_it_was():
    env = buildworld.make("Maze-v0", layout="S..G", view="cells")
    env.reset()
    env.step(0)
    with pytest.raises(SettingError, match="second route"):
        env.reset(options={"phase": "blocked"})
    assert cell_of(env) == (0, 1)


def test_a_builder_that_is_walled_in_cannot_be_guided():
    with pytest.raises(SettingError, match="walled in"):
        buildworld.make("GuidedMaze-v0", layout="S#.")


@pytest.mark.parametrize("form", [lambda path: path, str, Layout.from_file], ids=["path", "name", "Layout"])
def test_a_walk_replays_and_an_environment_unpickles_without_the_file(form, tmp_path):
    (tmp_path / "maze.txt").write_text(TEXT.lower())
    env = buildworld.make("Maze-v0", layout=form(tmp_path / "maze.txt"), view="cells")
    (tmp_path / "maze.txt").unlink()
    with buildworld.record(env, tmp_path / "walk.jsonl"):
        env.reset(seed=0, options={"apples": True})
        for _ in range(3):
            env.step(0)
    trajectory = buildworld.read_trajectory(tmp_path / "walk.jsonl")
    moments = list(trajectory.moments(next(iter(trajectory))))
    assert [cell_of(moment) for moment in moments] == [(0, 0), (0, 1), (0, 2), (0, 3)]
    assert trajectory.settings["layout"] == layout_of(moments[-1]).to_ascii() == TEXT
    assert pickle.loads(pickle.dumps(env.problem)).settings == env.settings


def test_a_stored_setting_is_never_taken_for_a_file(tmp_path):
    (tmp_path / "maze.txt").write_text(TEXT)
    header = header_of(buildworld.make("Maze-v0", layout=TEXT).problem, None)
    header["settings"]["layout"] = str(tmp_path / "maze.txt")
    create_file(tmp_path / "walk.jsonl", header, False).close()
    with pytest.raises(SettingError, match=r"are refused: the layout\b"):
        buildworld.read_trajectory(tmp_path / "walk.jsonl").verify()


def test_what_is_no_episode_of_a_maze_is_refused():
    env, grid = buildworld.make("Maze-v0", view="cells"), buildworld.make("BuildWorld-v0")
    env.reset(), grid.reset()
    for other in (grid, env.state(), env.world_state()[:-1], -env.world_state(), None):
        with pytest.raises(SettingError, match="not a maze's episode"):
            layout_of(other)
