"""`train mappo` against `examples/mappo.py`, and with a GRU against sb3-contrib's `RecurrentPPO`.

Each pair has the same sizes, epochs and minibatches, and takes turns on one core. Times are processor time.
"""

import argparse
import runpy
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path

import torch
from sb3_contrib import RecurrentPPO

import buildworld
from buildworld_baselines import mappo
from buildworld_baselines.ppo.learner import ShapedEnv

ID, NUM_ENVS, HORIZON, UNITS = "BuildWorld-v0", 128, 40, 128
EXAMPLES = mappo.Config(num_envs=NUM_ENVS, units=UNITS, critic_units=64, epochs=3, minibatches=8)
RECURRENT = replace(EXAMPLES, role="architect", memory="episode", sequence_length=HORIZON)


def ours(config, rounds):
    """All of a run counts: its checkpoints and its final evaluation too."""
    with tempfile.TemporaryDirectory() as out:
        began = time.process_time()
        mappo.train(ID, replace(config, rounds=rounds), out=out, progress=False, task="place")
        return time.process_time() - began


def example(rounds):
    """Its own `main`, which is stopped at the start of the round after the last."""
    names = runpy.run_path(str(Path(__file__).parents[1] / "examples/mappo.py"))["main"].__globals__
    collect, starts = names["collect"], []

    def timed(*arguments):
        starts.append(time.process_time())
        if len(starts) > rounds:
            raise StopIteration
        return collect(*arguments)

    names["collect"], sys.argv = timed, sys.argv[:1]
    try:
        with redirect_stdout(StringIO()):
            names["main"]()
    except StopIteration:
        return starts[-1] - starts[0]


class FirstLayer(torch.nn.Sequential):
    def __init__(self, space):
        super().__init__(torch.nn.Linear(space.shape[0], UNITS), torch.nn.ReLU())
        self.features_dim = UNITS


def recurrent_ppo(rounds):
    """A layer, one LSTM that the critic shares, and a layer. An LSTM has four gates to a GRU's three."""
    env = ShapedEnv(buildworld.make_sb3(ID, NUM_ENVS, "architect", "oracle", task="place"), 1.0)
    policy = {"features_extractor_class": FirstLayer, "lstm_hidden_size": UNITS}
    policy |= {"shared_lstm": True, "enable_critic_lstm": False, "activation_fn": torch.nn.ReLU}
    policy |= {"net_arch": {"pi": [UNITS], "vf": [64, 64]}, "optimizer_kwargs": {"fused": True}}
    sizes = {"n_steps": HORIZON, "batch_size": NUM_ENVS * HORIZON // 8, "n_epochs": 3}
    model = RecurrentPPO("MlpLstmPolicy", env, **sizes, policy_kwargs=policy, device="cpu", seed=0)
    began = time.process_time()
    model.learn(rounds * NUM_ENVS * HORIZON)
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    torch.set_num_threads(1)

    print(f"{'moves/s':8}{'ours':>10}{'peer':>10}{'ratio':>8}")
    for name, config, peer, rounds in (("MLP", EXAMPLES, example, 30), ("GRU", RECURRENT, recurrent_ppo, 8)):
        ours(config, 1), peer(1)  # compiles
        seconds = [(ours(config, 60) / 60, peer(rounds) / rounds) for _ in range(turns)]
        own, theirs = (NUM_ENVS * HORIZON / statistics.median(each) for each in zip(*seconds, strict=True))
        print(f"{name:8}{own:10,.0f}{theirs:10,.0f}{own / theirs:7.1f}×")


if __name__ == "__main__":
    main()
