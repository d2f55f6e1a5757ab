"""A learning builder and a planner of your own, dropped into the ABIG loop.

buildworld train abig --builder examples/abig_parts.py:Counter --planner examples/abig_parts.py:one_move
"""

import sys
import tempfile

import numpy as np

from buildworld_baselines import abig


class Counter:
    """Ignores the scene, and leans further toward what it did most often after each message."""

    def __init__(self, observation_space, action_space, seed):
        self.rng = np.random.default_rng(seed)
        self.chances = self.rng.dirichlet(np.full(action_space.n, 10), observation_space["message"].n)

    def reset_batch(self, seeds):
        self.rng = np.random.default_rng(seeds)

    def act_batch(self, observations):
        chances = self.chances[observations["message"]]
        return (np.log(chances + 1e-12) + self.rng.gumbel(size=chances.shape)).argmax(axis=1)

    def action_probabilities(self, scenes):
        return np.broadcast_to(self.chances[:-1], (len(scenes), *self.chances[:-1].shape))

    def imitate(self, experience):
        counts = self.chances.copy()
        np.add.at(counts, (experience.messages, experience.actions), 1)
        self.chances = counts**2 / (counts**2).sum(axis=1, keepdims=True)

    def weights(self):
        return {"chances": self.chances}

    def load_weights(self, weights):
        self.chances = weights["chances"]


def one_move(states, model, builder_model):
    """The message that leaves the fewest moves to go, on average over the modelled builder's actions."""
    chances = builder_model(model.builder_scene(states))  # [states, messages, actions]
    actions = range(chances.shape[2])
    left = np.stack([model.moves_to_go(model.step(states, np.full(len(states), a))[0]) for a in actions], 1)
    return np.einsum("nma,na->nm", chances, left).argmin(axis=1)


if __name__ == "__main__":
    config = abig.Config(
        builder=Counter, planner=one_move, iterations=1 if "--quick" in sys.argv else 8, architect_epochs=10
    )
    with tempfile.TemporaryDirectory() as folder:
        print(abig.train("BuildWorld-v0", config, task="place", out=folder).result)
