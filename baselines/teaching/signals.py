"""What passes from a teacher to a learner."""

from typing import Any, NamedTuple

import numpy as np

from buildworld import AgentError, Array, SettingError
from buildworld.stacking import INSTRUCTION_LENGTH, SCENE_SIZE, fitting_goals

from ..gcrl.views import ACTIONS

MODALITIES = SHOWING, TELLING = "demonstrations", "instructions"


class Demonstration(NamedTuple):
    """T moves in the teacher's scene. It does not say what they were for."""

    scenes: Array  # [T + 1, 34]
    actions: Array  # [T, 4]


Signal = Demonstration | Array
"""An instruction is its 9 tokens."""


class Episode(NamedTuple):
    """What a learner learns from. It has no rewards: a learner works out its own."""

    scenes: Array  # [T + 1, 34]
    actions: Array  # [T, 4]
    goal: int
    """The row of GOALS that the learner took it to be for, rightly or not."""
    is_demonstration: bool


def _demonstration(given: Any, horizon: int) -> Demonstration:
    form = (
        f"a demonstration must have scenes [T + 1, {SCENE_SIZE}] and actions [T, {ACTIONS}] of finite "
        f"numbers, for a T from 1 to horizon={horizon}"
    )
    try:
        scenes, actions = (np.array(part, np.float32) for part in (given.scenes, given.actions))
    except (TypeError, ValueError) as error:
        raise AgentError(f"{form}: {error}") from None
    moves = actions.size // ACTIONS
    if (scenes.shape, actions.shape) != (
        (moves + 1, SCENE_SIZE),
        (moves, ACTIONS),
    ) or not 0 < moves <= horizon:
        raise AgentError(f"{form}, and the teacher's have the shapes {scenes.shape} and {actions.shape}")
    if not (np.isfinite(scenes).all() and np.isfinite(actions).all()):
        raise AgentError(f"{form}, and the teacher's hold NaN or infinity")
    return Demonstration(scenes, actions.clip(-1, 1))


def _instruction(given: Any) -> Array:
    try:
        is_one = fitting_goals(given).ndim == 1
    except SettingError as error:
        raise AgentError(f"the teacher's signal is no Demonstration(scenes, actions), and {error}") from None
    if not is_one:
        raise AgentError(f"an instruction is {INSTRUCTION_LENGTH} tokens, not {np.shape(given)}")
    return np.array(given, np.int64)


def bare_signal(given: Any, modality: str, horizon: int) -> Signal:
    """A checked copy of a teacher's signal, without whatever else the teacher's object holds."""
    shows = hasattr(given, "scenes") and hasattr(given, "actions")
    signal = _demonstration(given, horizon) if shows else _instruction(given)
    if shows != (modality == SHOWING):
        other = SHOWING if shows else TELLING
        raise AgentError(
            f"the schedule asks for {modality}, and the teacher gives {other}: "
            f"use --schedule {other}, or give it signal(goal, modality)"
        )
    return signal
