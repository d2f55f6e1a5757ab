"""Stable-Baselines3's PPO learns what the oracle architect's messages mean."""

import argparse

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

import buildworld

ID, SETTINGS = "BuildWorld-v0", {"task": ["grasp", "place"], "share_reward": True}


class Builder:
    """Any model becomes an agent through `act` or `act_batch`."""

    def __init__(self, model):
        self.model = model

    def act_batch(self, observations):
        return self.model.predict(observations)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few seconds, too short to learn")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    env = VecMonitor(buildworld.make_sb3(ID, 64, "builder", "oracle", **SETTINGS))
    tuned = {"n_steps": 40, "batch_size": 512, "n_epochs": 4, "learning_rate": 3e-3, "gamma": 0.8}
    model = PPO("MultiInputPolicy", env, **tuned, seed=arguments.seed, device="cpu", verbose=1)
    model.learn(5_000 if arguments.quick else 200_000, log_interval=25)

    pair = {"architect": "oracle", "builder": Builder(model)}
    print(
        buildworld.compare(ID, **pair, episodes=50 if arguments.quick else 1000, baselines=False, **SETTINGS)
    )


if __name__ == "__main__":
    main()
