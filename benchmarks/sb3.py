"""Moves a second through `make_sb3`, against SB3's `DummyVecEnv` over as many of `make_single`."""

import argparse
import time
from functools import partial

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

import buildworld

ID, TARGET, REPEATS = "BuildWorld-v0", 5, 3


def moves_a_second(env, seconds):
    """Over whole episodes, so that resets and terminal observations are paid for."""
    horizon = env.get_attr("horizon")[0]
    actions = np.random.default_rng(0).integers(env.action_space.n, size=(horizon, env.num_envs))
    env.seed(0)
    env.reset()
    env.step(actions[0])  # compiles
    began, moves = time.process_time(), 0
    while (spent := time.process_time() - began) < seconds:
        for row in actions:
            env.step(row)
        moves += actions.size
    return moves / spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=0.5, help="of processor time, for each timing")
    arguments = parser.parse_args()

    print(f"{'role':10}{'make_sb3':>12}{'DummyVecEnv':>14}{'ratio':>8}   (target {TARGET}× at 64 rows)")
    for role in ("architect", "builder"):
        seat = {"role": role, "partner": "oracle", "share_reward": True}
        batched = buildworld.make_sb3(ID, arguments.rows, **seat)
        looped = DummyVecEnv([partial(buildworld.make_single, ID, **seat)] * arguments.rows)
        ours, theirs = (
            max(moves_a_second(env, arguments.seconds) for _ in range(REPEATS)) for env in (batched, looped)
        )
        print(f"{role:10}{ours:12,.0f}{theirs:14,.0f}{ours / theirs:7.1f}×")


if __name__ == "__main__":
    main()
