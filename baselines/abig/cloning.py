"""Behavioural cloning: how the architect models the builder, and how the builder imitates itself."""

import math
from collections.abc import Callable

import numpy as np

from buildworld import AgentError, Array, Experience

from ..nn.network import Network
from .backprop import Backprop
from .config import Config
from .lessons import Lesson, Pupil

Weigh = Callable[[Array, Array], Array]
"""`weigh(messages, actions)` gives each move its weight in the loss."""


def _log_likelihood(logits: Array, counts: Array) -> float:
    logits = logits - logits.max(axis=1, keepdims=True)
    return float((counts * (logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))).sum())


def _hits(logits: Array, counts: Array) -> float:
    return float(counts[np.arange(len(counts)), logits.argmax(axis=1)].sum())


def _examiner(lesson: Lesson, moves: Array, actions: int, stopping: str) -> Callable[[Pupil], float]:
    """Scores a pupil on these moves. It asks once about a scene and message that come up many times."""
    asked = np.column_stack([lesson.scenes[moves], lesson.messages[moves]])
    _, firsts, which = np.unique(asked, return_index=True, return_inverse=True, axis=0)
    counts = np.zeros((len(firsts), actions))
    np.add.at(counts, (which.ravel(), lesson.actions[moves]), lesson.emphasis[moves])
    score = _log_likelihood if stopping == "loss" else _hits
    return lambda pupil: score(pupil.logits(moves[firsts]), counts)


def _lesson(data: Experience, network: Network, weigh: Weigh | None) -> Lesson:
    """Compiled code trusts these shapes and indices."""
    messages, actions = (np.array(column, np.int64).ravel() for column in data[1:])
    scenes, choices = np.array(data.scenes, np.float32, order="C"), len(network.bias3)
    if not len(messages) or (len(actions), scenes.size) != (
        len(messages),
        network.features[:, 0].size * len(messages),
    ):
        raise AgentError("an experience needs at least one move, with a scene, message and action for each")
    for name, column, limit in ("message", messages, len(network.symbols)), ("action", actions, choices):
        if not 0 <= column.min() <= column.max() < limit:
            raise AgentError(f"every {name} of an experience must be from 0 to {limit - 1}")
    emphasis = np.ones(len(actions)) if weigh is None else weigh(messages, actions)
    return Lesson(scenes.reshape(len(messages), -1), messages, actions, emphasis.astype(np.float32))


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
    data: Experience,
    config: Config,
    rate: float,
    epochs: int,
    rng: np.random.Generator,
    *,
    table_rate: float = 0.0,
    weigh: Weigh | None = None,
) -> Network:
    """Train a network to predict each action from its scene and message.

    With a `table_rate`, a table of logits for each message is learned too, and the result has it built in.
    """
    lesson = _lesson(data, fresh, weigh)
    moves = len(lesson.actions)
    held_out, kept = np.split(rng.permutation(moves), [int(config.held_out * moves)])
    batch = min(config.batch, len(kept))
    used = len(kept) - (len(kept) % batch if config.last_batch == "dropped" else 0)
    pupil: Pupil
    if config.device == "cpu":
        pupil = Backprop(fresh, lesson, batch, rate, table_rate)
    else:
        from .autograd import Autograd  # torch is slow to import

        pupil = Autograd(fresh, lesson, batch, rate, table_rate, config.device)
    examine = _examiner(lesson, held_out, len(fresh.bias3), config.stopping) if len(held_out) else None

    best, highest, waited = None, -math.inf, 0
    for _ in range(epochs):
        pupil.study(rng.permutation(kept)[:used])
        if examine is not None:
            waited += 1
            if (score := examine(pupil)) > highest:
                best, highest, waited = pupil.learned() if config.stopping == "loss" else None, score, 0
            if waited >= config.patience:
                break
    network, table = best or pupil.learned()
    return with_table(network, table) if table_rate else network
