"""Guarantees 5 to 8: copying, writing to, misusing or drawing an environment does it no harm."""

import copy
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from ..core.arrays import Array
from ..core.errors import BuildWorldError
from ..core.world import BUILDER
from ..interfaces.batch import Batch
from ..interfaces.pettingzoo import AEC
from .subject import Script, SoloAsParallel, Subject, played, require, same

ROWS = 2


def _interfaces(subject: Subject) -> list[Any]:
    return [subject.parallel(), subject.batch(ROWS), *([] if subject.problem().solo else [subject.aec()])]


def _next_role(env: Any) -> str:
    return str(env.agent_selection if isinstance(env, AEC) else env.turn or BUILDER)


def _give(env: Any, actions: dict[str, Any]) -> Any:
    """One step through any interface, given one episode's actions."""
    if isinstance(env, AEC):
        return env.step(actions[env.agent_selection])
    if isinstance(env, Batch):
        return env.step({role: [action] * ROWS for role, action in actions.items()})
    return env.step(actions)


def _steps(env: Any, script: Script) -> Iterator[Any]:
    """Everything that an interface hands out, step by step."""
    for actions in script:
        outcome = _give(env, actions)
        seen = [env.observe(role) for role in env.problem.roles] if hasattr(env, "observe") else None
        flags = (env.success, env.done) if isinstance(env, Batch) else None
        yield outcome, seen, flags, env.last() if isinstance(env, AEC) else None, env.state()
        if isinstance(env, SoloAsParallel) and outcome[2][BUILDER]:
            return


def snapshots(subject: Subject) -> None:
    script = subject.script(0)
    cut = min(3, len(script) - 1)

    def future(env: Any) -> Any:
        return list(_steps(env, script[cut:])), env.reset(), list(_steps(env, script[:cut]))

    for env, other in zip(_interfaces(subject), _interfaces(subject), strict=True):
        env.reset(seed=0)
        list(_steps(env, script[:cut]))
        snapshot = env.get_state()
        copies = {"deepcopy": copy.deepcopy(env), "pickle": pickle.loads(pickle.dumps(env))}
        expected = future(env)
        env.set_state(snapshot)
        other.set_state(pickle.loads(pickle.dumps(snapshot)))
        for way, twin in (copies | {"set_state": env, "a pickled snapshot": other}).items():
            require(same(future(twin), expected), f"{type(env).__name__} continues differently after {way}")


def _arrays(value: Any) -> Iterator[Array]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays(item)


def _spoil(array: Array) -> None:
    if array.flags.writeable:
        array[...] = 1


def own_arrays(subject: Subject) -> None:
    script = subject.script(0)
    for kept, spoiled in zip(_interfaces(subject), _interfaces(subject), strict=True):
        handed, as_it_was = [], []
        kept.reset(seed=0)
        for array in _arrays(spoiled.reset(seed=0)):
            _spoil(array)
        for ours, theirs in zip(_steps(kept, script), _steps(spoiled, script), strict=True):
            handed.append(ours)
            as_it_was.append(copy.deepcopy(ours))
            for expected, array in zip(_arrays(ours), _arrays(theirs), strict=True):
                require(same(expected, array), "writing to an array that was handed out changed another")
                _spoil(array)
        kept.reset()
        require(same(handed, as_it_was), "an array changed after it was handed out")


def _refused(naming: str, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
    what = f"{call.__name__} with {arguments or keywords}"
    try:
        call(*arguments, **keywords)
    except BuildWorldError as error:
        require(naming in str(error), f"the error from {what} does not name {naming!r}: {error}")
    else:
        require(False, f"{what} was accepted")


def _bad_actions(space: Any) -> list[Any]:
    if isinstance(space, Discrete):
        return [-1, int(space.n), 2**70, 0.5, np.nan, "0", None, True, [0, 0]]
    if isinstance(space, MultiDiscrete):
        return [space.nvec, space.nvec * 0 - 1, space.nvec * 0.5, space.nvec[1:] * 0, 0, "0", None]
    not_finite = [np.full(space.shape, value) for value in (np.nan, np.inf)]
    return [*not_finite, np.zeros((7, *space.shape)), "0", None]


def bad_input(subject: Subject) -> None:
    for name, value in (("no_such_setting", 1), ("messages", 0), ("messages", 10**9), ("horizon", 1.5)):
        _refused(name, subject.problem, **{name: value})
    _refused("num_envs", subject.batch, 10**12)
    script = subject.script(0)
    for env, untouched in zip(_interfaces(subject), _interfaces(subject), strict=True):
        _refused("reset", env.step, script[0])
        _refused("nobody", env.observation_space, "nobody")
        for each in (env, untouched):
            each.reset(seed=0)
        for actions in script[:2]:
            role = _next_role(env)
            for bad in _bad_actions(env.action_space(role)):
                _refused(role, _give, env, actions | {role: bad})
            if not isinstance(env, AEC | SoloAsParallel):
                _refused("nobody", _give, env, actions | {"nobody": 0})
                _refused("architect" if env.turn is None else role, _give, env, {})
            _refused("seed", env.reset, seed=-1)
            ours, expected = (list(_steps(each, [actions])) for each in (env, untouched))
            require(same(ours, expected), "bad input changed the state")
        # With one agent, a batch's finished sub-environments wait for their reset.
        if not isinstance(env, AEC) and not (isinstance(env, Batch) and env.problem.solo):
            list(_steps(env, script[2:]))
            _refused("reset", _give, env, script[0])


def rendering(subject: Subject) -> None:
    script, plain = subject.script(0)[:6], subject.parallel()
    drawn, closed = subject.parallel("rgb_array"), subject.parallel("rgb_array")
    for env in (plain, drawn, closed):
        env.reset(seed=0)
    first = closed.render()
    require(first.dtype == np.uint8 and first.shape[2:] == (3,), "a picture must be uint8 [height, width, 3]")
    require(first.min() < first.max(), "the picture is blank")
    closed.close()
    require(same(drawn.render(), first), "two environments drew the same moment differently")
    for actions in script:
        require(same(played(drawn, [actions]), played(plain, [actions])), "rendering changed the episode")
        require(drawn.render().shape == first.shape, "the picture changes its size within an episode")
