"""The steps of one simulation, in one tree of a forest.

A node is a state. The architect picks a message there, and the modelled builder then picks the action
that leads to a child. So all messages share a node's children, and differ in their chances of each.
"""

from typing import NamedTuple

import numpy as np

from buildworld import Array, Stream, unchecked_rule

from ..nn.network import draw
from .table import UNKNOWN, Table

ROOT = 0
ENTRY, PARENT, ACTION, VISITS = range(4)


class Forest(NamedTuple):
    """A tree of up to K nodes for each of N episodes, with A actions and M messages."""

    nodes: Array  # [N, K, 4]: ENTRY in the table, PARENT, the ACTION that led here, VISITS
    children: Array  # [N, K, A]
    action_values: Array  # [N, K, A]
    message_values: Array  # [N, K, M], the action values weighted by their chances
    message_visits: Array  # [N, K, M]


def empty_forest(trees: int, nodes: int, actions: int, messages: int) -> Forest:
    return Forest(
        nodes=np.empty((trees, nodes, 4), np.int32),
        children=np.empty((trees, nodes, actions), np.int32),
        action_values=np.empty((trees, nodes, actions), np.float64),
        message_values=np.empty((trees, nodes, messages), np.float32),
        message_visits=np.empty((trees, nodes, messages), np.float32),
    )


@unchecked_rule
def _upper_confidence_message(forest: Forest, tree: int, node: int, exploration: float) -> int:
    """UCT, with the bonus in units of the spread of this node's action values."""
    low = high = forest.action_values[tree, node, 0]
    for action in range(forest.action_values.shape[2]):
        value = forest.action_values[tree, node, action]
        low, high = min(low, value), max(high, value)
    bonus = np.float32(exploration * (high - low) * np.sqrt(np.log(forest.nodes[tree, node, VISITS])))
    best, highest = 0, np.float32(-np.inf)
    for message in range(forest.message_values.shape[2]):
        visits = forest.message_visits[tree, node, message]
        bound = forest.message_values[tree, node, message] + bonus / np.sqrt(visits)
        if bound > highest:
            best, highest = message, bound
    return best


@unchecked_rule
def descend(forest: Forest, table: Table, tree: int, exploration: float, rng: Stream) -> tuple[int, int]:
    """Play messages and sampled actions from the root. Returns the node and action that leave the tree."""
    node = ROOT
    while True:
        forest.nodes[tree, node, VISITS] += 1
        message = _upper_confidence_message(forest, tree, node, exploration)
        forest.message_visits[tree, node, message] += 1
        action = draw(table.chances[forest.nodes[tree, node, ENTRY], :, message], rng)
        if forest.children[tree, node, action] == UNKNOWN:
            return node, action
        node = forest.children[tree, node, action]


@unchecked_rule
def _shift_action_value(forest: Forest, table: Table, tree: int, node: int, action: int, by: float) -> None:
    forest.action_values[tree, node, action] += by
    chances, values = (
        table.chances[forest.nodes[tree, node, ENTRY], action],
        forest.message_values[tree, node],
    )
    for message in range(len(values)):
        values[message] += np.float32(by) * chances[message]


@unchecked_rule
def evaluate(forest: Forest, table: Table, tree: int, node: int) -> None:
    """Give a new node the heuristic's values, which count as one visit to each message."""
    forest.nodes[tree, node, VISITS] = 1
    for message in range(forest.message_values.shape[2]):
        forest.message_values[tree, node, message] = 0
        forest.message_visits[tree, node, message] = 1
    for action in range(forest.children.shape[2]):
        forest.children[tree, node, action] = UNKNOWN
        forest.action_values[tree, node, action] = 0
        _shift_action_value(
            forest, table, tree, node, action, table.values[forest.nodes[tree, node, ENTRY], action]
        )


@unchecked_rule
def _value(forest: Forest, tree: int, node: int) -> float:
    values = forest.message_values[tree, node]
    highest = values[0]
    for message in range(len(values)):
        highest = max(highest, values[message])
    return float(highest)


@unchecked_rule
def back_up(forest: Forest, table: Table, tree: int, node: int, discount: float) -> None:
    """From a new node to the root, each state is worth its best message."""
    while node != ROOT:
        parent, action = forest.nodes[tree, node, PARENT], forest.nodes[tree, node, ACTION]
        reward = table.rewards[forest.nodes[tree, parent, ENTRY], action]
        change = reward + discount * _value(forest, tree, node) - forest.action_values[tree, parent, action]
        _shift_action_value(forest, table, tree, parent, action, change)
        node = parent


@unchecked_rule
def best_message(forest: Forest, tree: int) -> int:
    """The first of the root's best messages, counting those that differ only by rounding as equal.

    Once the goal holds, most messages are equal. Spending those idle moves on one of them leaves the others
    to be heard only where they matter, and pairs that drew among the equals learned much worse.
    """
    highest, message = _value(forest, tree, ROOT), 0
    while forest.message_values[tree, ROOT, message] < highest - 1e-6 * abs(highest):
        message += 1
    return message
