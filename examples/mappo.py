"""MAPPO on the batch: an architect and a builder invent a code for `place`, from one shared reward.

Each actor sees only its own observation. The critic sees everything, through `batch.state()`.
"""

import argparse

import numpy as np
import torch
from gymnasium.spaces import Discrete, flatdim
from torch import nn

import buildworld

ID, SETTINGS = "BuildWorld-v0", {"task": "place", "share_reward": True}
ROLES = ("architect", "builder")
EPISODES, EPOCHS, MINIBATCHES = 128, 3, 8
RATE, DISCOUNT, TRACE, CLIP = 3e-3, 0.8, 0.3, 0.3
ENTROPY, VARIETY = 0.03, 0.3


def network(inputs, outputs, units=128):
    hidden = nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(units, outputs))


class Actor(nn.Module):
    """It has `act_batch`, so `buildworld.compare` takes it as it is."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.spaces = dict(observation_space)
        self.logits = network(flatdim(observation_space), action_space.n)

    def encode(self, observations):
        observations = observations | {"scene": 4 * observations["scene"] - 2}  # spreads the cells apart
        parts = [
            np.eye(space.n)[observations[key]] if isinstance(space, Discrete) else observations[key]
            for key, space in self.spaces.items()
        ]
        return torch.from_numpy(np.concatenate(parts, axis=1, dtype=np.float32))

    def forward(self, inputs):
        return torch.distributions.Categorical(logits=self.logits(inputs), validate_args=False)

    @torch.no_grad()
    def act_batch(self, observations):
        return self(self.encode(observations)).sample().numpy()


@torch.no_grad()
def collect(batch, actors, critic):
    """One episode in each row, as a dictionary of [moves × rows, ...] tensors."""

    def moves_to_go():
        model = batch.problem.model
        return model.moves_to_go(model.from_observation(batch.observe("architect")))

    batch.reset()
    moves, before = [], moves_to_go()
    while not batch.done.all():
        move = {"state": torch.from_numpy(batch.state())}
        for role in ROLES:  # the builder answers the message of the same move
            inputs = actors[role].encode(batch.observe(role))
            choices = actors[role](inputs)
            actions = choices.sample()
            rewards = batch.step(actions.numpy())
            move[role, "inputs"], move[role, "actions"] = inputs, actions
            move[role, "log_prob"] = choices.log_prob(actions)
        # Shaping: the pair also earns 1 for each move-to-go fewer.
        after = moves_to_go()
        move["reward"], before = torch.from_numpy(rewards["builder"] + before - after), after
        moves.append(move)

    # The horizon is a truncation, so the last state still has a value.
    following, advantage = critic(torch.from_numpy(batch.state()))[:, 0], 0
    for move in reversed(moves):
        value = critic(move["state"])[:, 0]
        advantage = move["reward"] + DISCOUNT * following - value + DISCOUNT * TRACE * advantage
        move["advantage"], move["return"], following = advantage, advantage + value, value
    return {key: torch.cat([move[key] for move in moves]) for key in moves[0]}


def loss(moves, actors, critic):
    total = 0.5 * (critic(moves["state"])[:, 0] - moves["return"]).square().mean()
    advantage = (moves["advantage"] - moves["advantage"].mean()) / (moves["advantage"].std() + 1e-8)
    for role in ROLES:
        choices = actors[role](moves[role, "inputs"])
        ratio = (choices.log_prob(moves[role, "actions"]) - moves[role, "log_prob"]).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        # A message or action that falls out of use never returns, so the average policy is kept broad too.
        variety = torch.special.entr(choices.probs.mean(dim=0) + 1e-8).sum()
        total = total - gain.mean() - ENTROPY * choices.entropy().mean() - VARIETY * variety
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few seconds, too short to learn")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rounds = 2 if arguments.quick else 300
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)

    batch = buildworld.make_batch(ID, EPISODES, **SETTINGS)
    batch.reset(seed=buildworld.derive_seed(arguments.seed, "training"))
    actors = {role: Actor(batch.observation_space(role), batch.action_space(role)) for role in ROLES}
    critic = network(flatdim(batch.state_space), 1, units=64)
    weights = list(nn.ModuleList([*actors.values(), critic]).parameters())
    optimiser = torch.optim.Adam(weights, RATE, eps=1e-5, fused=True)

    for done in range(rounds):
        optimiser.param_groups[0]["lr"] = RATE * (1 - done / rounds)
        moves = collect(batch, actors, critic)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(len(moves["state"])).chunk(MINIBATCHES):
                optimiser.zero_grad()
                loss({key: values[chosen] for key, values in moves.items()}, actors, critic).backward()
                nn.utils.clip_grad_norm_(weights, 0.5)
                optimiser.step()
        if done % 25 == 0:
            print(f"round {done:3}: success {batch.success.mean():.2f}", flush=True)

    episodes = 50 if arguments.quick else 1000
    print(buildworld.compare(ID, **actors, episodes=episodes, baselines=False, **SETTINGS))


if __name__ == "__main__":
    main()
