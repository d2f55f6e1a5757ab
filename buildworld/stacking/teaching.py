"""The two teaching worlds: the architect shows the goal on a table of its own, or tells it in words."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete

from ..core.arrays import Array, Observation
from ..core.checks import whole_number
from ..core.errors import SettingError
from ..core.world import ARCHITECT, Moment, Showing, Telling, World
from . import words
from .config import Config, checked
from .english import instruction_from_english, instruction_to_english
from .goals import GOAL_BITS, GOALS
from .instructions import INSTRUCTION_LENGTH, WORDS, clear_description, fitting_goals
from .predicates import COUNT, bits_of
from .starts import Setup, ShowSetup, start_both
from .world import fetch_stack

MAX_DEMO_MOVES = 1000

_TOKENS = ", ".join(f"{token} ({word or 'padding'})" for token, word in enumerate(WORDS))
_GRAMMAR = (
    f"The tokens are {_TOKENS}. "
    "An instruction is up to three clauses from the bottom up, and then padding. "
    "A clause is one word for a cube, close or on, and one word for another cube. "
    "For the top of a pyramid, the last clause is a cube and across. The word apart stands alone."
)


@cache
def _fullest_goals() -> Array:
    """For each set of predicates, the index of the goal that asks for most of them and for no other."""
    is_within = GOAL_BITS & ~np.arange(2**COUNT)[:, None] == 0
    return np.asarray((is_within * GOALS.sum(axis=1)).argmax(axis=1))


def _shown_goals(observations: Observation) -> Array:
    """What the demonstration ends with. That may be more than the architect's goal, which it then meets."""
    achieved = observations["demo_scenes"][..., -COUNT:]  # a scene ends with its predicates
    return np.asarray(GOALS[_fullest_goals()[bits_of("the demonstration", achieved)]])


@cache
def _clear_instructions() -> Array:
    return np.array([clear_description(goal) for goal in range(len(GOALS))])[_fullest_goals()]


def _tell(goals: Array) -> Array:
    return np.asarray(_clear_instructions()[bits_of("the goal", goals)])


def _told_goals(observations: Observation) -> Array:
    """The first goal that fits the words, or `apart` if none does."""
    return np.asarray(GOALS[fitting_goals(observations["instruction"]).argmax(axis=-1)])


def _setup_both(setup: Callable[[Mapping[str, Any]], Setup], options: Mapping[str, Any]) -> ShowSetup:
    try:
        own = setup({"start": options.get("architect_start")})
    except SettingError as error:
        raise SettingError(f"in architect_start, {error}") from None
    return ShowSetup(*setup(options), own.start)


def _draw(config: Config, moment: Moment) -> Array:
    from .teaching_render import draw_showing, draw_telling  # pygame loads only when something is drawn

    return (draw_telling if moment.own_state is None else draw_showing)(config, moment)


def _showing_text(config: Config, moment: Moment) -> str:
    assert moment.own_state is not None
    action = words.action_in_words(config, moment.signal)
    shown = f"demonstration {moment.signalled}/{moment.signal_steps}, action {action}"
    lines = ["the architect's table:", *words.sentences(moment.own_state), shown, "the builder's table:"]
    return words.text(config, moment, lines)


def _telling_text(config: Config, moment: Moment) -> str:
    said = "none yet" if moment.signal is None else instruction_to_english(moment.signal)
    return words.text(config, moment, [f"instruction: {said}"])


def _with_grammar(describe: Callable[..., str], role: str, scene: Array, goal: Array | None) -> str:
    return describe(role, scene, goal) + (f" {_GRAMMAR}" if role == ARCHITECT else "")


def fetch_show(
    control: str = "continuous",
    match: str = "required",
    reward: str = "cubes",
    goal: Any = None,
    demo_moves: int | None = None,
    physics: str = "quasi-static",
) -> World:
    """The architect demonstrates on a table of its own, and then the builder stacks cubes."""
    world = fetch_stack(control, match, reward, goal, physics)
    config = checked(control, match, reward, goal, physics)
    moves = world.horizon if demo_moves is None else whole_number("demo_moves", demo_moves, 1, MAX_DEMO_MOVES)
    return replace(
        world,
        signal=Showing(moves, start_both, _shown_goals),
        settings={**world.settings, "demo_moves": moves},
        options=(*world.options, "architect_start"),
        setup=partial(_setup_both, world.setup),
        draw=partial(_draw, config),
        text=partial(_showing_text, config),
    )


def fetch_tell(
    control: str = "continuous",
    match: str = "required",
    reward: str = "cubes",
    goal: Any = None,
    physics: str = "quasi-static",
) -> World:
    """The architect gives an instruction in words, and then the builder stacks cubes."""
    world = fetch_stack(control, match, reward, goal, physics)
    config = checked(control, match, reward, goal, physics)
    assert world.describe is not None
    tokens = MultiDiscrete([len(WORDS)] * INSTRUCTION_LENGTH)
    return replace(
        world,
        signal=Telling(tokens, _tell, _told_goals, instruction_to_english, instruction_from_english),
        draw=partial(_draw, config),
        text=partial(_telling_text, config),
        describe=partial(_with_grammar, world.describe),
    )
