import subprocess
import sys

import numpy as np
import pytest

import buildworld
from buildworld.display.drawing import blank, to_array
from buildworld.display.solids import Camera
from buildworld.stacking import GOALS, HELD_FLAGS, SKILL_NAMES, arrangement, table_of
from buildworld.stacking.mujoco import simulation
from buildworld.stacking.render.scene import draw_table
from buildworld.stacking.state import EDGE, GRIPPER, HALF, HELD, QUATERNIONS, RESTING, SIDE, VELOCITY

ID = "FetchStackGoal-v0"
ASIDE = [[-0.2, -0.2, HALF], [0.2, -0.2, HALF]]
TOWER, PYRAMID = 29, 26
STILL, SHUT, OPEN = [0, 0, 0, 0], [0, 0, 0, -1], [0, 0, 0, 1]


def started(cubes, gripper=(0, 0.2, 0.15), held=None, goal=TOWER, horizon=300, **settings):
    env = buildworld.make(ID, physics="mujoco", horizon=horizon, **settings)
    start = {"cubes": cubes, "held": held, "gripper": gripper if held is None else cubes[held]}
    env.reset(options={"start": start, "goal": goal})
    return env


def after(env, actions):
    for action in actions:
        env.step(action)
    return table_of(env.world_state())


def degrees_turned(table):
    return np.degrees(2 * np.arccos(np.abs(table.turns[:, 0]).clip(max=1)))


def test_the_spaces_are_those_of_quasi_static_physics_and_so_are_the_starts():
    fast, real = (buildworld.make_batch(ID, 50, physics=physics) for physics in ("quasi-static", "mujoco"))
    assert fast.observation_space("builder") == real.observation_space("builder")
    assert fast.action_space("builder") == real.action_space("builder")
    fast.reset(seed=3), real.reset(seed=3)
    np.testing.assert_equal(fast.observe("builder"), real.observe("builder"))


@pytest.mark.parametrize("held", [None, 0])
def test_a_free_hand_arrives_within_its_move(held):
    env = started([[0, 0, HALF if held is None else 0.1], *ASIDE], gripper=(0, 0, 0.1), held=held)
    assert after(env, [[1, -0.5, 0.2, 0]]).gripper == pytest.approx([0.05, -0.025, 0.11], abs=0.002)


def test_a_cube_is_taken_carried_and_dropped():
    env = started([[0, 0, HALF], *ASIDE], gripper=(0, 0, 0.075))
    assert after(env, [[0, 0, -1, -1]]).held == 0
    table = after(env, [[0, 0, 1, 0], [0, 1, 1, 0], *[[1, 0, 0, 0], [-1, 0, 0, 0]] * 20, *[STILL] * 50])
    assert table.held == 0
    assert table.cubes[0] == pytest.approx(table.gripper, abs=0.003)
    heights = [after(env, [OPEN]).cubes[0, 2] for _ in range(10)]
    assert heights[2] == pytest.approx(heights[0] - 9.81 / 2 * (0.085**2 - 0.005**2), abs=0.003)
    assert heights[-1] == pytest.approx(HALF, abs=0.001)


def test_a_cube_stays_in_the_fingers_at_full_speed_however_it_was_turned():
    states = started([[0, 0, HALF], *ASIDE], gripper=(0, 0, 0.06)).world_state()[None].repeat(19, axis=0)
    halves = np.radians(np.arange(-45, 50, 5)) / 2
    states[:, QUATERNIONS, 0], states[:, QUATERNIONS + 3, 0] = np.cos(halves), np.sin(halves)
    for action in ([0, 0, -0.7, -1], [1, 1, 1, -1], [-1, -1, 0.5, -1], [1, 0, 0, -1], [0, 1, 0, -1]):
        simulation.move(states, np.tile(np.float32(action), (len(states), 1)))
        assert (states[:, *HELD] == 0).all()
    assert np.abs(states[:, 0] - states[:, GRIPPER]).max() < 0.002


