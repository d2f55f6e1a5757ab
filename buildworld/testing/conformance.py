"""Guarantee 1: the libraries' own checkers pass."""

import contextlib
import importlib.util
import io
import warnings
from types import SimpleNamespace
from typing import Any

from gymnasium.utils.env_checker import check_env

from ..interfaces.making import make, make_aec, make_single
from .subject import Subject, played, require

# Under pytest, PettingZoo's checkers import one of its own deprecated modules.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from pettingzoo import test as pettingzoo_test
    from pettingzoo.test.state_test import state_test

ALLOWED_WARNINGS = (
    # The agents are called architect and builder.
    "We recommend agents to be named",
    # The two roles differ by design, and what they observe has named parts.
    "Agents have different (observation|action) space sizes",
    "Action space for each agent probably should be",
    "The class of action spaces is different",
    "Observation space for each agent probably should be",
    "Observation is not a NumPy array",
    # PettingZoo's checkers pass a reset option called "options".
    "ignored: unknown reset option 'options'",
    # SB3 takes every grid with channels for a photograph.
    r"It seems that your observation \w* ?is an image",
    r"It seems that your observation space \w* ?is an image",
    "The minimal resolution for an image is 36x36",
    "Treating image space as channels-last",
)


def _pettingzoo(subject: Subject) -> None:
    cycles = subject.problem().steps + subject.problem().horizon + 2
    pettingzoo_test.parallel_api_test(subject.parallel(), cycles)
    pettingzoo_test.api_test(subject.aec(), cycles)
    pettingzoo_test.parallel_seed_test(subject.parallel, cycles)
    pettingzoo_test.seed_test(subject.aec, cycles)
    state_test(subject.aec(), subject.parallel())
    if not subject.problem().has_channel:
        return  # the next checker wants the agents to alternate
    long_enough: dict[str, Any] = subject.settings | {"horizon": 10}
    makers = SimpleNamespace(
        parallel_env=lambda max_cycles: make(subject.id, max_cycles=max_cycles, **long_enough),
        env=lambda max_cycles: make_aec(subject.id, max_cycles=max_cycles, **long_enough),
    )
    pettingzoo_test.max_cycles_test(makers)


def _single_role(subject: Subject) -> None:
    problem = subject.problem()
    partner: dict[str, Any] = {} if problem.solo else {"partner": "random", "share_reward": True}
    for role in problem.roles:
        env = make_single(subject.id, role, **partner | subject.settings)
        check_env(env, skip_render_check=True)
        if importlib.util.find_spec("stable_baselines3"):
            from stable_baselines3.common.env_checker import check_env as check_for_sb3

            check_for_sb3(env)


def _spaces(subject: Subject) -> None:
    env = subject.parallel()
    for seed in range(5):
        start = (*env.reset(seed=seed), env.state())
        for observations, *_, state in [start, *played(env, subject.script(seed))]:
            require(env.state_space.contains(state), f"state() is outside state_space with seed {seed}")
            for role, observation in observations.items():
                for key, space in env.observation_space(role).items():
                    require(space.contains(observation[key]), f"the {role}'s {key} is outside its space")


def conformance(subject: Subject) -> None:
    _spaces(subject)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("error", UserWarning)
        for allowed in ALLOWED_WARNINGS:
            warnings.filterwarnings("ignore", f".*{allowed}")
        if not subject.problem().solo:
            _pettingzoo(subject)
        _single_role(subject)
