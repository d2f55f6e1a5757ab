"""Stable-Baselines3's SAC with hindsight replay, on `FetchStackGoal-v0` as it is."""

import argparse

import torch
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.vec_env import VecMonitor

import buildworld

ID, ROWS = "FetchStackGoal-v0", 32


class Builder:
    def __init__(self, model):
        self.model = model

    def act_batch(self, observations):
        return self.model.predict(observations, deterministic=True)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few seconds, too short to learn")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    env = buildworld.make_sb3(ID, ROWS)
    first_episodes = ROWS * env.horizon  # hindsight needs a finished episode
    model = SAC(
        "MultiInputPolicy",
        VecMonitor(env),
        replay_buffer_class=HerReplayBuffer,
        learning_starts=first_episodes,
        learning_rate=1e-3,
        gamma=0.95,
        seed=arguments.seed,
        device="cpu",
        verbose=1,
    )
    model.learn(first_episodes + (20 * ROWS if arguments.quick else 3_000_000), log_interval=50 * ROWS)

    episodes = 50 if arguments.quick else 1000
    print(buildworld.compare(ID, builder=Builder(model), episodes=episodes, baselines=False))


if __name__ == "__main__":
    main()
