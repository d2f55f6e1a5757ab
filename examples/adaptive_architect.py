"""An architect that works out a builder's protocol as it plays, by counting the answers to each message."""

import numpy as np

import buildworld


class Counting:
    def __init__(self, model, action_space):
        self.model, self.actions = model, model.action_space.n
        self.counts = np.zeros((action_space.n, self.actions))  # these last from one episode to the next

    def reset(self):
        self.message = None

    def act(self, observation):
        if self.message is not None:
            self.counts[self.message, observation["builder_action"]] += 1
        states = self.model.from_observation(observation).repeat(self.actions, axis=0)
        wanted = self.model.moves_to_go(self.model.step(states, range(self.actions))[0]).argmin()
        sent = self.counts.sum(axis=1)
        self.message = sent.argmin() if sent.min() < 2 else (self.counts[:, wanted] / sent).argmax()
        return self.message


if __name__ == "__main__":
    pair = {"architect": Counting, "builder": "abig"}
    print(buildworld.compare("BuildWorld-v0", **pair, trials=10, episodes=3, baselines=False))
