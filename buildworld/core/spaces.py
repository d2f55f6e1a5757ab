"""What each role observes."""

from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from .world import Showing, World

ActionSpace = Discrete | Box | MultiDiscrete
Space = TypeVar("Space", bound=ActionSpace)


def own_copy(space: Space) -> Space:
    """Each space has its own generator, so no two agents or environments may share one."""
    twin: Any
    if isinstance(space, Box):
        twin = Box(space.low, space.high, dtype=space.low.dtype.type)
    else:
        twin = Discrete(space.n) if isinstance(space, Discrete) else MultiDiscrete(space.nvec)
    return twin  # type: ignore[no-any-return]


def _padded(space: Discrete | Box, count: int) -> Box | MultiDiscrete:
    """`count` values in a row, or padding. It is flat, as SB3 takes any other box for a picture."""
    if isinstance(space, Discrete):
        return MultiDiscrete(np.full(count, space.n + 1))
    low, high = np.minimum(space.low, 0).ravel(), np.maximum(space.high, 0).ravel()
    return Box(np.tile(low, count), np.tile(high, count), dtype=low.dtype.type)


def architect_space(world: World, message_every: int) -> Dict:
    parts: dict[str, Any] = {
        "scene": own_copy(world.architect_scene_space or world.scene_space),
        "goal": own_copy(world.goal_space),
    }
    if world.signal is None:
        action = world.action_space
        parts["builder_action"] = Discrete(action.n + 1) if isinstance(action, Discrete) else own_copy(action)
    if message_every > 1:
        parts["countdown"] = Discrete(message_every)
    return Dict(**parts, turn=Discrete(2))


def builder_space(world: World, messages: int) -> Dict:
    scene, goal, signal = world.scene_space, world.goal_space, world.signal
    if world.solo is not None:
        low, high = world.solo.observation(scene.low, goal.low), world.solo.observation(scene.high, goal.high)
        return Dict({key: Box(low[key], high[key], dtype=low[key].dtype.type) for key in low})
    heard: dict[str, Any]
    if signal is None:
        heard = {"message": Discrete(messages + 1)}
    elif isinstance(signal, Showing):
        heard = {
            "demo_scenes": _padded(scene, signal.moves + 1),
            "demo_actions": _padded(world.action_space, signal.moves),
        }
    else:
        heard = {"instruction": own_copy(signal.tokens)}
    return Dict(scene=own_copy(scene), **heard, turn=Discrete(2))
