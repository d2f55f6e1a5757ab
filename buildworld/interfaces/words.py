"""An observation in English, for agents that are language models."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..agents.loading import problem_of_env
from ..core.arrays import Array, Observation
from ..core.errors import SettingError
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER, Telling

_INTROS = {
    ARCHITECT: "You are the architect: you know the goal, and only the builder can build it.",
    BUILDER: "You are the builder: only the architect knows the goal.",
}


def _action_name(problem: Problem, action: Any) -> str:
    names = problem.world.action_names
    return f"{int(action)} ({names[int(action)]})" if names else str(np.round(action, 3).tolist())


def _ask_for_action(problem: Problem) -> str:
    space = problem.world.action_space
    if isinstance(space, Box):
        choices = f"an array of numbers between {space.low.tolist()} and {space.high.tolist()}"
    else:
        choices = "one of " + ", ".join(_action_name(problem, action) for action in range(space.n))
    return f"Choose an action: {choices}."


def _arrival(every: int, countdown: int) -> str:
    if countdown == 0:
        return f"This message arrives, and the next to do so is in {every} moves."
    return f"This message is lost: the next to arrive is in {countdown} move{'s' * (countdown > 1)}."


def _guiding(problem: Problem, role: str, seen: Observation) -> tuple[str, str]:
    """What the role has last had from the other, and what it is asked for."""
    every = problem.message_every
    if role == BUILDER:
        if seen["message"] == problem.messages:
            why = " yet" if every == 1 else f": one arrives only every {every} moves"
            return f"There is no message{why}.", _ask_for_action(problem)
        return f"The architect's message is {seen['message']}.", _ask_for_action(problem)
    action, ask = seen["builder_action"], f"Send a message: a number from 0 to {problem.messages - 1}."
    if every > 1:
        ask = f"{_arrival(every, int(seen['countdown']))} {ask}"
    if isinstance(problem.world.action_space, Discrete) and action == problem.no_action():
        return "The builder has not acted yet.", ask
    return f"The builder's last action was {_action_name(problem, action)}.", ask


def _teaching(problem: Problem, role: str, seen: Observation) -> tuple[str, str]:
    """What the role has been given of the signal, and what it is asked for."""
    signal, ask = problem.world.signal, _ask_for_action(problem)
    if isinstance(signal, Telling):
        if role == ARCHITECT:
            return "", f"Send an instruction: whole numbers from 0 and below {signal.tokens.nvec.tolist()}."
        tokens = seen["instruction"]
        if not tokens.any():
            return "There is no instruction.", ask
        return f"The instruction is: {signal.in_words(tokens)}", ask
    if role == ARCHITECT:
        return "You show the goal in a scene of your own, and then the builder acts in its.", ask
    scenes = problem.demonstration(seen)[0]
    shown = scenes[max(np.flatnonzero(scenes.reshape(len(scenes), -1).any(axis=1)), default=0)]
    return f"The architect's demonstration has come to this. {_view(problem, BUILDER, shown, None)}", ask


def _view(problem: Problem, role: str, scene: Array, goal: Array | None) -> str:
    if problem.world.describe is not None:
        return problem.world.describe(role, scene, goal)
    view = f"The scene is {np.round(scene.astype(float), 3).tolist()}."
    return view + ("" if goal is None else f" The goal is {np.round(goal.astype(float), 3).tolist()}.")


def describe(env: Any, role: str, observation: Observation) -> str:
    """What `role` observes, and what it may answer. Nothing is read from the running episode."""
    problem = problem_of_env(env)
    space = problem.observation_space(role)
    try:
        seen = {key: np.asarray(observation[key], part.dtype) for key, part in space.items()}
        is_unchanged = all(np.allclose(value, observation[key]) for key, value in seen.items())
    except (KeyError, TypeError, ValueError, IndexError, OverflowError):
        seen, is_unchanged = {}, False
    if not (is_unchanged and space.contains(seen)):
        raise SettingError(
            f"this is not one observation of the {role}'s in this environment, which has {', '.join(space)}"
        )
    parts = problem.scene_and_goal(seen)
    view = _view(problem, role, parts["scene"], parts.get("goal"))
    if problem.solo:
        return f"{view} {_ask_for_action(problem)}"
    heard, ask = (_guiding if problem.has_channel else _teaching)(problem, role, seen)
    return " ".join(
        filter(None, [_INTROS[role], view, heard, ask if seen["turn"] else "It is not your turn."])
    )
