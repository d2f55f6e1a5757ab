"""Monte-Carlo tree search through the world's model and the learned model of the builder."""

from collections.abc import Callable
from functools import cache

import numpy as np

from buildworld import Array, Model, Stream, kernel, unchecked_rule
from buildworld.extend import borrowed

from ..nn.network import Network
from .lookahead import Search, looking_ahead
from .table import UNKNOWN, Table, empty_table, entry_bytes, entry_of, forget
from .tree import ACTION, ENTRY, PARENT, ROOT, Forest, back_up, best_message, descend, empty_forest, evaluate

TABLE_BYTES = 2**27


@cache
def _compiled(model: Model) -> Callable[..., Array]:
    look_ahead = looking_ahead(model)

    @unchecked_rule
    def grow(forest: Forest, table: Table, tree: int, node: int, exploration: float, rng: Stream) -> None:
        parent, action = descend(forest, table, tree, exploration, rng)
        origin = forest.nodes[tree, parent, ENTRY]
        if table.links[origin, action] == UNKNOWN:
            table.links[origin, action] = entry_of(table, table.following[origin, action])
        forest.children[tree, parent, action] = node
        forest.nodes[tree, node, ENTRY] = table.links[origin, action]
        forest.nodes[tree, node, PARENT], forest.nodes[tree, node, ACTION] = parent, action

    @kernel(model.key)
    def plan(
        states: Array, streams: Array, forest: Forest, table: Table, builder: Network, search: Search
    ) -> Array:
        """All trees grow in lock-step, one node a simulation, and their new states are looked at together."""
        states, streams, forest, table, builder = borrowed((states, streams, forest, table, builder))
        for node in range(search.simulations + 1):
            known = table.size[0]
            for tree in range(len(states)):
                if node == ROOT:
                    forest.nodes[tree, ROOT, ENTRY] = entry_of(table, states[tree])
                else:
                    grow(forest, table, tree, node, search.exploration, Stream(streams, tree))
            if table.size[0] > known:
                look_ahead(table, known, builder, search)
            for tree in range(len(states)):
                evaluate(forest, table, tree, node)
                back_up(forest, table, tree, node, search.discount)
        messages = np.empty(len(states), np.int64)
        for tree in range(len(states)):
            messages[tree] = best_message(forest, tree)
        return messages

    return plan


class TreeSearch:
    """Chooses a message for each of a batch of states."""

    def __init__(self, model: Model, search: Search) -> None:
        self._model, self._search = model, search
        self._builder: Network | None = None
        self._memory: tuple[Forest, Table] | None = None

    def reset(self) -> None:
        """Each move has a new tree, so nothing is left of an episode."""

    def _room_for(self, states: Array, builder: Network) -> tuple[Forest, Table]:
        actions, messages = len(builder.bias3), len(builder.symbols) - 1
        nodes = self._search.simulations + 1
        entries = max(nodes, TABLE_BYTES // entry_bytes(states[0], actions, messages))
        trees = max(1, min(len(states), entries // nodes // 2))
        if self._memory is None or len(self._memory[0].nodes) < trees:
            table = empty_table(entries, states[0], actions, messages)
            self._memory = empty_forest(trees, nodes, actions, messages), table
        elif builder is not self._builder:
            forget(self._memory[1])
        self._builder = builder
        return self._memory

    def __call__(self, states: Array, builder: Network, streams: Array) -> Array:
        """A batch too large for the table is searched in several groups."""
        plan, (forest, table) = _compiled(self._model), self._room_for(states, builder)
        trees, nodes = forest.nodes.shape[:2]
        messages = np.empty(len(states), np.int64)
        for first in range(0, len(states), trees):
            if table.size[0] + trees * nodes > len(table.states):
                forget(table)
            rows = slice(first, first + trees)
            messages[rows] = plan(states[rows], streams[rows], forest, table, builder, self._search)
        return messages

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_memory": None}
