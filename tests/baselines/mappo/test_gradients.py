"""The written-out backward passes, against torch's own layers, distributions and autograd."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.distributions import Categorical, Normal
from torch.nn import functional

import buildworld
from buildworld_baselines.mappo import Config
from buildworld_baselines.mappo.agent import Policy
from buildworld_baselines.mappo.features import PATCH_ORDER, SIDE, Encoder
from buildworld_baselines.mappo.networks import Critic
from buildworld_baselines.mappo.rollout import Steps
from buildworld_baselines.mappo.update import actor_backward, advantages_of, critic_backward

STEPS, ROWS = 7, 5


def randomised(parameters, rng):
    """Torch's copies of the weights, once the biases too are off 0."""
    parameters.initialise(rng)
    for weight in parameters.weights.values():
        weight += rng.normal(0, 0.05 if weight.ndim == 2 else 0.6, weight.shape)
    return {name: torch.tensor(each, requires_grad=True) for name, each in parameters.weights.items()}


def assert_same_gradients(parameters, weights, loss):
    for name, theirs in zip(weights, torch.autograd.grad(loss, list(weights.values())), strict=True):
        assert theirs.abs().max() > 1e-5, name
        np.testing.assert_allclose(parameters.grads[name], theirs, atol=2e-4 * float(theirs.abs().max()))


def dense(weights, name, inputs):
    return inputs @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def convolved(weights, pictures):
    units = pictures.reshape(-1, SIDE * SIDE, 3)[:, PATCH_ORDER].permute(0, 3, 1, 2)
    for name, side in (("conv1", 4), ("conv2", 2)):
        filters = weights[f"{name}.weight"].reshape(side, side, units.shape[1], -1).permute(3, 2, 0, 1)
        units = functional.conv2d(units, filters, weights[f"{name}.bias"], stride=side).relu()
    return units.permute(0, 2, 3, 1).reshape(*pictures.shape[:-1], -1)


def symmetric_outputs(weights, steps, role):
    """On the default grid. Each symbol's copy is run by itself."""
    vectors, copies = steps.features.vectors, []
    if role == "architect":  # after scene and goal, and before the flag of an episode's first step
        symbols, shared = vectors[..., -19:-1], np.delete(vectors, np.r_[:47, -19:-1], axis=2)
    else:
        symbols, shared = vectors[..., 12:31], np.delete(vectors, np.r_[12:31], axis=2)
    for symbol in range(symbols.shape[2]):
        mark = symbols[..., symbol, None]
        features = steps.features._replace(vectors=np.concatenate([shared, shared * mark, mark], 2))
        memory = steps.memory[..., 32 * symbol : 32 * symbol + 32]
        copies.append(
            torch_outputs(weights, SimpleNamespace(features=features, memory=memory, kept=steps.kept))
        )
    outputs = torch.stack(copies, 2)
    if role == "architect":
        return torch.cat([outputs[..., 0], outputs[..., 1].mean(2, keepdim=True)], 2)
    return (outputs * torch.tensor(symbols)[..., None]).sum(2)


def torch_outputs(weights, steps):
    pictures, units = map(torch.tensor, steps.features)
    if "conv1.weight" in weights:
        units = torch.cat([convolved(weights, pictures), units], -1)
    units = dense(weights, "hidden1", units).relu()
    if "gru.weight" in weights:
        memory, remembered, bias = torch.tensor(steps.memory[0]), [], weights["gru.bias"]
        matrices = weights["gru_input.weight"].T, weights["gru.weight"].T
        biases = weights["gru_input.bias"], functional.pad(bias, (2 * len(bias), 0))
        for inputs, kept in zip(units, torch.tensor(steps.kept), strict=True):
            remembered.append(memory := torch.gru_cell(inputs, memory * kept[:, None], *matrices, *biases))
        units = units + torch.stack(remembered)
    return dense(weights, "output", dense(weights, "hidden2", units).relu())


PLAYERS = [("BuildWorld-v0", "architect"), ("FetchTell-v0", "architect")]
PLAYERS += [("FetchStackGoal-v0", "builder"), ("Maze-v0", "builder")]
SYMMETRIC = {"memory": "episode", "symmetric": True, "lookahead": True}


