"""A world's public model: its rules over a batch of states, for architects that plan."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from numba.extending import overload

from .actions import action_gate
from .arrays import Array
from .errors import ActionError, SettingError
from .jit.cache import Key
from .jit.compiler import copy_into, kernel, rule, unchecked_rule
from .kernels import advancing, key_of
from .world import BUILDER, Rules, World

Function = TypeVar("Function", bound=Callable[..., Any])


class Dynamics(NamedTuple):
    """A model's rules for one state, for compiled planners. They do not check their arguments.

    They are the same at every size of a world, so a planner that closes over them compiles once for all.
    """

    move: Callable[[Array, Any], None]
    """`move(state, action)` carries out the builder's action in place."""
    scene: Callable[[Array, Array], None]
    """`scene(state, out)` writes what the builder would see."""
    moves_to_go: Callable[[Array], float]
    key: Key | None
    """Names these rules for `buildworld.kernel`."""


@dataclass(frozen=True, eq=False)
class Model:
    """Four functions over N states at once. Numba code can call each of them too."""

    from_observation: Callable[[Any], Array]
    """The states behind an architect's observations, or one state for one observation (N = 1). Compiled
    code, which has no such dictionaries, passes the pair `(scenes, goals)`."""
    step: Callable[[Array, Any], tuple[Array, Array]]
    """`step(states, actions)` gives the states after the builder's actions, and the rewards [N]."""
    builder_scene: Callable[[Array], Array]
    """What the builder would see in each state."""
    moves_to_go: Callable[[Array], Array]
    """An estimate [N] of the moves that each state needs. It is 0 just where the goal holds."""
    action_space: Discrete | Box
    """The builder's."""
    key: Key | None = field(default=None, init=False)
    """Names this model for `buildworld.kernel`. A model that is made with `replace` has none."""

    @cached_property
    def dynamics(self) -> Dynamics:
        """A world's model has the world's own rules here. Any other goes through its batched functions."""
        step, builder_scene, moves_to_go = self.step, self.builder_scene, self.moves_to_go

        def move(state: Array, action: Any) -> None:
            copy_into(state, step(state[None].copy(), np.full(1, action))[0])

        def scene(state: Array, out: Array) -> None:
            copy_into(out, builder_scene(state[None].copy()))

        estimate = rule(lambda state: moves_to_go(state[None].copy())[0])
        return Dynamics(rule(move), rule(scene), estimate, None)

    def __deepcopy__(self, memo: Any) -> "Model":
        """It never changes, and what is compiled over it serves every copy of a planner."""
        return self


