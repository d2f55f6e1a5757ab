"""An observation in English, for agents that are language models."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..agents.loading import problem_of
from ..core.arrays import Observation
from ..core.errors import SettingError
from ..core.problem import Problem
from ..core.world import ARCHITECT


def _action_name(problem: Problem, action: Any) -> str:
    names = problem.world.action_names
    return f"{int(action)} ({names[int(action)]})" if names else str(np.round(action, 3).tolist())


def _choices(problem: Problem) -> str:
    space = problem.world.action_space
    if isinstance(space, Box):
        return f"an array of numbers between {space.low.tolist()} and {space.high.tolist()}"
    return "one of " + ", ".join(_action_name(problem, action) for action in range(space.n))


def describe(env: Any, role: str, observation: Observation) -> str:
    """What `role` observes, and what it may answer. Nothing is read from the running episode."""
    problem = problem_of(env)
    world, space = problem.world, problem.observation_space(role)
    try:
        seen = {key: np.asarray(observation[key], part.dtype) for key, part in space.items()}
    except (KeyError, TypeError, ValueError, IndexError):
        seen = {}
    if not space.contains(seen):
        raise SettingError(f"this is not one observation of the {role}'s, which has {', '.join(space)}")
    if world.solo is not None:
        seen = world.solo.scene_and_goal(seen)
    scene, goal = seen["scene"], seen.get("goal")
    if world.describe is not None:
        view = world.describe(role, scene, goal)
    else:
        view = f"The scene is {np.round(scene.astype(float), 3).tolist()}."
        view += "" if goal is None else f" The goal is {np.round(goal.astype(float), 3).tolist()}."

    if problem.solo:
        return f"{view} Choose an action: {_choices(problem)}."
    if role == ARCHITECT:
        action = seen["builder_action"]
        unmoved = isinstance(world.action_space, Discrete) and action == problem.no_action()
        intro = "You are the architect: you know the goal, and only the builder can act."
        heard = (
            "The builder has not acted yet."
            if unmoved
            else f"The builder's last action was {_action_name(problem, action)}."
        )
        ask = f"Send a message: a number from 0 to {problem.messages - 1}."
    else:
        message = seen["message"]
        intro = "You are the builder: only the architect knows the goal."
        heard = (
            "There is no message yet."
            if message == problem.messages
            else f"The architect's message is {message}."
        )
        ask = f"Choose an action: {_choices(problem)}."
    return " ".join([intro, view, heard, ask if seen["turn"] else "It is not your turn."])
