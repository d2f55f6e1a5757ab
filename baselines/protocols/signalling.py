"""The measures of signalling of Lowe and others (2019), in bits, for a speaker that cannot act."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from buildworld import Agent, Array, Batch, Episodes, Problem, derive_seed, episode_seeds, rollouts
from buildworld.conventions import moves_after

from ..abig.analysis.measures import SCENE_BYTES, SCENES, entropy

MOVES = 40_000


class Conversation(NamedTuple):
    """What a pair did together."""

    bits: dict[str, float]
    scenes: Array
    """A sample of those in which the builder acted."""
    message_probs: Array
    """How often the architect sent each message [M]."""


def mutual_information(first: Array, second: Array) -> float:
    """Between two arrays of whole numbers, from the frequencies of their pairs."""
    joint = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(joint, (first, second), 1 / first.size)
    return float(entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel()))


def causal_influence(bits: Mapping[str, float]) -> float:
    """I(message; action | scene), by the chain rule. It is causal where the messages were set by force."""
    return bits["joint_information"] - bits["scene_information"]


def _wanted_actions(problem: Problem, played: Episodes) -> Array:
    """What the architect would do [N, T]: the first action that leaves the fewest moves to go."""
    batch, model, wanted = Batch(problem, len(played.seeds)), problem.model, []
    batch.reset(played.seeds)
    for messages, actions in zip(played.messages.T, played.actions.T, strict=True):
        states = model.from_observation(batch.observe("architect"))
        wanted.append(moves_after(model, states).argmin(axis=1))
        for _ in problem.steps_of_move:
            batch.step(problem.actions(messages, actions))
    return np.transpose(wanted)


def converse(problem: Problem, architect: Agent, builder: Agent, seed: int) -> Conversation:
    moves = min(MOVES, SCENE_BYTES // problem.world.scene_space.low.nbytes)
    seeds = episode_seeds(seed, max(1, moves // problem.horizon), "signalling")
    played = Episodes.joined(list(rollouts(problem, architect, builder, seeds, keep_scenes=True)))
    lag = int(problem.timing == "simultaneous" and problem.horizon > 1)  # there a message arrives a move late
    every = problem.message_every  # a message that is dropped says nothing of the code
    sent, heard_in = played.messages[:, : problem.horizon - lag : every], slice(lag, None, every)
    bits = {
        "speaker_consistency": mutual_information(sent, _wanted_actions(problem, played)[:, heard_in]),
        "instantaneous_coordination": mutual_information(sent, played.actions[:, heard_in]),
    }
    met = np.concatenate(played.scenes[:, lag % every :: every])
    scenes = np.random.default_rng(derive_seed(seed, "signalling")).permutation(met)
    message_probs = np.bincount(sent.ravel(), minlength=problem.messages) / sent.size
    return Conversation(bits, scenes[:SCENES], message_probs)