def _also_compiled(compiled: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have Numba code that calls the decorated function run `compiled` instead."""

    def register(function: Function) -> Function:
        overload(function, strict=False)(lambda *arguments: compiled)
        return function

    return register


@unchecked_rule
def _check_states(states: Array, low: Array, high: Array) -> None:
    if states.shape[1:] != low.shape:
        raise SettingError("states must have the shape that model.from_observation gives them")
    values, lows, highs = states.ravel(), low.ravel(), high.ravel()
    inside = True
    for row in range(len(states)):
        entries = values[row * len(lows) : (row + 1) * len(lows)]
        for entry in range(len(lows)):
            inside &= (lows[entry] <= entries[entry]) & (entries[entry] <= highs[entry])
    if not inside:
        raise SettingError("a state is out of this world's bounds: it comes from elsewhere, or was edited")


@unchecked_rule
def _check_actions(actions: Array, rows: int, shape: Any, least: Any, most: Any) -> None:
    if actions.shape != (rows, *shape):
        raise ActionError("model.step needs one action for each state")
    for action in actions.flat:
        if not least <= action <= most:
            raise ActionError("model.step was given an action outside the builder's action space")


@cache
def _loops(rules: Rules) -> tuple[Callable[..., Any], ...]:
    """The four functions as kernels. Bounds and shapes are arguments, so one compilation serves all sizes."""
    read, scene, estimate = rule(rules.read), rule(rules.scene), rule(rules.moves_to_go)
    advance, key = advancing(rules), key_of(rules)

    @kernel(key)
    def read_all(scenes: Array, goals: Array, shapes: Any, low: Array, high: Array) -> Array:
        if (scenes.shape[1:], goals.shape[1:]) != shapes or len(scenes) != len(goals):
            raise SettingError("the scene and goal do not have the shapes of this architect's observation")
        states = np.empty((len(scenes), *low.shape), low.dtype)
        for row in range(len(states)):
            copy_into(states[row], low)
            read(scenes[row], goals[row], states[row])
        _check_states(states, low, high)
        return states

    @kernel(key)
    def step_all(states: Array, actions: Array, limits: Any, low: Array, high: Array) -> tuple[Array, Array]:
        _check_states(states, low, high)
        _check_actions(actions, len(states), *limits)
        following, rewards = states.copy(), np.empty(len(states), np.float32)
        for row in range(len(states)):
            rewards[row] = advance(following[row], actions[row])[0]
        return following, rewards

    @kernel(key)
    def scene_all(states: Array, shape: Any, dtype: Any, low: Array, high: Array) -> Array:
        _check_states(states, low, high)
        scenes = np.empty((len(states), *shape), dtype)
        for row in range(len(states)):
            scene(states[row], scenes[row])
        return scenes

    @kernel(key)
    def estimate_all(states: Array, low: Array, high: Array) -> Array:
        _check_states(states, low, high)
        moves = np.empty(len(states), np.float32)
        for row in range(len(states)):
            moves[row] = estimate(states[row])
        return moves

    return read_all, step_all, scene_all, estimate_all


_models: dict[tuple[Rules, str], Model] = {}


def model_of(world: World) -> Model:
    """Worlds that differ only in their goals share a model, and so the planners compiled over it."""
    view = world.architect_scene_space or world.scene_space
    bounds = world.state_space.low.tobytes() + world.state_space.high.tobytes()
    boxes = world.state_space, view, world.scene_space, world.goal_space
    keys = world.solo and (world.solo.scene_keys, world.solo.goal_key)
    spaces = [(box.shape, box.dtype) for box in boxes], world.action_space, keys
    form = hashlib.sha256(bounds + repr(spaces).encode()).hexdigest()
    rules = world.rules
    if (rules, form) not in _models:
        model = _models[rules, form] = _build(world, view)
        dynamics = Dynamics(rule(rules.move), rule(rules.scene), rule(rules.moves_to_go), key_of(rules))
        vars(model).update(key=key_of(rules, form), dynamics=dynamics)
    return _models[rules, form]


def _build(world: World, view: Box) -> Model:
    read_all, step_all, scene_all, estimate_all = _loops(world.rules)
    low, high, space = world.state_space.low, world.state_space.high, world.action_space
    shapes = view.shape, world.goal_space.shape
    shape, dtype = world.scene_space.shape, world.scene_space.dtype
    span = (0, int(space.n) - 1) if isinstance(space, Discrete) else (space.low.min(), space.high.max())
    limits = (space.shape, *span)

    def batch_of(name: str, values: Any, like: Box) -> Array:
        array = np.ascontiguousarray(values, like.dtype)
        if array.shape[-len(like.shape) :] != like.shape or array.ndim > len(like.shape) + 1:
            raise SettingError(f"{name} must have shape {like.shape} in each row, not {array.shape} in all")
        return array.reshape(-1, *like.shape)

    @_also_compiled(lambda observation: read_all(observation[0], observation[1], shapes, low, high))
    def from_observation(observation: Mapping[str, Any]) -> Array:
        if world.solo is not None and "scene" not in observation:
            observation = world.solo.scene_and_goal(observation)
        if "goal" not in observation:
            raise SettingError("the model needs an architect's observation, and this one has no goal")
        scenes = batch_of("scene", observation["scene"], view)
        goals = batch_of("goal", observation["goal"], world.goal_space)
        return np.asarray(read_all(scenes, goals, shapes, low, high))

    @_also_compiled(lambda states, actions: step_all(states, actions, limits, low, high))
    def step(states: Array, actions: Any) -> tuple[Array, Array]:
        states = batch_of("states", states, world.state_space)
        actions = action_gate(BUILDER, space, len(states))(actions)
        following, rewards = step_all(states, actions, limits, low, high)
        return following, rewards

    @_also_compiled(lambda states: scene_all(states, shape, dtype, low, high))
    def builder_scene(states: Array) -> Array:
        return np.asarray(scene_all(batch_of("states", states, world.state_space), shape, dtype, low, high))

    @_also_compiled(lambda states: estimate_all(states, low, high))
    def moves_to_go(states: Array) -> Array:
        return np.asarray(estimate_all(batch_of("states", states, world.state_space), low, high))

    return Model(from_observation, step, builder_scene, moves_to_go, space)
