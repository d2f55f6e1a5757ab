"""RL²: recurrent PPO over whole trials with strangers, on the practice split of first contact."""

from dataclasses import dataclass
from typing import Any, Literal

import buildworld
from buildworld import Problem, Run, SettingError
from buildworld.conventions import SUITES, Scenario

from . import mappo
from .mappo import load
from .mappo.rollout import Pairing
from .mappo.train import learn_pairings
from .runs.harness import train_function
from .runs.recorder import Recorder

__all__ = ["Config", "load", "shipped_as", "train", "trainable_problem"]

SUITE = SUITES["first-contact-v0"]


@dataclass(frozen=True, kw_only=True)
class Config(mappo.Config):
    """MAPPO's settings, with RL²'s defaults."""

    role: Literal["architect", "builder"] = "architect"
    """Who learns. A builder is given the task's reward, in training only."""
    memory: Literal["none", "episode", "trial"] = "trial"
    trial_episodes: int = SUITE.episodes
    lookahead: bool = True
    symmetric: bool = True
    units: int = 32
    rounds: int = 220
    num_envs: int = 78
    minibatches: int = 24
    gae_lambda: float = 0.5
    log_barrier: float = 0.005
    marginal_entropy: float = 0.0


def _scenarios(id: str, config: Config) -> list[Scenario]:
    scenarios = [each for each in SUITE.scenarios_for(config.role, "practice") if each.id == id]
    if not scenarios:
        ids = ", ".join(dict.fromkeys(each.id for each in SUITE.scenarios))
        raise SettingError(f"{SUITE.name} has no scenario in {id}: train rl2 in one of {ids}")
    if config.num_envs < len(scenarios):
        raise SettingError(f"num_envs must be at least {len(scenarios)}, one for each scenario")
    return scenarios


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    scenarios = _scenarios(problem.id, config)
    pairings = [Pairing(each.problem, each.partner(config.role, "practice")) for each in scenarios]
    return learn_pairings(pairings, config, seed, recorder)


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    """That of the world's first scenario."""
    asked: Problem = buildworld.make(id, **settings).problem
    problem = mappo.trainable_problem(id, config, **_scenarios(asked.id, config)[0].settings)
    changed = [name for name in settings if asked.settings[name] != problem.settings[name]]
    if changed or config.partner != Config.partner:
        name = changed[0] if changed else "partner"
        raise SettingError(f"rl2 takes its settings and partners from {SUITE.name}: leave out {name}")
    return problem


train = train_function("rl2", "BuildWorld-v0", Config(), trainable_problem, learn)


def shipped_as(run: Run) -> str:
    return f"rl2/{run.id}-{run.config['role']}"