@pytest.mark.parametrize(
    ("id", "role", "network"),
    [(*player, {"memory": memory}) for player in PLAYERS for memory in ("none", "episode")]
    + [("BuildWorld-v0", role, SYMMETRIC) for role in ("architect", "builder")],
)
def test_an_actors_gradients_are_torchs(id, role, network):
    config = Config(**network, units=32, num_envs=ROWS, entropy=0.3, log_barrier=0.2)
    problem, rng = buildworld.make(id).problem, np.random.default_rng(0)
    policy = Policy(problem, role, config)
    actor, steps = policy.actor, Steps(policy, range(STEPS), config)
    weights, width = randomised(actor.parameters, rng), actor.distribution.width
    with torch.no_grad():  # a continuous action's first mean lies beyond its bounds
        actor.parameters.weights["output.bias"][0] = weights["output.bias"][0] = 2
    for array in (*steps.features, steps.memory):
        array[:] = rng.normal(size=array.shape)
    steps.kept[:], steps.counts[:] = rng.random((2, STEPS, ROWS)) < 0.8
    advantages, returns = rng.normal(size=(2, STEPS, ROWS)).astype(np.float32)

    if config.symmetric:
        symbols = steps.features.vectors[..., slice(-19, -1) if role == "architect" else slice(12, 31)]
        symbols[:] = symbols == symbols.max(axis=2, keepdims=True)
    outputs = symmetric_outputs(weights, steps, role) if config.symmetric else torch_outputs(weights, steps)
    counts = torch.tensor(steps.counts)
    if steps.actions.dtype == np.float32:
        means, log_std = outputs[..., :width].chunk(2, -1)
        theirs, bonus = Normal(means, (log_std - 0.75).clamp(-5, 1).exp()), 0
    else:
        theirs = Categorical(logits=outputs[..., :width].reshape(*steps.actions.shape, -1))
        bonus = config.marginal_entropy * torch.special.entr(theirs.probs[counts].mean(0)).sum()
        bonus += config.log_barrier * theirs.logits[counts].mean((0, 2)).sum()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        steps.actions[:] = actions = theirs.sample()
    log_probs = theirs.log_prob(actions).sum(-1)
    steps.log_probs[:] = log_probs.detach().numpy() + rng.normal(0, 0.4, (STEPS, ROWS))
    ratios, gains = (log_probs - torch.tensor(steps.log_probs)).exp(), torch.tensor(advantages)
    clipped = ratios.clamp(1 - config.clip, 1 + config.clip) * gains
    assert 0 < (clipped < ratios * gains).sum() < STEPS * ROWS
    objective = torch.min(ratios * gains, clipped) + config.entropy * theirs.entropy().sum(-1)
    loss = -objective[counts].mean() - bonus
    if steps.actions.dtype == np.float32:
        assert 0 < (means[counts].abs() > 1).float().mean() < 1
        loss += 0.2 * (means[counts].abs() - 1).relu().square().sum(-1).mean() / 2
    if actor.has_value_head:
        loss += config.value_weight * functional.mse_loss(outputs[..., width], torch.tensor(returns)) / 2

    index = np.arange(STEPS * ROWS).reshape(steps.sequence_length, -1)
    actor_backward(actor, steps, advantages, returns, index, config)
    assert_same_gradients(actor.parameters, weights, loss)


def test_the_critics_gradients_and_its_clipped_adam_steps_are_torchs():
    critic, rng = Critic(11, 64), np.random.default_rng(0)
    weights = randomised(critic.parameters, rng)
    adam = torch.optim.Adam(weights.values(), 0.01)
    for max_grad_norm in (0.1, 100, 0.1):
        states, returns = rng.normal(size=(300, 11)).astype("f4"), rng.normal(1, 1, 300).astype("f4")
        units = dense(weights, "hidden2", dense(weights, "hidden1", torch.tensor(states)).relu()).relu()
        loss = functional.mse_loss(dense(weights, "output", units)[:, 0], torch.tensor(returns)) / 2
        adam.zero_grad()
        loss.backward()
        critic_backward(critic, states, returns)
        for name, weight in weights.items():
            np.testing.assert_allclose(critic.parameters.grads[name], weight.grad, atol=1e-5)
        torch.nn.utils.clip_grad_norm_(weights.values(), max_grad_norm)
        adam.step()
        critic.parameters.step(0.01, max_grad_norm)
    for name, weight in weights.items():
        np.testing.assert_allclose(critic.parameters.weights[name], weight.detach(), atol=2e-4)


@pytest.mark.parametrize("resolution", [(64, 64), (50, 23), (8, 8)])
def test_pictures_are_pooled_as_torch_pools_them(resolution):
    encoder = Encoder(buildworld.make("Maze-v0", resolution=resolution).problem, "builder")
    pictures = np.random.default_rng(0).integers(256, size=(3, *resolution[::-1], 3), dtype=np.uint8)
    encoder.write({"scene": pictures}, features := encoder.empty(3))
    theirs = functional.adaptive_avg_pool2d(torch.tensor(pictures).permute(0, 3, 1, 2) / 255, SIDE)
    ours = features.pictures.reshape(3, -1, 3)[:, PATCH_ORDER]
    np.testing.assert_allclose(ours, 4 * theirs.permute(0, 2, 3, 1) - 2, atol=1e-5)


def test_advantages_stop_at_a_trials_end_and_a_trial_that_is_cut_keeps_its_value():
    rewards, values = np.float32([[1], [2], [3]]), np.float32([[4], [8], [16]])
    config = Config(discount=0.5, gae_lambda=0.5)
    advantages = advantages_of(rewards, values, np.array([[False], [True], [False]]), config)
    assert advantages.ravel().tolist() == [(1 + 4 - 4) + (2 - 8) / 4, 2 - 8, 3 + 8 - 16]
