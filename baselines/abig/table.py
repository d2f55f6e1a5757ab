"""What the search has worked out about each state that it has met.

Trees meet the same states over and over: by other paths, and again on the next move. The table only
spares asking the world's model and the builder's model twice. It never changes a result.
"""

from typing import NamedTuple

import numpy as np

from buildworld import Array, unchecked_rule

from ..nn.network import copy_into

UNKNOWN = -1


class Table(NamedTuple):
    """Up to E states, with A actions and M messages."""

    size: Array  # [1], the entries in use
    slots: Array  # [2**k], an open-addressed index from a state to its entry
    states: Array  # [E, ...]
    chances: Array  # [E, A, M], the modelled chance of each action given each message
    following: Array  # [E, A, ...], the state after each action
    rewards: Array  # [E, A]
    values: Array  # [E, A], the reward plus the discounted estimate for the following state
    links: Array  # [E, A], the entry of the following state, once it is known


def entry_bytes(state: Array, actions: int, messages: int) -> int:
    return (actions + 1) * state.nbytes + actions * (4 * messages + 16)


def empty_table(entries: int, state: Array, actions: int, messages: int) -> Table:
    return Table(
        size=np.zeros(1, np.int64),
        slots=np.full(1 << (2 * entries).bit_length(), UNKNOWN, np.int32),
        states=np.empty((entries, *state.shape), state.dtype),
        chances=np.empty((entries, actions, messages), np.float32),
        following=np.empty((entries, actions, *state.shape), state.dtype),
        rewards=np.empty((entries, actions), np.float32),
        values=np.empty((entries, actions), np.float64),
        links=np.empty((entries, actions), np.int32),
    )


@unchecked_rule
def forget(table: Table) -> None:
    table.size[0] = 0
    table.slots.fill(UNKNOWN)


@unchecked_rule
def same_state(one: Array, other: Array) -> bool:
    same = True
    for at in range(one.size):
        same &= one.flat[at] == other.flat[at]
    return same


@unchecked_rule
def entry_of(table: Table, state: Array) -> int:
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
    for action in range(table.links.shape[1]):
        table.links[entry, action] = UNKNOWN
    return int(entry)
