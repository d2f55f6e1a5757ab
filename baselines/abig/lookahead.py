"""What both searches ask of the world's model and of the learned model of the builder."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from buildworld import Model, unchecked_rule

from ..nn.network import Network, copy_into, probabilities
from .table import Table


class Search(NamedTuple):
    simulations: int
    exploration: float
    discount: float
    leaf_weight: float = 1.0


@cache
def looking_ahead(model: Model) -> Callable[[Table, int, Network, Search], None]:
    step, builder_scene, moves_to_go = model.step, model.builder_scene, model.moves_to_go

    @unchecked_rule
    def look_ahead(table: Table, first: int, builder: Network, search: Search) -> None:
        """Fill in the entries from `first` on, with one call of the world's model for each action."""
        states = table.states[first : table.size[0]]
        actions, messages = table.chances.shape[1:]
        for action in range(actions):
            following = step(states, np.full(len(states), action))[0]
            moves = moves_to_go(following)
            for row in range(len(states)):
                # 1 for each move after which the goal holds: an obedient builder earns it from `moves` on.
                reward = moves[row] == 0
                ahead = search.discount ** max(moves[row], 1) / (1 - search.discount)
                table.values[first + row, action] = reward + search.leaf_weight * ahead
                table.rewards[first + row, action] = reward
                copy_into(table.following[first + row, action], following[row])
        scenes = builder_scene(states).astype(np.float32)
        for row in range(len(states)):
            chances = probabilities(builder, scenes[row].ravel(), 0, messages)
            for action in range(actions):
                for message in range(messages):
                    table.chances[first + row, action, message] = chances[message, action]

    return look_ahead
