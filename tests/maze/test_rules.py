import numpy as np
import pytest

import buildworld
from buildworld.maze import PHASES, Layout, cell_of, layout_of, phase_of, pose_of

FORWARD, BACKWARD, LEFT, RIGHT = range(4)
RING = "SA.G\n.##.\n....\n"
PILLARS = "......\n.#..#.\n..S#..\n.#....\n...#.#\n#.....\n"


def walked(actions, **settings):
    env = buildworld.make("Maze-v0", **{"view": "rays"} | settings)
    env.reset(seed=0)
    return env, [env.step(action) for action in actions]


def test_a_move_is_a_fifth_of_a_cell_and_a_turn_is_fifteen_degrees():
    _, steps = walked([FORWARD] * 3 + [BACKWARD, LEFT] + [RIGHT] * 24, layout=RING)
    poses = [info["pose"] for *_, info in steps]
    assert poses[:4] == [(0.5, 0.7, 90), (0.5, 0.9, 90), (0.5, 1.1, 90), (0.5, 0.9, 90)]
    assert [pose[2] for pose in poses[4:]] == [heading % 360 for heading in range(75, 450, 15)]
    assert [info["cell"] for *_, info in steps[:4]] == [(0, 0), (0, 0), (0, 1), (0, 0)]


def test_the_cells_view_moves_by_cells_and_shows_what_is_beside_the_walker():
    env, steps = walked([BACKWARD, FORWARD, FORWARD, RIGHT], layout=RING, view="cells", apples=True)
    assert [observation["scene"].tolist() for observation, *_ in steps] == [
        [0, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1],
        [0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0],
        [1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0],
    ]
    assert (cell_of(env), pose_of(env)) == ((0, 2), (0.5, 2.5, 180))


def test_an_apple_is_eaten_once_and_the_gummy_ends_the_episode():
    _, steps = walked([FORWARD, BACKWARD, FORWARD, FORWARD, FORWARD], layout=RING, view="cells", apples=True)
    assert [step[1:3] for step in steps] == [(0.1, False), (0, False), (0, False), (0, False), (1, True)]


def test_the_free_phase_has_no_gummy_and_ends_only_by_time():
    _, steps = walked([FORWARD] * 4, layout=RING, view="cells", phase="free", horizon=4)
    assert [step[1:4] for step in steps] == [(0, False, False)] * 3 + [(0, False, True)]
    assert not any(observation["scene"][4:12].any() for observation, *_ in steps)


def test_the_blocked_phase_walls_the_shortest_way():
    env, steps = walked([FORWARD] * 3, layout=RING, view="cells", phase="blocked")
    assert layout_of(env) == Layout.from_ascii(RING)
    assert (layout_of(env).blocked, cell_of(env), steps[-1][0]["scene"][12]) == (((0, 1),), (0, 0), 1)


@pytest.mark.parametrize(
    "layout", [PILLARS, Layout.generate(0, 7, 1).to_ascii()], ids=["pillars", "corridors"]
)
def test_a_walker_keeps_out_of_walls_and_enters_only_neighbouring_cells(layout):
    batch = buildworld.make_batch("Maze-v0", 128, layout=layout, phase="free", view="rays", resolution=(2, 2))
    batch.reset(seed=0)
    poses = []
    for actions in np.random.default_rng(0).choice(4, (1500, 128), p=[0.55, 0.1, 0.15, 0.2]):
        batch.step(actions)
        poses.append(batch.info["pose"][:, :2])
    poses, walls = np.array(poses), np.pad(Layout.from_ascii(layout).walls, 1, constant_values=True)
    for corner in [(-1, -1), (-1, 1), (1, -1), (1, 1)]:
        assert not walls[*np.floor(poses + 1 + 0.2995 * np.array(corner)).astype(int).T].any()
    assert np.abs(np.diff(poses.astype(int), axis=0)).sum(axis=2).max() == 1
    assert np.linalg.norm(np.diff(poses, axis=0), axis=2).max() < 0.201
    assert len(np.unique(poses.astype(int).reshape(-1, 2), axis=0)) == (~walls).sum()


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_walker_slides_along_walls_and_past_door_frames(turns):
    env, _ = walked([RIGHT] * turns + [FORWARD] * 60, layout="S.....\n######", phase="free")
    assert pose_of(env)[:2] == (0.7, 5.7)
    # It is off the middle of its cell, and walks straight at the corner of the wall.
    env, _ = walked(
        [RIGHT] * 6 + [FORWARD] * 2 + [LEFT] * 6 + [FORWARD] * 20, layout="S...\n.###", phase="free"
    )
    assert cell_of(env) == (0, 3)


def test_an_episodes_seed_names_one_maze_for_all_phases():
    env, mazes = buildworld.make("Maze-v0", view="cells"), set()
    for seed in range(5):
        seen = set()
        for phase in PHASES:
            for apples in (False, True):
                env.reset(seed=seed, options={"phase": phase, "apples": apples})
                assert phase_of(env) == phase
                seen.add((layout_of(env), pose_of(env)))
        assert len(seen) == 1
        mazes |= seen
    assert len(mazes) == 5


def test_layout_seed_fixes_the_maze_apart_from_the_episode():
    batch = buildworld.make_batch("Maze-v0", 3, view="cells", layout_seed=7, size=(9, 11), loops=0.3)
    batch.reset(seed=0)
    assert {layout_of(batch, row) for row in range(3)} == {Layout.generate(7, (9, 11), 0.3)}


@pytest.mark.parametrize("phase", ["goal", "blocked"])
def test_a_trail_of_apples_leads_along_a_shortest_way(phase):
    env = buildworld.make("Maze-v0", view="cells", phase=phase, apples=True)
    for seed in range(10):
        (observation, _), rewards, ended = env.reset(seed=seed), [], False
        layout = layout_of(env).in_phase(phase)
        while not ended:
            side = int(np.argmax(observation["scene"][4:8] + observation["scene"][8:12]))
            observation, reward, ended, truncated, _ = env.step(side)
            rewards += [reward] * (side < LEFT)
            assert not truncated
        assert rewards == [0.1] * (layout.distances[layout.goal] - 1) + [1]


@pytest.mark.parametrize("view", ["cells", "rays"])
def test_some_action_lowers_moves_to_go_from_any_pose(view):
    batch = buildworld.make_batch("GuidedMaze-v0", 256, view=view, layout=PILLARS, horizon=300)
    batch.reset(seed=0)
    model, states = batch.problem.model, batch.world_state()
    for actions in np.random.default_rng(0).choice(4, (300, 256), p=[0.55, 0.1, 0.15, 0.2]):
        states = model.step(states, actions)[0]
        before = model.moves_to_go(states)
        after = np.min(
            [model.moves_to_go(model.step(states, [action] * 256)[0]) for action in range(4)], axis=0
        )
        assert ((after < before) | (after == 0)).all()


def test_the_default_horizon_grows_where_the_oracle_needs_it():
    assert buildworld.make("Maze-v0").horizon == buildworld.make("Maze-v0", view="cells").horizon == 1800
    env = buildworld.make("Maze-v0", view="rays", resolution=(2, 2), size=61, loops=0, phase="blocked")
    oracle, (observation, _) = buildworld.load_agent("oracle", env, "builder"), env.reset(seed=0)
    for moves in range(env.horizon):  # noqa: B007
        observation, _, ended, *_ = env.step(oracle.act(observation))
        if ended:
            break
    assert ended
    assert moves > 1800