def test_only_friction_holds_a_cube(monkeypatch):
    model = simulation.mujoco.MjModel.from_xml_string(simulation.MJCF)
    model.geom_friction[model.geom_priority == 1] = 1e-4
    monkeypatch.setattr(simulation._workspace, "model", model)
    table = after(started([[0, 0, 0.15], *ASIDE], held=0), [SHUT] * 20)
    assert table.held == -1
    assert table.cubes[0, 2] < SIDE


def test_fingers_that_close_on_nothing_hold_nothing():
    table = after(started([[0, 0, HALF], *ASIDE]), [SHUT])
    assert (table.held, table.opening) == (-1, 0)
    assert table.spreads == pytest.approx(0, abs=1e-4)


def test_the_grasp_guide_takes_a_cube_within_reach_from_above_without_moving_it():
    env = started([[0, 0, HALF], *ASIDE], gripper=(0, -0.06, HALF))
    for _ in range(4):
        gripper = table_of(env.world_state()).gripper
        table = after(env, [[*(np.array([0.02, -0.02, HALF]) - gripper) / 0.05, -1]])
    assert table.held == 0
    assert table.cubes[0] == pytest.approx([0, 0, HALF], abs=0.001)


def test_open_fingers_can_be_lowered_around_a_cube_bit_by_bit_and_lift_off_it_before_they_leave():
    env = started([[0, 0, HALF], *ASIDE], gripper=(0.003, 0, 0.075))
    assert after(env, [[0, 0, -0.1, 1]] * 10).gripper[2] == pytest.approx(HALF, abs=1e-4)
    table = after(env, [[1, 0, 0, 1]] * 2)
    assert table.gripper == pytest.approx([0.053, 0, 0.054], abs=0.001)
    assert table.cubes[0] == pytest.approx([0, 0, HALF], abs=0.001)


@pytest.mark.parametrize("is_plain", [False, True])
def test_only_the_plain_grippers_servos_ignore_where_the_cubes_are(is_plain):
    batch, rng = buildworld.make_batch(ID, 200, physics="mujoco"), np.random.default_rng(0)
    batch.reset(seed=0)
    states = batch.world_state()
    states[:, GRIPPER] = states[:, 0] + rng.uniform((-0.03, -0.03, 0), 0.03, (200, 3))
    others = states.copy()
    others[:, :3], others[:, QUATERNIONS:] = states[::-1, :3], 0.5
    actions = rng.uniform(-1, 1, (200, 4)).astype(np.float32)
    ours, theirs = (simulation.command(each, actions, is_plain)[2] for each in (states, others))
    assert len(ours) == 200
    assert np.array_equal(ours, theirs) == is_plain


@pytest.mark.parametrize(
    ("gripper", "aside", "held"), [("plain", 0.003, 0), ("plain", 0.01, -1), ("assisted", 0.01, 0)]
)
def test_the_plain_gripper_takes_a_cube_only_if_its_fingers_get_round_it(gripper, aside, held):
    env = buildworld.make(ID, physics="mujoco", gripper=gripper)
    env.reset(options={"start": {"cubes": [[0, 0, HALF], *ASIDE], "gripper": [aside, 0, 0.06]}})
    table = after(env, [[0, 0, -0.7, -1], SHUT, [0, 0, 1, -1], [1, 1, 0, -1]])
    assert table.held == held
    assert (table.cubes[0, 2] > SIDE) == (held == 0)


@pytest.mark.parametrize(
    ("id", "settings", "named"),
    [
        (ID, {"gripper": "plain"}, "needs physics='mujoco'"),
        ("FetchStack-v0", {"gripper": "plain", "physics": "mujoco"}, "needs control='continuous'"),
        ("FetchTell-v0", {"gripper": "bare", "physics": "mujoco"}, "gripper.*plain"),
    ],
)
def test_the_plain_gripper_is_refused_where_it_means_nothing(id, settings, named):
    with pytest.raises(buildworld.SettingError, match=named):
        buildworld.make(id, **settings)


def test_the_hand_pushes_a_cube_as_far_as_the_wall_and_it_stays_in_the_space():
    env = started([[0.1, 0, HALF], *ASIDE], gripper=(0, 0, HALF))
    for _ in range(40):
        assert env.observation_space.contains(env.step([0.2, 0, 0, 0])[0])
    table = after(env, [])
    assert table.gripper[0] < EDGE - HALF
    assert after(env, [[-1, 0, 0, 0], *[STILL] * 20]).cubes[0] == pytest.approx([EDGE, 0, HALF], abs=0.01)


