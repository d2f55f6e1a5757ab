"""The ABIG loop."""

import sys
from dataclasses import fields
from functools import partial

import numpy as np
from tqdm import tqdm

import buildworld
from buildworld import Problem, RandomAgent, Run, SettingError, derive_seed, episode_seeds

from ..parts import part_to_train
from ..runs.harness import Train, train_function
from ..runs.recorder import Recorder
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


def learn(variant: Variant, problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    if {each.name for each in fields(config)} != {each.name for each in fields(variant.config)}:
        own = f"{variant.config.__module__.removesuffix('.config')}.Config"
        raise SettingError(f"{variant.name} needs a {own}: this one has other settings")
    if config.device != "cpu":
        from ..nn.optim import check_device  # torch is slow to import

        check_device(config.device)
    architect = make_architect(problem, config, variant)
    part = partial(part_to_train, resuming=bool(recorder.checkpoint))
    builder = make_builder(problem, config, derive_seed(seed, "builder") % 2**32, variant, part)
    babbler = RandomAgent(problem.action_space("architect"))
    guide = babbler if config.control == "no-intent" else variant.guide(architect, problem.messages, config)
    iterations = 0 if config.control == "untrained" else config.iterations

    if not restore("builder", builder, recorder.checkpoint):
        recorder.metrics.clear()
    if recorder.progress and not can_be_stored(builder):
        tqdm.write("the builder has no weights() and load_weights(), so the run will not hold it", sys.stderr)

    def frame(name: str, speaker: buildworld.Agent, episodes: int, iteration: int) -> Frame:
        return play(problem, speaker, builder, episode_seeds(seed, episodes, name, iteration))

    def modelling_frame(iteration: int) -> None:
        reactions = frame("modelling", babbler, config.modelling_episodes, iteration).seen_by_architect
        architect.model_builder(reactions, derive_seed(seed, "architect", iteration))

    done = len(recorder.metrics)
    history = History(problem, seed, done, recorder.checkpoint.get(PROTOCOLS), recorder.progress)
    for iteration in recorder.progress_bar(done, iterations):
        if guide is not babbler:  # without intent, nothing reads the model before the evaluation
            modelling_frame(iteration)
        guided = frame("guiding", guide, config.guiding_episodes, iteration)
        metrics = _metrics(iteration, guided, config, int(problem.no_action())) | history.add(builder)
        builder.imitate(guided.seen_by_builder)
        recorder.save(metrics, weights_of("builder", builder) | {PROTOCOLS: history.protocols})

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


def train_function_of(variant: Variant) -> Train[Config]:
    loop = partial(learn, variant)
    return train_function(variant.name, "BuildWorld-v0", variant.config(), trainable_problem, loop)


train = train_function_of(ABIG)
