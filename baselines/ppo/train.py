"""The PPO loop."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from tqdm import tqdm

import buildworld
from buildworld import Problem, Run, SettingError, derive_seed, load_agent

from .agent import Inputs, Policy, action_count
from .config import Config

MAX_ROUND_BYTES = 2**32


def train(
    id: str = "BuildWorld-v0",
    config: Config = Config(),  # noqa: B008 - it is frozen
    *,
    out: str | Path,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train one role into the run folder `out`, or resume the run that is there."""
    from ..runs.recorder import Recorder, planned_run  # these need the [baselines] extra
    from .feed import Feed
    from .learner import Learner, isolated

    if isinstance(config.partner, os.PathLike):  # so that the run's record says which folder
        config = dataclasses.replace(config, partner=os.fspath(config.partner))
    role = config.role
    problem = trainable_problem(id, config, **settings)
    env = buildworld.make_sb3(id, config.episodes, role, config.partner, **problem.given)

    recorder = Recorder(planned_run(out, "ppo", problem, config, seed), overwrite)
    if recorder.finished:
        return recorder.run
    feed = Feed(env, config.shaping if role == "architect" else 0.0)
    with isolated():
        learner = Learner(feed, env.horizon, config, derive_seed(seed, "weights"))
        learner.restore(recorder.checkpoint)
        done = len(recorder.metrics)
        with tqdm(
            range(done, config.rounds), "PPO", config.rounds, initial=done, disable=not progress
        ) as bar:
            for round in bar:
                rate = config.rate * (1 - round / config.rounds)
                scores = learner.play_and_learn(derive_seed(seed, "round", round), rate)
                counts = {"round": round + 1, "episodes": config.episodes * (round + 1)}
                recorder.save(counts | scores, learner.checkpoint())
                bar.set_postfix(success=f"{scores['success']:.2f}", refresh=False)

    weights = learner.network(feed.inputs.features)._asdict()
    policy = Policy(problem, role, config.units, weights)
    if role == "architect":
        return recorder.finish(problem, policy, load_agent(config.partner, problem, "builder"), weights)
    return recorder.finish(problem, load_agent(config.partner, problem, "architect"), policy, weights)


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    problem: Problem = buildworld.make(id, **settings).problem
    if problem.solo:
        other = "train explorer" if problem.id == "Maze-v0" else "gcrl"
        raise SettingError(f"this PPO trains beside a partner, and {problem.id} has one agent: try {other}")
    if config.role == "builder":
        problem = problem.changed(**{"share_reward": True} | settings)
    action_count(problem, config.role)
    if config.role == "builder" and not problem.share_reward:
        raise SettingError("a PPO builder learns from the task's reward: leave out share_reward=False")
    inputs = Inputs(problem, config.role)
    needed = 4 * config.episodes * problem.horizon * (inputs.features + inputs.symbols)
    if needed > MAX_ROUND_BYTES:
        raise SettingError(
            f"a round of episodes={config.episodes} would hold {needed / 2**30:,.0f} GiB with these "
            f"settings, and the limit is {MAX_ROUND_BYTES // 2**30} GiB: use fewer episodes"
        )
    return problem
