"""The compiled loops that play any world's rules. N is the number of rows."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .compiler import borrowed, kernel, rule, unchecked_rule
from .streams import Stream, next_bits
from .world import Rules


class Kernels(NamedTuple):
    start: Callable[..., None]
    move_one: Callable[..., tuple[float, bool]]
    move_all: Callable[..., tuple[Array, Array]]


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
def kernels_of(rules: Rules) -> Kernels:
    draw, holds, scene, goal = rule(rules.start), rule(rules.holds), rule(rules.scene), rule(rules.goal)
    architect_scene = rule(rules.architect_scene or _nothing)
    advance = advancing(rules)

    @kernel(rules.key)
    def start(
        streams: Array, setup: Any, states: Array, scenes: Array, views: Array, goals: Array, met: Array
    ) -> None:
        streams, setup, states, scenes, views, goals = borrowed(
            (streams, setup, states, scenes, views, goals)
        )
        for row in range(len(states)):
            # The episode draws from a stream of its own, put in the row's place meanwhile. So however
            # much it draws, the next start says nothing about this goal.
            episode = next_bits(streams, row)
            following, streams[row] = streams[row], episode
            draw(states[row], Stream(streams, row), setup)
            streams[row] = following
            scene(states[row], scenes[row])
            architect_scene(states[row], views[row])
            goal(states[row], goals[row])
            met[row] = holds(states[row])

    @unchecked_rule
    def move_and_look(state: Array, seen: Array, view: Array, action: Any) -> tuple[float, bool]:
        outcome = advance(state, action)
        scene(state, seen)
        architect_scene(state, view)
        return outcome

    @kernel(rules.key)
    def move_one(state: Array, seen: Array, view: Array, action: Any) -> tuple[float, bool]:
        return move_and_look(borrowed(state), borrowed(seen), borrowed(view), action)

    @kernel(rules.key)
    def move_all(states: Array, scenes: Array, views: Array, actions: Array) -> tuple[Array, Array]:
        rewards, met = np.empty(len(states), np.float32), np.empty(len(states), np.bool_)
        states, scenes, views, actions = borrowed((states, scenes, views, actions))
        for row in range(len(states)):
            rewards[row], met[row] = move_and_look(states[row], scenes[row], views[row], actions[row])
        return rewards, met

    return Kernels(start, move_one, move_all)
