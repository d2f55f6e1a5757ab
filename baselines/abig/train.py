"""The ABIG loop: modelling frames and guiding frames, in turn."""

import sys
from collections.abc import Iterable
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from tqdm import tqdm

from buildworld import Agent, Problem, RandomAgent, Run, SettingError, derive_seed, make
from buildworld.extend import check_memory

from ..parts import part_to_train
from ..runs.harness import Train, train_function
from ..runs.recorder import Recorder
from .agents import Architect
from .analysis.measures import History
from .config import Config
from .frames import Frame, Frames
from .variants import ABIG, Variant, can_be_stored, restore, weights_of


def iterated_guiding(frames: Frames, architect: Architect, guide: Agent, builder: Any, log: "Log") -> None:
    """`guide` sends the messages of the guiding frames. In plain ABIG it is the architect."""
    config, seed = frames.config, frames.seed
    iterations = 0 if config.control == "untrained" else config.iterations
    for iteration in log.remaining(iterations):
        if config.control != "no-intent":  # random messages need no model of the builder
            reactions = frames.modelling(builder, iteration)
            architect.model_builder(reactions.seen_by_architect, derive_seed(seed, "architect", iteration))
        guided = frames.guiding(guide, builder, iteration)
        log.measure(builder, guided)
        builder.imitate(guided.seen_by_builder)
        log.save(builder)

    reactions = frames.modelling(builder, iterations)  # the builder has changed since the last one
    architect.model_builder(reactions.seen_by_architect, derive_seed(seed, "architect", iterations))


class Log:
    """A row of metrics and a checkpoint for each iteration."""

    def __init__(self, problem: Problem, config: Config, seed: int, recorder: Recorder) -> None:
        self._recorder, self._actions = recorder, int(problem.no_action())
        self._episodes = config.modelling_episodes + config.guiding_episodes
        self.history = History(problem, seed, recorder)

    def remaining(self, iterations: int) -> Iterable[int]:
        """`range(iterations)`, from the last checkpoint on."""
        left: Iterable[int] = self._recorder.progress_bar(len(self._recorder.metrics), iterations)
        return left

    def measure(self, builder: Any, guided: Frame) -> None:
        """Before the builder learns, so that a row describes the builder that earned its success."""
        number, taken = len(self._recorder.metrics) + 1, guided.seen_by_builder.actions
        self._row = {
            "iteration": number,
            "episodes": self._episodes * number,
            "success": guided.success,
            "rarest_action": float(np.bincount(taken, minlength=self._actions).min() / len(taken)),
            **self.history.add(builder),
        }

    def save(self, builder: Any) -> None:
        self._recorder.save(self._row, weights_of(builder=builder) | self.history.arrays())


def learn(variant: Variant, problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    if {each.name for each in fields(config)} != {each.name for each in fields(variant.config)}:
        own = f"{variant.config.__module__.removesuffix('.config')}.Config"
        raise SettingError(f"{variant.name} needs a {own}: this one has other settings")
    if config.device != "cpu":
        from ..nn.optim import check_device  # torch is slow to import

        check_device(config.device)

    variant = variant.for_channel(problem.message_every)
    architect = variant.make_architect(problem, config)
    guide: Agent = variant.guide(architect, problem.messages, config)
    if config.control == "no-intent":
        guide = RandomAgent(problem.action_space("architect"))
    part = partial(part_to_train, resuming=bool(recorder.checkpoint))
    builder = variant.make_builder(problem, config, derive_seed(seed, "builder") % 2**32, part)
    if not restore("builder", builder, recorder.checkpoint):
        recorder.metrics.clear()
    if recorder.progress and not can_be_stored(builder):
        tqdm.write("the builder has no weights() and load_weights(), so the run will not hold it", sys.stderr)

    log = Log(problem, config, seed, recorder)
    iterated_guiding(Frames(problem, config, seed), architect, guide, builder, log)

    bits = log.history.add(builder)
    weights = weights_of(architect=architect, builder=builder) | log.history.arrays()
    return recorder.finish(problem, architect, builder, weights, bits)


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    problem: Problem = make(id, **settings).problem
    problem.require_channel("ABIG")
    if problem.timing != "turns":
        raise SettingError("ABIG needs timing='turns': its builder answers the message of the same move")
    if not isinstance(problem.action_space("builder"), Discrete):
        raise SettingError(f"ABIG needs a builder with discrete actions, and that of {problem.id} has none")
    episodes = max(config.modelling_episodes, config.guiding_episodes)
    floats = episodes * problem.horizon * (problem.world.scene_space.low.size + problem.messages)
    check_memory(f"a frame of {episodes} episodes", 4 * floats, "use fewer episodes")
    return problem


def train_function_of(variant: Variant) -> Train[Config]:
    loop = partial(learn, variant)
    return train_function(variant.name, "BuildWorld-v0", variant.config(), trainable_problem, loop)


train = train_function_of(ABIG)
