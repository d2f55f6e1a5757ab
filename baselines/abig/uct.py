"""The paper's search: plain UCT with averaged returns, in a tree that is kept from move to move.

A node is a state that was reached by one message from its parent, so messages share nothing. It holds the
returns of the simulations that entered it, and a message's mean return is over all its nodes.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from buildworld import Array, Model, SettingError, Stream, kernel, unchecked_rule
from buildworld.extend import borrowed

from ..nn.network import Network, copy_into, draw
from .lookahead import Search, looking_ahead
from .table import UNKNOWN, Table, empty_table, entry_bytes, entry_of, forget, same_state

TABLE_BYTES, MAX_TREE_BYTES = 2**25, 2**32
ROOT = 0
PARENT, MESSAGE, VISITS, CHILD, SIBLING = range(5)
REWARD, RETURNS = range(2)


class Trees(NamedTuple):
    """Up to K nodes for each of N episodes. A node comes after its parent."""

    sizes: Array  # [N]
    said: Array  # [N], the last message
    nodes: Array  # [N, K, 5]: PARENT, the MESSAGE that led here, VISITS, the newest CHILD, the next SIBLING
    earnings: Array  # [N, K, 2]: the REWARD on the way in, and the sum of the RETURNS from there
    states: Array  # [N, K, ...]


class Tree(NamedTuple):
    nodes: Array
    earnings: Array
    states: Array


@unchecked_rule
def _child(tree: Tree, parent: int, message: int, state: Array) -> int:
    node = tree.nodes[parent, CHILD]
    while node != UNKNOWN:
        if tree.nodes[node, MESSAGE] == message and same_state(tree.states[node], state):
            break
        node = tree.nodes[node, SIBLING]
    return int(node)


@unchecked_rule
def _attach(tree: Tree, node: int, parent: int, message: int, visits: int, state: Array) -> None:
    nodes = tree.nodes
    nodes[node, PARENT], nodes[node, MESSAGE], nodes[node, VISITS] = parent, message, visits
    nodes[node, CHILD] = UNKNOWN
    if node != ROOT:
        nodes[node, SIBLING], nodes[parent, CHILD] = nodes[parent, CHILD], node
    copy_into(tree.states[node], state)


@unchecked_rule
def _replant(tree: Tree, size: int, said: int, state: Array) -> int:
    """Keep what lies below the node that the last move led to, if there is one. Returns the new size."""
    root = _child(tree, ROOT, said, state) if size else UNKNOWN
    _attach(tree, ROOT, UNKNOWN, UNKNOWN, 0 if root == UNKNOWN else tree.nodes[root, VISITS], state)
    if root == UNKNOWN:
        return 1
    moved, kept = np.full(size, UNKNOWN), 1
    moved[root] = ROOT
    for node in range(root + 1, size):
        parent = moved[tree.nodes[node, PARENT]]
        if parent != UNKNOWN:
            _attach(
                tree, kept, parent, tree.nodes[node, MESSAGE], tree.nodes[node, VISITS], tree.states[node]
            )
            copy_into(tree.earnings[kept], tree.earnings[node])
            moved[node], kept = kept, kept + 1
    return kept


@unchecked_rule
def _choose(tree: Tree, parent: int, exploration: float, untried: float, tally: Array, rng: Stream) -> int:
    """The message with the highest mean return and bonus, drawn among equals. `tally` is room [2, M]."""
    tries, returns = tally[0], tally[1]
    for message in range(len(tries)):
        tries[message] = returns[message] = 0
    node = tree.nodes[parent, CHILD]
    while node != UNKNOWN:
        tries[tree.nodes[node, MESSAGE]] += tree.nodes[node, VISITS]
        returns[tree.nodes[node, MESSAGE]] += tree.earnings[node, RETURNS]
        node = tree.nodes[node, SIBLING]
    log_visits = np.log(max(tree.nodes[parent, VISITS], 1))
    best, highest, equals = 0, -np.inf, 0
    for message in range(len(tries)):
        count = tries[message]
        bound = returns[message] / count + exploration * np.sqrt(log_visits / count) if count else untried
        if bound > highest:
            best, highest, equals = message, bound, 1
        elif bound == highest:
            equals += 1
            best = message if rng.random() * equals < 1 else best
    return best


@unchecked_rule
def _back_up(tree: Tree, node: int, value: float, discount: float) -> None:
    """`value` is the return of entering the new node."""
    while node != ROOT:
        tree.nodes[node, VISITS] += 1
        tree.earnings[node, RETURNS] += value
        node = tree.nodes[node, PARENT]
        value = tree.earnings[node, REWARD] + discount * value
    tree.nodes[ROOT, VISITS] += 1


@cache
def _compiled(model: Model) -> Callable[..., None]:
    look_ahead = looking_ahead(model)

    @unchecked_rule
    def studied(table: Table, state: Array, builder: Network, search: Search) -> int:
        if table.size[0] == len(table.states):
            forget(table)
        known = table.size[0]
        entry = entry_of(table, state)
        if entry == known:
            look_ahead(table, known, builder, search)
        return entry

    @kernel(model.key)
    def plan(
        states: Array, streams: Array, trees: Trees, table: Table, builder: Network, search: Search
    ) -> None:
        states, streams, trees, table, builder = borrowed((states, streams, trees, table, builder))
        tally = np.empty((2, table.chances.shape[2]))
        for row in range(len(states)):
            tree, rng = Tree(trees.nodes[row], trees.earnings[row], trees.states[row]), Stream(streams, row)
            size = _replant(tree, trees.sizes[row], trees.said[row], states[row])
            for new in range(size, size + search.simulations):
                node = ROOT
                while node != UNKNOWN:
                    parent, entry = node, studied(table, tree.states[node], builder, search)
                    message = _choose(tree, parent, search.exploration, np.inf, tally, rng)
                    action = draw(table.chances[entry, :, message], rng)
                    node = _child(tree, parent, message, table.following[entry, action])
                _attach(tree, new, parent, message, 0, table.following[entry, action])
                tree.earnings[new, REWARD], tree.earnings[new, RETURNS] = table.rewards[entry, action], 0
                _back_up(tree, new, table.values[entry, action], search.discount)
            trees.sizes[row] = size + search.simulations
            trees.said[row] = _choose(tree, ROOT, 0.0, -np.inf, tally, rng)

    return plan


class PlainUCT:
    """Chooses a message for each of a batch of states. Each row is one episode, until `reset`."""

    def __init__(self, model: Model, search: Search) -> None:
        self._model, self._search = model, search
        self._builder: Network | None = None
        self._table: Table | None = None
        self.trees: Trees | None = None

    def reset(self) -> None:
        self.trees = None

    def _room_for(self, states: Array) -> Trees:
        rows, trees = len(states), self.trees
        if trees is None or len(trees.sizes) != rows:
            nodes, earnings = np.zeros((rows, 0, 5), np.int32), np.zeros((rows, 0, 2))
            trees = Trees(*np.zeros((2, rows), np.int64), nodes, earnings, states[:, None][:, :0])  # type: ignore[call-arg]
        needed, room = max(1, trees.sizes.max()) + self._search.simulations, trees.nodes.shape[1]
        if needed <= room:
            return trees
        room = needed + needed // 2
        if rows * room * (36 + states[0].nbytes) > MAX_TREE_BYTES:
            raise SettingError(
                f"the trees of {rows:,} episodes would pass the limit of {MAX_TREE_BYTES // 2**30} GiB: "
                "use fewer simulations"
            )
        larger = [np.zeros((rows, room, *part.shape[2:]), part.dtype) for part in trees[2:]]
        for new, old in zip(larger, trees[2:], strict=True):
            new[:, : old.shape[1]] = old
        return Trees(trees.sizes, trees.said, *larger)

    def __call__(self, states: Array, builder: Network, streams: Array) -> Array:
        if builder is not self._builder:
            self._builder, self._table, self.trees = builder, None, None
        if self._table is None:
            sizes = states[0], len(builder.bias3), len(builder.symbols) - 1
            self._table = empty_table(max(1, TABLE_BYTES // entry_bytes(*sizes)), *sizes)
        self.trees = self._room_for(states)
        _compiled(self._model)(states, streams, self.trees, self._table, builder, self._search)
        return self.trees.said.copy()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_table": None}
