"""A run of SAC with hindsight replay: its rounds, metrics and checkpoints. `sac.py` has the algorithm."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

import buildworld
from buildworld import Array, Batch, Problem, Run, SettingError, derive_seed
from buildworld.extend import check_memory
from buildworld.stacking import SCENE_SIZE

from ..runs.harness import train_function
from ..runs.recorder import Recorder
from .agent import ID, SIZES, starting_weights
from .config import Config, SACConfig
from .replay import ReplayBuffer, play, training_seeds
from .scores import goal_scores
from .views import ACTIONS, FINGERS, OCTANT, STOREYS, WIDTHS

EXACT_RELEASE_COST = 0.2
"""Less than a cube out of place, so that meeting the goal with one held is still a step forward."""


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    from ..nn.optim import check_device  # these need the [baselines] extra
    from .sac import SAC, train_round

    check_device(config.device)
    # A checkpoint of format 1 names no view, as there was only one.
    view = int(recorder.checkpoint.get("view", OCTANT)) if recorder.checkpoint else _view_for(problem, config)
    sac = SAC(config, np.random.default_rng(derive_seed(seed, "weights")), view)
    release_cost = config.release_cost
    if release_cost is None:
        release_cost = EXACT_RELEASE_COST if sac.actor.view == STOREYS else 0.0
    buffer = ReplayBuffer(problem, config, sac.actor.view, config.contact_cost > 0, release_cost)
    envs, done, recent = Batch(problem, config.episodes), 0, []
    if recorder.checkpoint:
        sac.state.restore(recorder.checkpoint)
        buffer.restore(_with_episodes(recorder.checkpoint, problem, seed))
        done = int(recorder.metrics[-1]["round"])

    for round in recorder.progress_bar(done, config.rounds):
        earned = train_round(sac, buffer, envs, config, seed, round)
        recent.append((envs.success, earned))
        if len(recent) == config.checkpoint_every or round + 1 == config.rounds:
            (success, legible), recent = np.mean(recent, axis=(0, 2)).tolist(), []
            metrics = {"round": round + 1, "episodes": buffer.added, "success": success}
            metrics |= {"legible": legible} if config.bonus else {}
            arrays = sac.state.checkpoint() | buffer.checkpoint(("actions",))
            recorder.save(metrics, arrays | {"view": np.array(sac.actor.view)})

    policy = sac.actor.policy()
    return recorder.finish(problem, None, policy, sac.weights(), goal_scores(problem, policy.act_batch, seed))


def _view_for(problem: Problem, config: Config) -> int:
    if config.contact_cost or problem.settings["gripper"] == "plain":
        return FINGERS
    # Under "exact" hardly any tower is built by chance, so the way to one has to begin as a stack does.
    return STOREYS if problem.settings["match"] == "exact" else OCTANT


def _with_episodes(checkpoint: Mapping[str, Array], problem: Problem, seed: int) -> dict[str, Array]:
    """Of the buffer, a checkpoint holds the actions, a tenth of its size. The seeds give back the rest."""
    actions = checkpoint["actions"]
    seeds = training_seeds(seed, checkpoint["added"].item() - len(actions), len(actions))
    episodes = play(Batch(problem, len(actions)), seeds, lambda move, scenes, goals: actions[:, move])
    return {**checkpoint, **episodes._asdict()}


def trainable_problem(id: str, config: SACConfig, **settings: Any) -> Problem:
    problem: Problem = buildworld.make(id, **settings).problem
    shapes = {key: space.shape for key, space in problem.observation_space("builder").items()}
    if shapes != {key: (size,) for key, size in SIZES.items()}:
        raise SettingError(
            f"this learner needs the observations of {ID}, and {problem.id} has others: use that environment"
        )
    if not isinstance(problem.action_space("builder"), Box):
        raise SettingError("this learner needs control='continuous'")
    floats = config.buffer_episodes * (problem.horizon + 1) * (SCENE_SIZE + ACTIONS + 1)
    check_memory(f"buffer_episodes={config.buffer_episodes}", 4 * floats, "use fewer")
    floats = config.updates * config.batch * 4 * max(WIDTHS)
    check_memory(f"updates={config.updates} of batch={config.batch}", 4 * floats, "use less of either")
    if config.start_from is not None:
        starting_weights(config)  # refuses a bad one
    return problem


train = train_function("gcrl", ID, Config(), trainable_problem, learn)
