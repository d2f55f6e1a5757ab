"""RLlib's PPO with a policy for each role, on a small `grasp`. docs/training.md says how to install it."""

import argparse
import os
from unittest import mock

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, Ray then uses the loopback address

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import FlattenObservations
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

import buildworld

# With simultaneous timing every action counts, so no loss needs masking by `turn`.
SETTINGS = {"task": "grasp", "size": (3, 3), "blocks": 1, "horizon": 10, "messages": 6}
SETTINGS |= {"timing": "simultaneous", "share_reward": True}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short round, too little to learn")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rounds, steps = (1, 250) if arguments.quick else (12, 1000)

    # Even with the dashboard and usage statistics off, Ray's API server asks the clouds' metadata addresses
    # where it is running. Training does not need that server.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(address="local", num_cpus=1, include_dashboard=False, object_store_memory=2**27)
    register_env(
        "buildworld", lambda settings: ParallelPettingZooEnv(buildworld.make("BuildWorld-v0", **settings))
    )
    algorithm = (
        PPOConfig()
        .environment("buildworld", env_config=SETTINGS)
        .env_runners(
            num_env_runners=0,
            env_to_module_connector=lambda env, spaces, device: FlattenObservations(multi_agent=True),
        )
        .multi_agent(policies={"architect", "builder"}, policy_mapping_fn=lambda role, episode, **_: role)
        .rl_module(model_config={"fcnet_hiddens": [64, 64]})
        .training(train_batch_size_per_learner=steps, minibatch_size=250, num_epochs=6, lr=3e-3, gamma=0.9)
        .debugging(seed=arguments.seed)
        .build_algo()
    )
    for done in range(rounds):
        returns = algorithm.train()["env_runners"]["agent_episode_returns_mean"]
        print(f"round {done:2}: return {returns['architect']:.2f}", flush=True)
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
