"""The processor time to 0.8 success on FetchStackGoal-v0: `train gcrl`, or SB3's SAC with hindsight replay.

Each takes minutes, on one thread. Scores are printed as they come, and their own time is not counted.
"""

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

import buildworld
from buildworld.stacking import GOALS, goal_met
from buildworld_baselines.gcrl import Config, sac as gcrl_sac
from buildworld_baselines.gcrl.replay import ReplayBuffer
from buildworld_baselines.gcrl.scores import endings

ID, TARGET = "FetchStackGoal-v0", 0.8
STARTS = 20
"""For each goal."""
ROWS = 32


def sb3(seed):
    """Yields the episodes so far and the policy, after each 2,880 updates."""
    rows = buildworld.make_sb3(ID, ROWS)
    env = VecNormalize(rows, norm_reward=False, norm_obs_keys=["observation"])  # metres are small numbers
    model = SAC(
        "MultiInputPolicy",
        env,
        replay_buffer_class=HerReplayBuffer,
        replay_buffer_kwargs={"n_sampled_goal": 4, "goal_selection_strategy": "future"},  # 80% relabelled
        buffer_size=400_000,
        learning_starts=ROWS * rows.horizon,
        learning_rate=1e-3,
        gamma=0.95,
        tau=0.02,
        batch_size=256,
        train_freq=rows.horizon,
        gradient_steps=30,
        policy_kwargs={"net_arch": [256, 256], "optimizer_kwargs": {"fused": True}},
        seed=seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))  # the default makes a temporary folder at each call of `learn`

    def act(observations):
        return model.predict(env.normalize_obs(observations), deterministic=True)[0]

    while True:
        model.learn(96 * ROWS * rows.horizon, reset_num_timesteps=False)
        yield model.num_timesteps // rows.horizon, act


def gcrl(seed):
    """The same for our defaults, after each 20 rounds."""
    config = Config()
    batch = buildworld.make_batch(ID, config.episodes)
    sac = gcrl_sac.SAC(config, np.random.default_rng(buildworld.derive_seed(seed, "weights")))
    buffer = ReplayBuffer(batch.problem, config)
    for round in range(config.rounds):
        gcrl_sac.train_round(sac, buffer, batch, config, seed, round)
        if (round + 1) % 20 == 0:
            yield buffer.added, sac.actor.policy().act_batch


def score(act, seed):
    """The mean success over the goals, and the same if a cube may still be held."""
    success, achieved = endings(buildworld.make_batch(ID, STARTS), act, seed, "benchmark")
    return success.mean(), goal_met(achieved, GOALS[:, None]).mean()


def main():
    learners = {"gcrl": gcrl, "sb3": sb3}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", nargs="?", choices=learners)
    parser.add_argument("--minutes", type=float, default=30, help="of processor time, at most")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.learner is None:
        parser.print_help()
        return
    torch.set_num_threads(1)

    print(f"{'seconds':>8}{'episodes':>10}{'success':>9}{'lenient':>9}")
    spent, resumed = 0.0, time.process_time()
    for episodes, act in learners[arguments.learner](arguments.seed):
        spent += time.process_time() - resumed
        strict, lenient = score(act, arguments.seed)
        print(f"{spent:8.0f}{episodes:10,}{strict:9.3f}{lenient:9.3f}", flush=True)
        if (lenient if arguments.learner == "sb3" else strict) >= TARGET:
            print(f"reached {TARGET} in {spent:.0f} s")
            return
        if spent >= 60 * arguments.minutes:
            break
        resumed = time.process_time()
    print(f"did not reach {TARGET} in {spent:.0f} s")


if __name__ == "__main__":
    main()
