"""The loop of SAC with hindsight replay."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

import buildworld
from buildworld import Problem, Run, SettingError
from buildworld.stacking import SCENE_SIZE

from ..runs.harness import train_function
from ..runs.recorder import Recorder
from .agent import SIZES
from .config import Config, Learning
from .scores import goal_scores
from .stored import ID, starting_weights
from .views import ACTIONS, FEATURES

MAX_BYTES = 2**32


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    from ..nn.optim import check_device  # these need the [baselines] extra
    from .learner import Learner

    check_device(config.device)
    learner, done, recent = Learner(problem, config, seed), 0, []
    if recorder.checkpoint:
        learner.restore(recorder.checkpoint)
        done = int(recorder.metrics[-1]["round"])

    for round in recorder.progress_bar(done, config.rounds):
        earned = learner.remember(learner.explore(round))
        learner.update(round)

        recent.append((learner.batch.success, earned))
        if len(recent) == config.checkpoint_every or round + 1 == config.rounds:
            (success, legible), recent = np.mean(recent, axis=(0, 2)).tolist(), []
            metrics = {"round": round + 1, "episodes": learner.replay.added, "success": success}
            recorder.save(metrics | ({"legible": legible} if config.bonus else {}), learner.checkpoint())

    policy = learner.sac.policy()
    scores = goal_scores(problem, policy.act_batch, seed)
    return recorder.finish(problem, None, policy, learner.sac.weights(), scores)


def trainable_problem(id: str, config: Learning, **settings: Any) -> Problem:
    problem: Problem = buildworld.make(id, **settings).problem
    shapes = {key: space.shape for key, space in problem.observation_space("builder").items()}
    if shapes != {key: (size,) for key, size in SIZES.items()}:
        raise SettingError(
            f"this learner needs the observations of {ID}, and {problem.id} has others: use that id"
        )
    if not isinstance(problem.action_space("builder"), Box):
        raise SettingError("this learner needs control='continuous'")
    floats = {
        f"buffer_episodes={config.buffer_episodes}": config.buffer_episodes
        * (problem.horizon + 1)
        * (SCENE_SIZE + ACTIONS),
        f"updates={config.updates} of batch={config.batch}": config.updates * config.batch * 4 * FEATURES,
    }
    for cause, count in floats.items():
        if 4 * count > MAX_BYTES:
            raise SettingError(
                f"{cause} would hold {4 * count / 2**30:,.0f} GiB with these settings, and the limit is "
                f"{MAX_BYTES // 2**30} GiB: use less"
            )
    if config.start_from is not None:
        starting_weights(config)  # refuses a bad one
    return problem


train = train_function("gcrl", ID, Config(), trainable_problem, learn)
