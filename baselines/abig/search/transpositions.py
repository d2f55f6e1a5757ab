"""The transposition table: what either search has worked out about each state that it has met.

Trees meet the same states over and over: by other paths, and again on the next move. The table only
spares asking the world's model and the builder's model twice. It never changes a result.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from buildworld import Array, Model, unchecked_rule
from buildworld.extend import Dynamics, copy_into

from ...nn.network import Network, probabilities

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
    scene: Array  # room for what the builder sees in one state


def empty_table(
    max_bytes: int, min_entries: int, model: Model, state: Array, builder_model: Network
) -> TranspositionTable:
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
        scene=model.builder_scene(state[None])[0],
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
def entry_filler(dynamics: Dynamics) -> Callable[[TranspositionTable, int, Network, SearchConfig], None]:
    move, scene, moves_to_go, _ = dynamics

    @unchecked_rule
    def fill_entries(
        table: TranspositionTable, first: int, builder_model: Network, config: SearchConfig
    ) -> None:
        """Fill in the entries from `first` on."""
        actions, messages = table.probs.shape[1:]
        features = np.empty(table.scene.size, np.float32)
        for entry in range(first, table.size[0]):
            scene(table.states[entry], table.scene)
            copy_into(features, table.scene)
            probs = probabilities(builder_model, features, 0, messages)
            for action in range(actions):
                next_state = table.next_states[entry, action]
                copy_into(next_state, table.states[entry])
                move(next_state, action)
                moves = np.float32(moves_to_go(next_state))
                # 1 for each move after which the goal holds: an obedient builder earns it from `moves` on.
                reward = table.rewards[entry, action] = moves == 0
                ahead = config.discount ** max(np.float64(moves), 1.0) / (1 - config.discount)
                table.values[entry, action] = reward + config.leaf_weight * ahead
                for message in range(messages):
                    table.probs[entry, action, message] = probs[message, action]

    return fill_entries
