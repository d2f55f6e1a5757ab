"""PPO's update: advantages, the clipped objective, and the value loss."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from buildworld import Array

from .config import Config
from .features import Features
from .networks import AnyActor, Critic
from .rollout import Steps


def advantages_of(rewards: Array, values: Array, trial_ends: Array, config: Config) -> Array:
    """Generalised advantage estimation over [T, N]. A trial that is cut short keeps its last value."""
    discounts = np.float32(config.discount) * ~trial_ends
    advantages = rewards + discounts * np.concatenate([values[1:], values[-1:]]) - values
    for tick in reversed(range(len(rewards) - 1)):
        advantages[tick] += config.gae_lambda * discounts[tick] * advantages[tick + 1]
    return np.asarray(advantages)


def _minibatches(count: int, config: Config, rng: Generator) -> Iterator[Array]:
    for _ in range(config.epochs):
        yield from np.array_split(rng.permutation(count), min(config.minibatches, count))


def _flat(array: Array) -> Array:
    """[T, N, ...] as [T × N, ...]."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])


def actor_backward(
    actor: AnyActor, steps: Steps, advantages: Array, returns: Array, index: Array, config: Config
) -> None:
    """Adds the loss's gradients for B sequences of L steps, whose flat `index` is [L, B]."""

    def taken(array: Array) -> Array:
        return _flat(array).take(index.ravel(), axis=0)

    memory, kept = _flat(steps.memory).take(index[0], axis=0), taken(steps.kept).reshape(index.shape)
    outputs, _ = actor.forward(Features(*map(taken, steps.features)), memory, kept)
    distribution, advantages, counts = actor.distribution, taken(advantages), taken(steps.counts)
    shares = counts / np.float32(max(counts.sum(), 1))

    ratios = np.exp(distribution.log_probs(outputs, taken(steps.actions)) - taken(steps.log_probs))
    is_clipped = np.where(advantages > 0, ratios > 1 + config.clip, ratios < 1 - config.clip)
    log_prob_grads = -shares * advantages * ratios * ~is_clipped
    distribution.backward(log_prob_grads, shares, config)

    errors = outputs[:, distribution.width] - taken(returns)
    outputs[:, distribution.width :] = 0
    if actor.has_value_head:
        is_real = index.ravel() < len(steps.ticks) * steps.kept.shape[1]
        outputs[:, distribution.width] = config.value_weight * errors * is_real / len(errors)
    actor.backward(outputs)


def update_actor(
    actor: AnyActor,
    steps: Steps,
    advantages: Array,
    config: Config,
    learning_rate: float,
    rng: Generator,
) -> None:
    """`advantages` [ticks, N] are over the sum of the critic's value and the actor's own."""
    own = np.zeros_like(steps.values)
    own[: len(steps.ticks)] = advantages[steps.ticks]
    returns, counted = own + steps.values, own[steps.counts]
    own = (own - counted.mean()) / (counted.std() + np.float32(1e-8))
    index = np.arange(own.size).reshape(-1, steps.sequence_length, own.shape[1])
    sequences = index.swapaxes(0, 1).reshape(steps.sequence_length, -1)
    if not actor.has_value_head:  # a step that does not count then teaches nothing
        sequences = sequences[:, steps.counts.ravel()]
    for chosen in _minibatches(sequences.shape[1], config, rng):
        actor_backward(actor, steps, own, returns, sequences[:, chosen], config)
        actor.parameters.step(learning_rate, config.max_grad_norm)


def values_of(critic: Critic, states: Array) -> Array:
    return np.stack([critic.forward(each)[:, 0].copy() for each in states])


def critic_backward(critic: Critic, states: Array, returns: Array) -> None:
    """Adds the gradients of half the mean squared error."""
    outputs = critic.forward(states)
    errors = outputs[:, 0] - returns
    outputs.fill(0)
    outputs[:, 0] = errors / len(errors)
    critic.backward(outputs)


def update_critic(
    critic: Critic,
    states: Array,
    returns: Array,
    config: Config,
    learning_rate: float,
    rng: Generator,
) -> None:
    for chosen in _minibatches(returns.size, config, rng):
        critic_backward(critic, _flat(states).take(chosen, axis=0), returns.take(chosen))
        critic.parameters.step(learning_rate, config.max_grad_norm)
