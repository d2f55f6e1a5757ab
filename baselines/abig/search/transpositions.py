"""The transposition table: what either search has worked out about each state that it has met.

Trees meet the same states over and over: by other paths, and again on the next move. The table only
spares asking the world's model and the builder's model twice. It never changes a result.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from buildworld import Array, Model, unchecked_rule

from ...nn.network import Network, copy_into, probabilities

UNKNOWN = -1


class TranspositionTable(NamedTuple):
    """Up to E states, with A actions and M messages."""

    size: Array  # [1], the entries in use
    slots: Array  # [2**k], an open-addressed index from a state to its entry
    states: Array  # [E, ...]
    probs: Array  # [E, A, M], the modelled probability of each action given each message
    next_states: Array  # [E, A, ...], the state after each action
    rewards: Array  # [E, A]
    values: Array  # [E, A], the reward plus the discounted estimate for the next state
    next_entries: Array  # [E, A], the entry of the next state, once it is known


def empty_table(max_bytes: int, min_entries: int, state: Array, builder_model: Network) -> TranspositionTable:
    actions, messages = len(builder_model.bias3), len(builder_model.symbols) - 1
    entry_bytes = (actions + 1) * state.nbytes + actions * (4 * messages + 16)
    entries = max(min_entries, max_bytes // entry_bytes)
    return TranspositionTable(
        size=np.zeros(1, np.int64),
        slots=np.full(1 << (2 * entries).bit_length(), UNKNOWN, np.int32),
        states=np.empty((entries, *state.shape), state.dtype),
        probs=np.empty((entries, actions, messages), np.float32),
        next_states=np.empty((entries, actions, *state.shape), state.dtype),
        rewards=np.empty((entries, actions), np.float32),
        values=np.empty((entries, actions), np.float64),
        next_entries=np.empty((entries, actions), np.int32),
    )


@unchecked_rule
def clear(table: TranspositionTable) -> None:
    table.size[0] = 0
    table.slots.fill(UNKNOWN)


@unchecked_rule
def same_state(one: Array, other: Array) -> bool:
    same = True
    for at in range(one.size):
        same &= one.flat[at] == other.flat[at]
    return same


@unchecked_rule
def entry_of(table: TranspositionTable, state: Array) -> int:
    """A state's entry. A new one goes at the end, with only its state filled in."""
    code = np.uint64(0)
    for at in range(state.size):
        code = (code + np.uint64(np.int64(state.flat[at] * 1024))) * np.uint64(0x9E3779B97F4A7C15)
    slot = np.int64(code >> np.uint64(33)) % len(table.slots)
    while table.slots[slot] != UNKNOWN:
        if same_state(table.states[table.slots[slot]], state):
            return int(table.slots[slot])
        slot = (slot + 1) % len(table.slots)
    entry = table.slots[slot] = table.size[0]
    table.size[0] += 1
    copy_into(table.states[entry], state)
    for action in range(table.next_entries.shape[1]):
        table.next_entries[entry, action] = UNKNOWN
    return int(entry)


class SearchConfig(NamedTuple):
    simulations: int
    exploration: float
    discount: float
    leaf_weight: float = 1.0


@cache
def entry_filler(model: Model) -> Callable[[TranspositionTable, int, Network, SearchConfig], None]:
    step, builder_scene, moves_to_go = model.step, model.builder_scene, model.moves_to_go

    @unchecked_rule
    def fill_entries(
        table: TranspositionTable, first: int, builder_model: Network, config: SearchConfig
    ) -> None:
        """Fill in the entries from `first` on, with one call of the world's model for each action."""
        states = table.states[first : table.size[0]]
        actions, messages = table.probs.shape[1:]
        for action in range(actions):
            next_states = step(states, np.full(len(states), action))[0]
            moves = moves_to_go(next_states)
            for row in range(len(states)):
                # 1 for each move after which the goal holds: an obedient builder earns it from `moves` on.
                reward = moves[row] == 0
                ahead = config.discount ** max(moves[row], 1) / (1 - config.discount)
                table.values[first + row, action] = reward + config.leaf_weight * ahead
                table.rewards[first + row, action] = reward
                copy_into(table.next_states[first + row, action], next_states[row])
        scenes = builder_scene(states).astype(np.float32)
        for row in range(len(states)):
            probs = probabilities(builder_model, scenes[row].ravel(), 0, messages)
            for action in range(actions):
                for message in range(messages):
                    table.probs[first + row, action, message] = probs[message, action]

    return fill_entries
