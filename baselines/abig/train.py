"""The ABIG loop."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import buildworld
from buildworld import Problem, RandomAgent, Run, SettingError, derive_seed, episode_seeds

from ..runs.recorder import Recorder, planned_run
from .config import Config
from .frames import Frame, play
from .history import History
from .parts import (
    ABIG,
    PROTOCOLS,
    Variant,
    can_be_stored,
    make_architect,
    make_builder,
    restore,
    trainable_problem,
    weights_of,
)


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
    """Train a pair into the run folder `out`, or resume the run that is there."""
    problem = trainable_problem(id, config, **settings)
    return iterate(ABIG, problem, config, out, seed, overwrite, progress)


def iterate(
    variant: Variant,
    problem: Problem,
    config: Config,
    out: str | Path,
    seed: int,
    overwrite: bool,
    progress: bool,
) -> Run:
    if {each.name for each in fields(config)} != {each.name for each in fields(variant.config)}:
        own = f"{variant.config.__module__.removesuffix('.config')}.Config"
        raise SettingError(f"{variant.name} needs a {own}: this one has other settings")
    if config.device != "cpu":
        from ..descent import check_device  # torch is slow to import

        check_device(config.device)
    architect = make_architect(problem, config, variant)
    builder = make_builder(problem, config, derive_seed(seed, "builder") % 2**32, variant)
    babbler = RandomAgent(problem.action_space("architect"))
    guide = babbler if config.control == "no-intent" else variant.guide(architect, problem.messages, config)
    iterations = 0 if config.control == "untrained" else config.iterations

    recorder = Recorder(planned_run(out, variant.name, problem, config, seed), overwrite)
    if recorder.finished:
        return recorder.run
    if not restore("builder", builder, recorder.checkpoint):
        recorder.metrics.clear()
    if progress and not can_be_stored(builder):
        tqdm.write("the builder has no weights() and load_weights(), so the run will not hold it", sys.stderr)

    def frame(name: str, speaker: buildworld.Agent, episodes: int, iteration: int) -> Frame:
        return play(problem, speaker, builder, episode_seeds(seed, episodes, name, iteration))

    def modelling_frame(iteration: int) -> None:
        reactions = frame("modelling", babbler, config.modelling_episodes, iteration).seen_by_architect
        architect.model_builder(reactions, derive_seed(seed, "architect", iteration))

    done = len(recorder.metrics)
    history = History(problem, seed, done, recorder.checkpoint.get(PROTOCOLS), progress)
    with tqdm(range(done, iterations), variant.name, iterations, initial=done, disable=not progress) as bar:
        for iteration in bar:
            if guide is not babbler:  # without intent, nothing reads the model before the evaluation
                modelling_frame(iteration)
            guided = frame("guiding", guide, config.guiding_episodes, iteration)
            metrics = _metrics(iteration, guided, config, int(problem.no_action())) | history.add(builder)
            builder.imitate(guided.seen_by_builder)
            recorder.save(metrics, weights_of("builder", builder) | {PROTOCOLS: history.protocols})
            bar.set_postfix(success=f"{guided.success:.2f}", refresh=False)

    modelling_frame(iterations)
    bits = history.add(builder)
    weights = weights_of("architect", architect) | weights_of("builder", builder)
    return recorder.finish(problem, architect, builder, weights | {PROTOCOLS: history.protocols}, bits)


def _metrics(iteration: int, guided: Frame, config: Config, actions: int) -> dict[str, float]:
    taken = guided.seen_by_builder.actions
    return {
        "iteration": iteration + 1,
        "episodes": (config.modelling_episodes + config.guiding_episodes) * (iteration + 1),
        "success": guided.success,
        "rarest_action": float(np.bincount(taken, minlength=actions).min() / len(taken)),
    }