def test_the_hand_topples_a_tower():
    env = started(arrangement(TOWER), gripper=(-0.1, 0, 0.075))
    table = after(env, [*[[0.4, 0, 0, 0]] * 8, *[STILL] * 30])
    assert table.cubes[:, 2].max() < 0.1
    assert degrees_turned(table).max() > 45


@pytest.mark.parametrize("goal", [TOWER, PYRAMID])
def test_what_the_oracle_built_still_stands_after_200_simulated_moves(goal):
    batch = buildworld.make_batch(ID, 3, physics="mujoco", goal=goal, match="exact")
    oracle = buildworld.load_agent("oracle", batch, "builder")
    batch.reset(seed=0)
    while not batch.done.all():
        batch.step(oracle.act_batch(batch.observe("builder")))
    assert batch.success.all()
    built, states = batch.world_state(), batch.world_state()
    for move in range(200):
        states[:, *RESTING] = 0  # or the move would be skipped
        simulation.move(states, np.tile(np.float32([0, 0, move < 3, 0]), (3, 1)))
    assert np.abs(states[:, :3] - built[:, :3]).max() < 5e-4


@pytest.mark.parametrize(("offset", "height"), [(0.02, HALF + SIDE), (0.03, HALF)])
def test_a_cube_released_off_its_support_falls(offset, height):
    env = started([[0, offset, HALF + SIDE + 0.002], [0, 0, HALF], ASIDE[0]], held=0)
    table = after(env, [OPEN, [0, 0, 1, 0], *[STILL] * 30])
    assert table.cubes[0, 2] == pytest.approx(height, abs=0.001)


def test_a_leaning_tower_that_stands_in_quasi_static_physics_falls():
    env = started([[0, 0, HALF], [0.02, 0, HALF + SIDE], [0.04, 0, HALF + 2 * SIDE]])
    assert after(env, [STILL] * 40).cubes[2, 2] < 0.1


@pytest.mark.parametrize("is_plain", [False, True])
def test_skipping_moves_that_disturb_nothing_changes_nothing(is_plain):
    batch, rng = buildworld.make_batch(ID, 64, physics="mujoco"), np.random.default_rng(0)
    batch.reset(seed=0)
    states, skipped = batch.world_state(), 0
    for _ in range(30):
        actions = (rng.uniform(-1, 1, (64, 4)) - (0, 0, 0.2, 0)).clip(-1, 1).astype(np.float32)
        awake = states.copy()
        awake[:, *RESTING] = 0
        skipped += 64 - len(simulation.command(states.copy(), actions, is_plain)[0])
        simulation.move(states, actions, is_plain), simulation.move(awake, actions, is_plain)
        assert np.abs(states[:, :9] - awake[:, :9]).max() < 1e-3
    assert 100 < skipped < 64 * 30 - 100


@pytest.mark.parametrize("settings", [{}, {"control": "skills"}, {"gripper": "plain"}], ids=str)
def test_the_oracle_builds_every_goal(settings):
    batch = buildworld.make_batch(ID, 2, physics="mujoco", match="exact", **settings)
    oracle = buildworld.load_agent("oracle", batch, "builder")
    for goal in range(len(GOALS)):
        batch.reset(seed=2 * goal, options={"goal": goal})
        while not batch.done.all():
            batch.step(oracle.act_batch(batch.observe("builder")))
        assert batch.success.all()


def test_a_skill_ends_with_the_cubes_at_rest():
    env = started([[0, 0, HALF], [0.1, 0, HALF], [0, 0.1, HALF]], control="skills")
    table = after(env, map(SKILL_NAMES.index, ["take 0", "put on 1", "take 2", "put on 1"]))
    assert table.cubes == pytest.approx(np.array([[0.1, 0, HALF + SIDE * at] for at in (1, 0, 2)]), abs=0.003)
    assert env.world_state()[RESTING]


