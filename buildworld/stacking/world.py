"""The stacking world, put together from its parts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.arrays import Array
from ..core.world import Moment, Rules, Solo, World
from . import oracle, physics, predicates, skills, words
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
from .rules import CUBES, EXACT, FIRST_GOAL, GRIPPER, HELD, HIGH, LOW, NOTHING, OPENING, SLOTS, SPARSE
from .starts import start

_CONTINUOUS = Rules(
    start=start,
    move=physics.step,
    holds=predicates.holds,
    reward=predicates.reward,
    scene=write_scene,
    goal=write_goal,
    read=read,
    moves_to_go=oracle.motions_to_go,
    success="last",
    key="stacking continuous",
)
_SKILLS = replace(_CONTINUOUS, move=skills.perform, moves_to_go=oracle.skills_to_go, key="stacking skills")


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


def fetch_stack(
    control: str = "skills", match: str = "required", reward: str = "cubes", goal: Any = None
) -> World:
    """The builder stacks cubes with a gripper, guided by the architect's symbols."""
    config = checked(control, match, reward, goal)
    has_skills, state_space = config.control == "skills", _state_space(config)
    return World(
        rules=_SKILLS if has_skills else _CONTINUOUS,
        state_space=state_space,
        scene_space=_scene_space(),
        goal_space=Box(0, 1, (predicates.COUNT,)),
        action_space=Discrete(len(config.action_names)) if has_skills else Box(-1, 1, (4,)),
        action_names=config.action_names,
        horizon=HORIZONS[config.control],
        settings={"goal": goal if goal is None or isinstance(goal, str) else config.goals},
        goal_settings=("goal", "match", "reward"),
        options=("start", "goal"),
        setup=config.setup,
        controller=partial(oracle.controller, config.control),
        goals=GOALS,
        blind_goal=config.blind_goal,
        draw=partial(_draw, config),
        text=partial(words.text, config),
        describe=partial(words.describe, config, state_space.low),
    )


def fetch_stack_goal(
    control: str = "continuous", match: str = "required", reward: str = "cubes", goal: Any = None
) -> World:
    """One agent stacks cubes with a gripper, and is given the goal."""
    world = fetch_stack(control, match, reward, goal)
    solo = Solo(
        scene_keys={"observation": slice(0, ACHIEVED), "achieved_goal": slice(ACHIEVED, SCENE_SIZE)},
        goal_key="desired_goal",
        compute_reward=partial(predicates.compute_reward, match, reward),
    )
    return replace(world, solo=solo)
