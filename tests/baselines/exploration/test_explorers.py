import numpy as np
import pytest

import buildworld
from buildworld.maze import Layout, Protocol
from buildworld_baselines.exploration import Briefing, explore

TABULAR = ["dfs", "frontier", "wall-follower", "count", "q-learning"]


def protocol(*phases, top="size = 9"):
    return Protocol.from_toml(top + "".join(f"\n[[phases]]\n{phase}" for phase in phases))


@pytest.fixture(scope="module")
def rows():
    three = protocol('phase = "free"\nlimit = 200', 'phase = "goal"', 'name = "again"', 'phase = "blocked"')
    found = explore(explorers=TABULAR, protocol=three, mazes=12).rows
    return lambda name, phase=None: [
        row for row in found if row["participant"] == name and phase in (None, row["phase"])
    ]


def total(rows, column="steps"):
    return sum(row[column] for row in rows)


def play(agent, env, **options):
    """With observations alone."""
    observation, info = env.reset(seed=0, options=options)
    cells, ended = [info["cell"]], False
    while not ended:
        observation, _, terminated, truncated, info = env.step(agent.act(observation))
        cells.append(info["cell"])
        ended = terminated or truncated
    return cells


@pytest.mark.parametrize(
    ("name", "search", "phase"),
    [
        ("dfs", "dfs", None),
        ("frontier", "frontier", "free"),
        ("wall-follower", "right_hand", None),
        ("count", "count", "free"),
    ],
)
def test_each_search_is_wholly_consistent_with_itself(rows, name, search, phase):
    assert total(rows(name, phase), f"{search}_consistent") == total(rows(name, phase), "scored") > 100


def test_depth_first_search_scores_100_in_open_rooms_and_with_apples():
    room = 'layout = """\nS.....#.\n.#..X...\n....X#.G\n.##.....\n"""'
    for top in (room, "size = 11\nloops = 0.6"):
        phases = protocol("apples = true", 'phase = "blocked"', 'phase = "free"\nlimit = 300', top=top)
        assert {
            row["dfs_consistency"] for row in explore(explorers="dfs", protocol=phases, mazes=8).rows
        } == {1}


@pytest.mark.parametrize("name", ["dfs", "frontier", "count", "q-learning"])
def test_an_explorer_finds_the_gummy_also_behind_a_new_wall(rows, name):
    assert {row["reached"] for row in rows(name)} == {None, 1}


@pytest.mark.parametrize("name", ["dfs", "frontier", "q-learning"])
def test_an_explorer_goes_back_to_the_gummy_sooner_than_it_found_it(rows, name):
    assert total(rows(name, "again")) < 0.7 * total(rows(name, "goal"))


def test_with_the_whole_maze_charted_a_planner_takes_a_shortest_way(rows):
    shortest = [len(Layout.generate(seed, 9).shortest_way()) - 1 for seed in range(12)]
    for name in ("dfs", "frontier"):
        assert [row["steps"] for row in rows(name, "again")] == shortest


def test_an_explorer_forgets_a_maze_when_the_next_phase_has_another():
    two = protocol("layout_seed = 1", "layout_seed = 2", "layout_seed = 2", top="")
    for row in explore(explorers=["dfs", "frontier"], protocol=two, mazes=4).rows:
        assert row["reached"]
        assert row["dfs_consistency"] == 1 or row["participant"] == "frontier"


@pytest.mark.parametrize("name", [*TABULAR, "ppo", "ppo-icm"])
def test_an_explorer_walks_alike_in_two_mazes_until_it_sees_a_difference(name):
    """It is loaded for one maze, and put in another that differs only behind a wall."""
    maps = "S....#..\n.#.#.#..\n.....#..", "#########\n#S....##.\n#.#.#.#..\n#.....###"
    envs = [buildworld.make("Maze-v0", layout=each, view="cells", phase="free", horizon=80) for each in maps]
    paths = []
    for loaded_for, played_in in (envs, envs[::-1]):
        agent = buildworld.load_agent(name, loaded_for, "builder")
        agent.reset(3)
        path = np.array(play(agent, played_in))
        paths.append((path - path[0]).tolist())
    assert paths[0] == paths[1]
    assert len(set(map(tuple, paths[0]))) > 5


@pytest.mark.parametrize("name", ["dfs", "frontier"])
@pytest.mark.parametrize("seed", range(4))
def test_an_explorer_that_is_not_told_of_new_phases_still_finds_the_gummy(name, seed):
    env = buildworld.make("Maze-v0", layout_seed=seed, view="cells", horizon=501)
    agent = buildworld.load_agent(name, env, "builder")
    agent.reset(seed)
    play(agent, env, phase="free")
    for phase in ("goal", "goal", "blocked"):
        assert play(agent, env, phase=phase)[-1] == Layout.generate(seed).goal


@pytest.mark.parametrize("name", TABULAR)
def test_an_explorer_that_is_walled_in_stays(name):
    env = buildworld.make("Maze-v0", layout="S#.", view="cells", phase="free", horizon=5)
    assert set(play(buildworld.load_agent(name, env, "builder"), env)) == {(0, 0)}


def test_they_are_ordinary_agents_and_name_their_view(command):
    words = "compare", "Maze-v0", "--episodes", 5, "--builder", "dfs"
    status, out, _ = command(*words, "--set", "view=cells", "size=7")
    assert status == 0
    assert all(name in out for name in [*TABULAR, "ppo-icm"])
    assert "set view=cells" in command(*words)[2]
    with pytest.raises(buildworld.UnfitError, match="view=cells"):
        buildworld.load_agent("ppo", buildworld.make("Maze-v0"), "builder")


def test_a_users_explorer_is_reset_once_and_told_of_phases_and_rewards():
    class Own:
        view, calls, rewards = "rays", [], []

        def reset(self, seed):
            self.calls.append("reset")

        def begin_phase(self, briefing):
            self.calls.append(briefing)

        def act(self, observation):
            assert {key: value.shape for key, value in observation.items()} == {"scene": (256,)}
            return 0

        def after_step(self, observation, reward, terminated, truncated):
            self.rewards.append(reward)

    own, phases = Own(), protocol('phase = "free"\nlimit = 4', "apples = true", top='layout = "SAG"')
    rows = explore(explorers={"mine": own}, protocol=phases, mazes=2).rows
    assert own.calls == 2 * ["reset", Briefing("free", False, True), Briefing("goal", True, False)]
    assert sum(own.rewards) == pytest.approx(2.2)
    assert {(row["participant"], row["source"], row["view"]) for row in rows} == {("mine", "agent", "rays")}
    assert (rows[1]["steps_to_goal"], rows[1]["actions_to_goal"]) == (2, 8)


@pytest.mark.parametrize(("act", "named"), [(lambda seen: 1 / 0, "ZeroDivision"), (lambda seen: 9, "9")])
def test_a_failing_explorer_is_named_and_nothing_is_written(act, named, tmp_path):
    with pytest.raises(buildworld.AgentFailedError, match=rf"(?s)mine failed at action 0 .*maze 0.*{named}"):
        explore(explorers={"mine": act}, mazes=1, out=tmp_path, logs=True)
    assert list(tmp_path.iterdir()) == []
