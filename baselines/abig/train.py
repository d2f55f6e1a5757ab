"""The ABIG loop."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import buildworld
from buildworld import RandomAgent, Run, derive_seed, episode_seeds

from .config import Config
from .frames import Frame, play
from .parts import can_be_stored, make_architect, make_builder, restore, trainable_problem, weights_of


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
    from ..descent import check_device  # these need the [baselines] extra
    from ..runs.recorder import Recorder, planned_run

    problem = trainable_problem(id, config, **settings)
    check_device(config.device)
    architect = make_architect(problem, config)
    builder = make_builder(problem, config, derive_seed(seed, "builder") % 2**32)
    babbler = RandomAgent(problem.action_space("architect"))
    guide = babbler if config.control == "no-intent" else architect
    iterations = 0 if config.control == "untrained" else config.iterations

    recorder = Recorder(planned_run(out, "abig", problem, config, seed), overwrite)
    if recorder.finished:
        return recorder.run
    if not restore("builder", builder, recorder.checkpoint):
        recorder.metrics.clear()
    if progress and not can_be_stored(builder):
        tqdm.write("the builder has no weights() and load_weights(), so the run will not hold it", sys.stderr)

    def frame(name: str, speaker: buildworld.Agent, episodes: int, iteration: int) -> Frame:
        return play(problem, speaker, builder, episode_seeds(seed, episodes, name, iteration))

    def modelling_frame(iteration: int) -> None:
        reactions = frame("modelling", babbler, config.modelling_episodes, iteration).seen_by_builder
        architect.model_builder(reactions, derive_seed(seed, "architect", iteration))

    done = len(recorder.metrics)
    with tqdm(range(done, iterations), "ABIG", iterations, initial=done, disable=not progress) as bar:
        for iteration in bar:
            if guide is architect:  # without intent, nothing reads the model before the evaluation
                modelling_frame(iteration)
            guided = frame("guiding", guide, config.guiding_episodes, iteration)
            metrics = _metrics(iteration, guided, config, int(problem.no_action()))
            builder.imitate(guided.seen_by_builder)
            recorder.save(metrics, weights_of("builder", builder))
            bar.set_postfix(success=f"{guided.success:.2f}", refresh=False)

    modelling_frame(iterations)
    weights = weights_of("architect", architect) | weights_of("builder", builder)
    return recorder.finish(problem, architect, builder, weights)


def _metrics(iteration: int, guided: Frame, config: Config, actions: int) -> dict[str, float]:
    taken = guided.seen_by_builder.actions
    return {
        "iteration": iteration + 1,
        "episodes": (config.modelling_episodes + config.guiding_episodes) * (iteration + 1),
        "success": guided.success,
        "rarest_action": float(np.bincount(taken, minlength=actions).min() / len(taken)),
    }
