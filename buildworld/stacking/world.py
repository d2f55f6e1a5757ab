"""The stacking world, put together from its parts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.arrays import Array
from ..core.code import naming_extras
from ..core.jit.compiler import unchecked_rule
from ..core.world import Moment, Rules, Simulator, Solo, World
from . import oracle, predicates, skills, words
from .buttons import BUTTONS, PERSON_SETTINGS
from .config import HORIZONS, Config, checked
from .goals import GOALS
from .observations import (
    ACHIEVED,
    CUBE_OFFSETS,
    CUBE_POSITIONS,
    FINGER_OPENING,
    HELD_FLAGS,
    SCENE_SIZE,
    read,
    write_goal,
    write_scene,
)
from .physics import step
from .rules import (
    CUBES,
    EXACT,
    FIRST_GOAL,
    GRIPPER,
    HELD,
    HIGH,
    LOW,
    NOTHING,
    OPENING,
    SIMULATED_SLOTS,
    SLOTS,
    SPARSE,
    SPREADS,
    TURNS,
)
from .starts import start
from .vectors import FARTHEST, FASTEST

_CONTINUOUS = Rules(
    start=start,
    move=step,
    holds=predicates.holds,
    reward=predicates.reward,
    scene=write_scene,
    goal=write_goal,
    read=read,
    moves_to_go=oracle.motions_to_go,
    success="last",
)
_SKILLS = replace(_CONTINUOUS, move=skills.perform, moves_to_go=oracle.skills_to_go)


@unchecked_rule
def _already_moved(state: Array, action: Any) -> None:
    pass


_SIMULATED = replace(_CONTINUOUS, move=_already_moved)
ORACLE_RATE = 0.95
"""Under MuJoCo, at least."""


def _state_space(config: Config) -> Box:
    low, high = np.zeros((2, SLOTS, 3), np.float32)
    low[: GRIPPER + 1], high[: GRIPPER + 1] = LOW, HIGH
    low[HELD], high[HELD] = NOTHING, CUBES - 1
    high[OPENING] = high[FIRST_GOAL:] = 1
    low[EXACT] = high[EXACT] = config.match == "exact"
    low[SPARSE] = high[SPARSE] = config.reward == "sparse"
    return Box(low, high)


def _scene_space() -> Box:
    low, high = np.zeros(SCENE_SIZE, np.float32), np.ones(SCENE_SIZE, np.float32)
    low[:FINGER_OPENING], high[:FINGER_OPENING] = LOW, HIGH
    low[CUBE_POSITIONS:CUBE_OFFSETS], high[CUBE_POSITIONS:CUBE_OFFSETS] = LOW * CUBES, HIGH * CUBES
    span = (high - low)[CUBE_POSITIONS:CUBE_OFFSETS]
    low[CUBE_OFFSETS:HELD_FLAGS], high[CUBE_OFFSETS:HELD_FLAGS] = -span, span
    return Box(low, high)


def _draw(config: Config, moment: Moment) -> Array:
    from .render import draw  # pygame loads only when something is drawn

    return draw(config, moment)


def _draw_scene(blank: Array, scene: Array) -> Array:
    from .render import draw_scene

    return draw_scene(blank, scene)


def _under_mujoco(world: World, config: Config) -> World:
    with naming_extras('physics="mujoco"'):
        from . import simulation

    most = np.full((SIMULATED_SLOTS, 3), FASTEST, np.float32)
    most[SPREADS] = most[TURNS:] = FARTHEST
    low, high = world.state_space.low, world.state_space.high
    move = simulation.perform if config.control == "skills" else simulation.move
    return replace(
        world,
        rules=_SIMULATED,
        state_space=Box(np.vstack([low, -most[SLOTS:]]), np.vstack([high, most[SLOTS:]])),
        simulator=Simulator(
            simulation.begin, move, planned_as=world, oracle_rate=ORACLE_RATE, version=simulation.VERSION
        ),
    )


def _world(config: Config, goal: Any, solo: Solo | None) -> World:
    has_skills, state_space = config.control == "skills", _state_space(config)
    world = World(
        rules=_SKILLS if has_skills else _CONTINUOUS,
        state_space=state_space,
        scene_space=_scene_space(),
        goal_space=Box(0, 1, (predicates.COUNT,)),
        action_space=Discrete(len(config.action_names)) if has_skills else Box(-1, 1, (4,)),
        action_names=config.action_names,
        horizon=HORIZONS[config.control],
        settings={"goal": goal if goal is None or isinstance(goal, str) else config.goals},
        goal_settings=("goal", "match", "reward"),
        neutral_settings=("physics",),
        options=("start", "goal"),
        setup=config.setup,
        controller=partial(oracle.controller, config.control, config.physics),
        goals=GOALS,
        blind_goal=config.blind_goal,
        draw=partial(_draw, config),
        draw_scene=partial(_draw_scene, state_space.low),
        buttons=BUTTONS[config.control],
        person_settings=PERSON_SETTINGS[config.control],
        text=partial(words.text, config),
        describe=partial(words.describe, config, state_space.low),
        solo=solo,
    )
    return _under_mujoco(world, config) if config.physics == "mujoco" else world


def fetch_stack(
    control: str = "skills",
    match: str = "required",
    reward: str = "cubes",
    goal: Any = None,
    physics: str = "quasi-static",
) -> World:
    """The builder stacks cubes with a gripper, guided by the architect's symbols."""
    return _world(checked(control, match, reward, goal, physics), goal, None)


def fetch_stack_goal(
    control: str = "continuous",
    match: str = "required",
    reward: str = "cubes",
    goal: Any = None,
    physics: str = "quasi-static",
) -> World:
    """One agent stacks cubes with a gripper, and is given the goal."""
    solo = Solo(
        scene_keys={"observation": slice(0, ACHIEVED), "achieved_goal": slice(ACHIEVED, SCENE_SIZE)},
        goal_key="desired_goal",
        compute_reward=partial(predicates.compute_reward, match, reward),
    )
    return _world(checked(control, match, reward, goal, physics), goal, solo)
