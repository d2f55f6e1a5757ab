"""Independent PPO for both roles, through TorchRL's PettingZoo wrapper, on a small `grasp`."""

import argparse
import warnings

import torch
from gymnasium.spaces import flatdim
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import ExplorationType, PettingZooWrapper
from torchrl.modules import MLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import buildworld

# TorchRL warns of every PettingZoo but 1.24.3.
warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested")

# With simultaneous timing every action counts, so no loss needs masking by `turn`.
SETTINGS = {"task": "grasp", "size": (3, 3), "blocks": 1, "horizon": 10, "messages": 6}
SETTINGS |= {"timing": "simultaneous", "share_reward": True}
EPOCHS = 8


def network(space, outputs):
    """TorchRL gives the discrete parts of an observation as one-hots, and its MLP joins all the parts."""
    return MLP(flatdim(space), outputs, num_cells=[64, 64], activation_class=torch.nn.ReLU)


def learner(game, role):
    """One role's actor, and its loss. Each role is a TorchRL group of one agent."""
    space, actions = game.observation_space(role), int(game.action_space(role).n)
    seen = [(role, "observation", key) for key in space]
    actor = ProbabilisticActor(
        TensorDictModule(network(space, actions), seen, [(role, "logits")]),
        in_keys={"logits": (role, "logits")},
        out_keys=[(role, "action")],
        distribution_class=torch.distributions.Categorical,
        default_interaction_type=ExplorationType.RANDOM,
        return_log_prob=True,
        log_prob_key=(role, "log_prob"),
    )
    critic = TensorDictModule(network(space, 1), seen, [(role, "value")])
    loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
    names = ("action", "value", "reward", "done", "terminated", "advantage", "value_target")
    loss.set_keys(sample_log_prob=(role, "log_prob"), **{name: (role, name) for name in names})
    loss.make_value_estimator(gamma=0.9, lmbda=0.8)
    return actor, loss


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few seconds, too short to learn")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rounds, steps = (1, 100) if arguments.quick else (25, 500)
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)

    game = buildworld.make("BuildWorld-v0", **SETTINGS)
    env = PettingZooWrapper(game, seed=arguments.seed)
    actors, losses = zip(*(learner(game, role) for role in game.possible_agents), strict=True)
    policy = TensorDictSequential(*actors)
    optimiser = torch.optim.Adam(torch.nn.ModuleList(losses).parameters(), 3e-3)

    for done in range(rounds):
        with torch.no_grad():
            played = env.rollout(steps, policy, break_when_any_done=False)
            for loss in losses:
                loss.value_estimator(played)
        for _ in range(EPOCHS):
            optimiser.zero_grad()
            for loss in losses:
                terms = loss(played)
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            optimiser.step()
        success = played["next", "architect", "info", "is_success"][played["next", "done"]]
        print(f"round {done:2}: success {success.mean():.2f}", flush=True)


if __name__ == "__main__":
    main()
