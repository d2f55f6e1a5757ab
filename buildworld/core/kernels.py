"""A world's rules as they were when it was made, and the compiled loops that play them."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .jit.cache import Key
from .jit.compiler import borrowed, kernel, rule, unchecked_rule
from .jit.constants import CODE, constants
from .jit.pinning import key_over, pinned_rules
from .rng import Stream, next_bits
from .world import Rules, Showing, World

_FUNCTIONS = [field.name for field in fields(Rules) if field.name != "success"]
_CACHED_ROWS = 256  # their states and scenes stay in the nearest cache
SHORTCUTS: dict[Rules, Callable[[Array, Array, Any], bool]] = {}
"""For a batch, `shortcut(state, scene, action)` plays a move that cannot meet or undo a goal, and mends the
scene. Given another move, it changes nothing and returns False. It serves rules with no `reward` or
`architect_scene`, and is kept apart from them so that rules made with `replace` have none."""


def _functions(rules: Rules, *more: Any) -> tuple[Any, ...]:
    return *(getattr(rules, name) for name in _FUNCTIONS), *more


def key_of(rules: Rules, *more: Any) -> Key | None:
    """The key for a kernel over a problem's rules, and over more rules or plain values."""
    return key_over(_functions(rules, *more))


def pinned(world: World) -> World:
    """The world with its rules as they are now, whatever becomes of the values that they read."""
    signal, simulator = world.signal, world.simulator
    *functions, start_both = pinned_rules(_functions(world.rules, world.start_both))
    return replace(
        world,
        rules=replace(world.rules, **dict(zip(_FUNCTIONS, functions, strict=True))),
        signal=replace(signal, start=start_both) if isinstance(signal, Showing) else signal,
        simulator=simulator and replace(simulator, planned_as=pinned(simulator.planned_as)),
    )


def values_read(world: World) -> dict[tuple[str, str], list[str]]:
    """The fingerprints of the values that a world's rules read, by rule and name."""
    found = constants(*_functions(world.rules, world.start_both))
    return {(reader, name): values for (reader, name), values in found.items() if name != CODE}


class Kernels(NamedTuple):
    move_one: Callable[..., tuple[float, bool]]
    move_all: Callable[..., None]
    move_some: Callable[..., None]


@unchecked_rule
def _nothing(state: Array, out: Array) -> None:
    pass


@cache
def advancing(rules: Rules) -> Callable[[Array, Any], tuple[float, bool]]:
    """The rule for one whole move. It gives the reward, and whether the goal now holds."""
    move, holds = rule(rules.move), rule(rules.holds)
    reward = rules.reward and rule(rules.reward)

    def advance(state: Array, action: Any) -> tuple[float, bool]:
        move(state, action)
        met = bool(holds(state))
        return (1.0 if met else 0.0), met

    def advance_with_reward(state: Array, action: Any) -> tuple[float, bool]:
        move(state, action)
        return float(reward(state)), bool(holds(state))  # type: ignore[misc]

    return unchecked_rule(advance if reward is None else advance_with_reward)


@cache
def starting(rules: Rules, start_both: Callable[..., None] | None) -> Callable[..., None]:
    holds, scene, goal = rule(rules.holds), rule(rules.scene), rule(rules.goal)
    architect_scene = rule(rules.architect_scene or _nothing)
    draw_one = rule(rules.start)
    alone: Any = unchecked_rule(lambda state, own_state, rng, setup: draw_one(state, rng, setup))
    draw = rule(start_both or alone)

    @kernel(key_of(rules, start_both), nogil=True)
    def start(
        streams: Array,
        states: Array,
        own: Array,
        scenes: Array,
        views: Array,
        goals: Array,
        met: Array,
        setup: Any,
    ) -> None:
        streams, setup, states, own, scenes, views, goals = borrowed(
            (streams, setup, states, own, scenes, views, goals)
        )
        for row in range(len(states)):
            # The episode draws from a stream of its own, put in the row's place meanwhile. So however
            # much it draws, the next start says nothing about this goal.
            episode = next_bits(streams, row)
            following, streams[row] = streams[row], episode
            draw(states[row], own[row], Stream(streams, row), setup)
            streams[row] = following
            scene(states[row], scenes[row])
            architect_scene(states[row], views[row])
            goal(states[row], goals[row])
            met[row] = holds(states[row])

    return start


@cache
def moving(rules: Rules, width: int) -> Kernels:
    """`width` is the last axis of a state that has several, or 0. As a constant it makes moves quicker."""
    scene, architect_scene = rule(rules.scene), rule(rules.architect_scene or _nothing)
    advance, shortcut = advancing(rules), SHORTCUTS.get(rules)

    @unchecked_rule
    def move_and_look(state: Array, seen: Array, view: Array, action: Any) -> tuple[float, bool]:
        outcome = advance(state, action)
        scene(state, seen)
        architect_scene(state, view)
        return outcome

    @kernel(key_of(rules))
    def move_one(state: Array, seen: Array, view: Array, action: Any) -> tuple[float, bool]:
        return move_and_look(borrowed(state), borrowed(seen), borrowed(view), action)

    @kernel(key_of(rules, width, shortcut), nogil=True)
    def move_all(
        states: Array, scenes: Array, views: Array, actions: Array, rewards: Array, met: Array
    ) -> None:
        """`met` arrives with whether each goal held before."""
        states, scenes, views, actions = borrowed((states, scenes, views, actions))
        if width and states.shape[-1] != width:
            raise ValueError("these states are not this world's")
        if shortcut is None:
            for row in range(len(states)):
                rewards[row], met[row] = move_and_look(states[row], scenes[row], views[row], actions[row])
            return
        # Listing the rows that need a whole move spares a branch that cannot be predicted.
        listed = np.empty(_CACHED_ROWS, np.uint64)
        for first in range(0, len(states), _CACHED_ROWS):
            count = np.uint64(0)
            for at in range(first, min(first + _CACHED_ROWS, len(states))):
                listed[count] = each = np.uint64(at)
                count += np.uint64(not shortcut(states[each], scenes[each], actions[each]))
            for each in listed[:count]:
                met[each] = move_and_look(states[each], scenes[each], views[each], actions[each])[1]
        for row in range(len(states)):
            rewards[row] = met[row]

    @kernel(key_of(rules), nogil=True)
    def move_some(
        states: Array, scenes: Array, going: Array, actions: Array, rewards: Array, met: Array
    ) -> None:
        states, scenes, actions = borrowed((states, scenes, actions))
        for row in range(len(states)):
            if going[row]:
                rewards[row], met[row] = advance(states[row], actions[row])
                scene(states[row], scenes[row])

    return Kernels(move_one, move_all, move_some)


@cache
def looking(rules: Rules) -> Callable[[Array, Array], None]:
    scene = rule(rules.scene)

    @kernel(key_of(rules))
    def look(states: Array, scenes: Array) -> None:
        for row in range(len(states)):
            scene(states[row], scenes[row])

    return look
