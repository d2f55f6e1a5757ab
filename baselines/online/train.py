"""The online loop."""

from typing import Any

import numpy as np

from buildworld import Problem, Run, SettingError, derive_seed, episode_seeds
from buildworld.extend import check_memory

from .. import abig
from ..abig.analysis.measures import History
from ..abig.frames import play
from ..abig_plus.variant import Babbling
from ..runs.harness import train_function
from ..runs.recorder import Recorder
from .config import Config
from .pair import Pair

ENDS = "ends"


def _stages(problem: Problem, config: Config) -> list[Problem]:
    """The problem under each task in turn."""
    world = problem.world
    if config.then and not world.goal_settings:
        raise SettingError(f"{problem.id} has no setting that chooses its task: leave `then` empty")
    stages = [problem]
    for task in config.then:
        try:
            stages.append(problem.changed(**{world.goal_settings[0]: task}))
        except SettingError as error:
            raise SettingError(f"in `then`, the tasks that follow: {error}") from None
        for name, value in stages[-1].settings.items():
            if name not in (*world.goal_settings, "horizon") and value != problem.settings[name]:
                raise SettingError(
                    f"{task} has {name}={value}, and the first task has not: set {name} for all"
                )
    return stages


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    problem = abig.trainable_problem(id, config.at_play, **settings)
    floats = 2 * config.window * problem.world.scene_space.low.size  # each agent has a window
    check_memory(f"window={config.window}", 4 * floats, "use a shorter one")
    _stages(problem, config)
    return problem


def learn(first: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    """The final score is on the first task again."""
    pair, stages = Pair(first, config, seed), _stages(first, config)
    pair.resume(recorder.checkpoint)
    done, total = len(recorder.metrics), len(stages) * config.iterations
    history = History(first, seed, recorder)
    ends = list(recorder.checkpoint.get(ENDS, ()))
    babbling = 1.0 if config.control == "no-intent" else config.babbling

    def success(problem: Problem) -> float:
        seeds = episode_seeds(seed, config.scored_episodes, "scored")
        return play(problem, pair.architect, pair.builder, seeds).success

    for iteration in recorder.progress_bar(done, total):
        stage, within = divmod(iteration, config.iterations)
        problem = stages[stage]
        if within == 0 or iteration == done:
            pair.start_task(problem)
        metrics = {"episodes": iteration * config.rounds * config.episodes, "success": success(problem)}
        metrics |= history.add(pair.builder)
        guide = Babbling(pair.architect, problem.messages, babbling)
        for number in range(0 if stage and config.control == "frozen" else config.rounds):
            seeds = episode_seeds(seed, config.episodes, "round", iteration, number)
            played = play(problem, guide, pair.builder, seeds)
            pair.learn(played, derive_seed(seed, "batches", iteration, number))
        if within == config.iterations - 1:
            ends.append(success(problem))
        recorder.save(metrics, pair.checkpoint() | history.arrays() | {ENDS: np.array(ends)})

    pair.start_task(first)
    scores = history.add(pair.builder)
    scores |= {f"end_of_task_{stage + 1}": float(end) for stage, end in enumerate(ends)}
    weights = pair.weights() | history.arrays()
    return recorder.finish(first, pair.architect, pair.builder, weights, scores)


train = train_function("abig-online", "BuildWorld-v0", Config(), trainable_problem, learn)
