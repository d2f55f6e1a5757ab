"""Training an explorer."""

from typing import Any

import numpy as np

import buildworld
from buildworld import Problem, Run, SettingError, derive_seed
from buildworld.extend import check_memory

from ...runs.harness import train_function
from ...runs.recorder import Recorder
from .agent import ACTIONS, FrameStack, Policy
from .config import Config

ID = "Maze-v0"


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    from ...nn.icm import ICM  # these need the [baselines] extra
    from ...ppo.learner import ResumablePPO, isolated
    from .curiosity import CuriousEnv

    plain = buildworld.make_sb3(problem.id, config.rows, **problem.given)
    frames = FrameStack(problem, config.frames)
    with isolated():
        icm = ICM(frames.scene, frames.features, ACTIONS, derive_seed(seed, "curiosity"))
        env = CuriousEnv(plain, frames, icm, config.curiosity)
        ppo = ResumablePPO(env, config.steps, config.of_ppo, derive_seed(seed, "weights"))
        if recorder.checkpoint:
            ppo.restore(recorder.checkpoint)
            icm.state.restore(recorder.checkpoint)

        def play_and_learn(round: int, apples: bool) -> dict[str, float]:
            env.set_options({"apples": apples})  # a sub-environment that ends goes on with the settings' own
            learning_rate = config.learning_rate * (1 - round / config.rounds)
            scores = ppo.play_and_learn(derive_seed(seed, "round", round, int(apples)), learning_rate)
            env.train_icm(config.batch)
            return scores

        for round in recorder.progress_bar(len(recorder.metrics), config.rounds):
            dense, sparse = play_and_learn(round, apples=True), play_and_learn(round, apples=False)
            episodes = dense["episodes"] + sparse["episodes"] + (round and recorder.metrics[-1]["episodes"])
            scores = {"success": sparse["success"], "success_with_apples": dense["success"]}
            checkpoint = ppo.checkpoint() | icm.state.checkpoint()
            recorder.save({"round": round + 1, "episodes": episodes} | scores, checkpoint)

    network = ppo.network(frames.features)._replace(symbols=np.zeros((1, config.units), np.float32))
    return recorder.finish(problem, None, Policy(problem, config, network._asdict()), network._asdict())


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    if (named := buildworld.make(id).problem.id) != ID:
        raise SettingError(f"an explorer is trained in {ID}, not in {named}")
    settings.setdefault("view", "cells")
    problem: Problem = buildworld.make(id, **settings).problem
    if problem.settings["view"] == "pixels":
        raise SettingError("this explorer does not take pictures: set view=cells or rays, or use train mappo")
    if problem.settings["phase"] == "free":
        raise SettingError("an explorer is trained to find the gummy, and phase=free has none: leave it out")
    floats = config.rows * config.steps * FrameStack(problem, config.frames).features
    check_memory("a round", 4 * floats, "use fewer rows, steps or frames")
    return problem


train = train_function("explorer", ID, Config(), trainable_problem, learn)


def shipped_as(run: Run) -> str:
    return f"{'ppo-icm' if run.config['curiosity'] else 'ppo'}/{run.id}"