@pytest.mark.parametrize("gripper", ["assisted", "plain"])
def test_rough_play_stays_in_the_spaces_and_is_the_same_on_any_threads_and_in_any_chunks(
    gripper, monkeypatch
):
    one, many = (
        buildworld.make_batch(ID, 48, physics="mujoco", gripper=gripper, threads=threads)
        for threads in (1, 3)
    )
    oracle, rng = buildworld.load_agent("oracle", one, "builder"), np.random.default_rng(0)
    one.reset(seed=0), many.reset(seed=0)
    space = one.problem.world.state_space
    while not one.done.all():
        actions = oracle.act_batch(one.observe("builder")) + rng.normal(0, 0.5, (48, 4))
        one.step(actions)
        with monkeypatch.context() as patch:
            patch.setattr(simulation, "CHUNK", 5)
            many.step(actions)
        assert np.array_equal(one.world_state(), many.world_state())
        assert all(map(space.contains, one.world_state()))
        scenes = one.observe("builder")["observation"]
        held = scenes[:, HELD_FLAGS:] == 1
        assert np.abs(scenes[:, 13:HELD_FLAGS].reshape(-1, 3, 3)[held]).max(initial=0) < 0.085
    turned = [degrees_turned(table_of(state)).max() for state in one.world_state()]
    assert max(turned) > 45


@pytest.mark.parametrize("speed", [np.nan, 1e12, 5000])
def test_an_unstable_simulation_is_an_error_that_changes_nothing(speed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batch = buildworld.make_batch(ID, 3, physics="mujoco")
    batch.reset(seed=0)
    batch._game.states[1, VELOCITY] = speed
    before = batch.world_state(), batch.observe("builder")
    with pytest.raises(buildworld.EpisodeError, match="unstable"):
        batch.step(np.ones((3, 4)))
    np.testing.assert_equal((batch.world_state(), batch.observe("builder")), before)
    assert not any(tmp_path.iterdir())
    batch.reset(seed=0)
    batch.step(np.ones((3, 4)))


def test_a_start_with_the_hand_in_a_cube_is_refused():
    started([[0, 0, HALF], *ASIDE], gripper=(0, 0, HALF))
    with pytest.raises(buildworld.SettingError, match="inside cube 0"):
        started([[0, 0, HALF], *ASIDE], gripper=(0.02, 0, HALF))


def test_an_unknown_physics_is_refused():
    with pytest.raises(buildworld.SettingError, match=r"physics.*mujoco"):
        buildworld.make(ID, physics="bullet")


def test_the_picture_shows_how_a_cube_has_turned():
    def picture(turn):
        canvas = blank((520, 400), (0, 0, 0))
        draw_table(canvas, canvas.get_rect(), table._replace(turns=np.array([turn] * 3)))
        return to_array(canvas)

    def width(frame):
        return (frame[..., 0] > frame[..., 2].astype(int) + 60).any(axis=0).sum()  # of the red cube

    def about_z(degrees):
        return np.cos(np.radians(degrees) / 2), 0, 0, np.sin(np.radians(degrees) / 2)

    table = after(started([ASIDE[0], [0, 0, HALF], ASIDE[1]], gripper=(-0.2, 0.2, 0.15)), [])
    facing, cornerwise = (width(picture(about_z(Camera(1).azimuth + more))) for more in (0, 45))
    assert cornerwise / facing == pytest.approx(2**0.5, abs=0.1)


def test_it_loads_mujoco_only_when_asked_and_needs_no_opengl():
    script = f"""
import sys, buildworld
buildworld.make({ID!r})
assert "mujoco" not in sys.modules
sys.modules["glfw"] = sys.modules["OpenGL"] = None
env = buildworld.make({ID!r}, physics="mujoco")
env.reset(seed=0)
env.step([0, 0, -1, -1])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_without_mujoco_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    monkeypatch.delitem(sys.modules, simulation.__name__)
    monkeypatch.delattr(buildworld.stacking.mujoco, "simulation")
    with pytest.raises(buildworld.MissingExtraError, match=r"pip install .*\[mujoco\]"):
        buildworld.make(ID, physics="mujoco")
