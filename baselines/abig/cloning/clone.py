"""Supervised training of a network on one frame, with early stopping."""

import math
from collections.abc import Callable

import numpy as np

from buildworld import Array, Experience

from ...nn.network import Network
from ..config import Config
from .backprop import Backprop
from .dataset import Dataset, Trainer, Weigh, checked_dataset


def _log_likelihood(logits: Array, counts: Array) -> float:
    logits = logits - logits.max(axis=1, keepdims=True)
    return float((counts * (logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))).sum())


def _correct(logits: Array, counts: Array) -> float:
    return float(counts[np.arange(len(counts)), logits.argmax(axis=1)].sum())


def _validation(dataset: Dataset, moves: Array, actions: int, stopping: str) -> Callable[[Trainer], float]:
    """The score of a trainer's network on these moves. A repeated scene and message is computed once."""
    asked = np.column_stack([dataset.scenes[moves], dataset.messages[moves]])
    _, firsts, which = np.unique(asked, return_index=True, return_inverse=True, axis=0)
    counts = np.zeros((len(firsts), actions))
    np.add.at(counts, (which.ravel(), dataset.actions[moves]), dataset.sample_weights[moves])
    score = _log_likelihood if stopping == "loss" else _correct
    return lambda trainer: score(trainer.logits(moves[firsts]), counts)


def with_table(network: Network, table: Array) -> Network:
    """One network for the sum of both: a further unit for each action carries the table's logit through."""
    actions = len(network.bias3)
    carried = np.eye(actions, dtype=np.float32)
    beside, below = ((0, 0), (0, actions)), (0, actions)
    hidden = np.pad(network.hidden, below)
    hidden[-actions:, -actions:] = carried
    return Network(
        np.pad(network.features, beside),
        np.hstack([network.symbols, table - table.min(axis=1, keepdims=True)]),  # ReLU passes all of this
        np.pad(network.bias1, below),
        hidden,
        np.pad(network.bias2, below),
        np.vstack([network.output, carried]),
        network.bias3,
    )


def clone(
    fresh: Network,
    experience: Experience,
    config: Config,
    learning_rate: float,
    epochs: int,
    rng: np.random.Generator,
    *,
    table_rate: float = 0.0,
    weigh: Weigh | None = None,
) -> Network:
    """Train a network to predict each action from its scene and message.

    With a `table_rate`, a table of logits for each message is learned too, and the result has it built in.
    """
    dataset = checked_dataset(experience, fresh, weigh)
    moves = len(dataset.actions)
    held_out, kept = np.split(rng.permutation(moves), [int(config.held_out * moves)])
    batch = min(config.batch, len(kept))
    used = len(kept) - (len(kept) % batch if config.last_batch == "dropped" else 0)
    trainer: Trainer
    if config.device == "cpu":
        trainer = Backprop(fresh, dataset, batch, learning_rate, table_rate)
    else:
        from .autograd import Autograd  # torch is slow to import

        trainer = Autograd(fresh, dataset, batch, learning_rate, table_rate, config.device)
    validation_score = (
        _validation(dataset, held_out, len(fresh.bias3), config.stopping) if len(held_out) else None
    )

    best, best_score, waited = None, -math.inf, 0
    for _ in range(epochs):
        trainer.train_epoch(rng.permutation(kept)[:used])
        if validation_score is not None:
            waited += 1
            if (score := validation_score(trainer)) > best_score:
                best, best_score, waited = trainer.learned() if config.stopping == "loss" else None, score, 0
            if waited >= config.patience:
                break
    network, table = best or trainer.learned()
    return with_table(network, table) if table_rate else network
