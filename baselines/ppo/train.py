"""The PPO loop."""

from typing import Any

import buildworld
from buildworld import Problem, Run, SettingError, derive_seed, fresh_agent
from buildworld.extend import check_memory

from ..runs.harness import train_function
from ..runs.recorder import Recorder
from .agent import Inputs, Policy, action_count
from .config import Config


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    from .learner import ResumablePPO, ShapedEnv, isolated

    role = config.role
    plain = buildworld.make_sb3(problem.id, config.episodes, role, config.partner, **problem.given)
    env = ShapedEnv(plain, config.shaping if role == "architect" else 0.0)
    with isolated():
        ppo = ResumablePPO(env, plain.horizon, config, derive_seed(seed, "weights"))
        if recorder.checkpoint:
            ppo.restore(recorder.checkpoint)
        for round in recorder.progress_bar(len(recorder.metrics), config.rounds):
            learning_rate = config.learning_rate * (1 - round / config.rounds)
            scores = ppo.play_and_learn(derive_seed(seed, "round", round), learning_rate)
            counts = {"round": round + 1, "episodes": config.episodes * (round + 1)}
            recorder.save(counts | scores, ppo.checkpoint())

    weights = ppo.network(env.inputs.features)._asdict()
    policy = Policy(problem, role, config.units, weights)
    if role == "architect":
        return recorder.finish(problem, policy, fresh_agent(config.partner, problem, "builder"), weights)
    return recorder.finish(problem, fresh_agent(config.partner, problem, "architect"), policy, weights)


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
    floats = config.episodes * problem.horizon * (inputs.features + inputs.symbols)
    check_memory(f"a round of episodes={config.episodes}", 4 * floats, "use fewer episodes")
    return problem


train = train_function("ppo", "BuildWorld-v0", Config(), trainable_problem, learn)
