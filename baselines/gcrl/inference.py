"""Bayesian goal inference: which goal would make a policy act as an episode shows?"""

import math

import numpy as np

from buildworld import Array, kernel, unchecked_rule
from buildworld.extend import borrowed
from buildworld.stacking import ACHIEVED, GOALS, HELD_FLAGS, SCENE_SIZE, goal_met

from ..nn.network import Network
from .agent import LOG_STD_MAX, LOG_STD_MIN, Policy
from .views import ACTIONS, WIDTHS, transformed, write_view

SATURATED = 0.99
"""Tanh never gives ±1, and a scripted teacher does. So of an action beyond this, only that fact counts."""
_EDGE = math.atanh(SATURATED)
_LOG_ROOT_TAU = math.log(math.tau) / 2
_FAR_TAIL = 30
"""In standard deviations. `erfc` rounds to 0 soon after."""


@unchecked_rule
def _log_prob(draw: float, mean: float, log_std: float) -> float:
    """The Gaussian's log-density at a draw, or for an infinite draw its log-mass beyond the edge."""
    log_std = min(max(log_std, LOG_STD_MIN), LOG_STD_MAX)
    if math.isfinite(draw):
        return -(((draw - mean) * math.exp(-log_std)) ** 2) / 2 - log_std - _LOG_ROOT_TAU
    short = (_EDGE - math.copysign(1, draw) * mean) * math.exp(-log_std)
    if short < _FAR_TAIL:
        return math.log(math.erfc(short / math.sqrt(2)) / 2)
    return -(short**2) / 2 - math.log(short) - _LOG_ROOT_TAU


@unchecked_rule
def _layer(inputs: Array, weights: Array, bias: Array, floor: float, out: Array) -> None:
    np.dot(inputs, weights, out)
    for move in range(len(out)):
        for unit in range(len(bias)):
            out[move, unit] = max(out[move, unit] + bias[unit], np.float32(floor))


@kernel("inference")
def _log_likelihoods(
    network: Network, view: int, goals: Array, scenes: Array, draws: Array, possible: Array
) -> Array:
    """One product covers an episode's moves under one goal, so no result depends on the other episodes."""
    episodes, moves, _ = draws.shape
    log_likelihoods, bias1 = np.zeros((episodes, moves, len(goals))), network.bias1 + network.symbols[0]
    features, symmetries = np.empty((moves, WIDTHS[view]), np.float32), np.empty(moves, np.int64)
    first, second = np.empty((moves, len(bias1)), np.float32), np.empty((moves, len(bias1)), np.float32)
    gaussians = np.empty((moves, 2 * ACTIONS), np.float32)
    goals, scenes = borrowed(goals), borrowed(scenes)
    for episode, goal in np.ndindex(possible.shape):
        if not possible[episode, goal]:
            continue
        for move in range(moves):
            symmetries[move] = write_view(scenes[episode, move], goals[goal], view, features[move])
        _layer(features, network.features, bias1, 0, first)
        _layer(first, network.hidden, network.bias2, 0, second)
        _layer(second, network.output, network.bias3, -np.inf, gaussians)
        for move in range(moves):
            x, y = transformed(draws[episode, move, 0], draws[episode, move, 1], symmetries[move])
            for at, draw in enumerate((x, y, draws[episode, move, 2], draws[episode, move, 3])):
                log_likelihoods[episode, move, goal] += _log_prob(
                    draw, gaussians[move, at], gaussians[move, ACTIONS + at]
                )
    return log_likelihoods


def normalised(log_weights: Array) -> Array:
    """Probabilities along the last axis."""
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _log_posteriors(policy: Policy, scenes: Array, actions: Array, match: str) -> Array:
    """[N, T + 1, 35], less a constant. The Jacobian of tanh is in that constant, as no goal changes it."""
    episodes, moves = len(actions), np.shape(actions)[1]
    scenes = np.ascontiguousarray(scenes, np.float32).reshape(episodes, moves + 1, SCENE_SIZE)
    actions = np.asarray(actions, np.float64).reshape(episodes, moves, ACTIONS)
    inside = np.arctanh(actions.clip(-SATURATED, SATURATED))
    draws = np.where(np.abs(actions) < SATURATED, inside, np.copysign(np.inf, actions))
    possible = ~goal_met(scenes[:, :1, ACHIEVED:], GOALS, match)
    draws = np.ascontiguousarray(draws)
    log_likelihoods = _log_likelihoods(policy.network, policy.view, GOALS, scenes, draws, possible)
    return np.concatenate([np.where(possible, 0, -np.inf)[:, None], log_likelihoods], axis=1).cumsum(axis=1)


def unfolding_beliefs(policy: Policy, scenes: Array, actions: Array, match: str = "required") -> Array:
    """The posterior [N, T + 1, 35] after 0 to T moves of scenes [N, T + 1, 34] and actions [N, T, 4].

    The prior is uniform over the goals that the first scene does not meet, as the environments draw them.
    """
    return normalised(_log_posteriors(policy, scenes, actions, match))


def beliefs(policy: Policy, scenes: Array, actions: Array, match: str = "required") -> Array:
    """The posterior [N, 35] after all moves."""
    return normalised(_log_posteriors(policy, scenes, actions, match)[:, -1])


def succeeded(last_scenes: Array, goals: Array, match: str) -> Array:
    """Whether scenes [N, 34] meet goals [N, 9] with no cube held."""
    met = goal_met(last_scenes[:, ACHIEVED:], goals, match)
    return np.asarray(met & ~last_scenes[:, HELD_FLAGS:ACHIEVED].any(axis=1))


def legible(policy: Policy, scenes: Array, actions: Array, goals: Array, match: str) -> Array:
    """Whether each episode succeeded, and the policy's own inference recovers its goal [N, 9]."""
    verdicts = succeeded(scenes[:, -1], goals, match)
    inferred = GOALS[beliefs(policy, scenes[verdicts], actions[verdicts], match).argmax(axis=1)]
    verdicts[verdicts] = (inferred == goals[verdicts]).all(axis=1)
    return verdicts
