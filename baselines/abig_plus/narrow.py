"""abig-plus on a narrow channel, where a message comes to stand for a macro-action of k moves.

Both agents' networks take the last message and its age as their symbol. So the builder's self-imitation
settles an action for each age of each message, and the architect plans over whole macro-actions.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from buildworld import Array, Experience, Model, Observation, SettingError

from ..nn.network import Network, predict
from . import agents
from .config import Config

SEARCH_DEPTH, BEAM_WIDTH = 3, 6  # in macro-actions
BEAM_BYTES = 2**22


class Memory(NamedTuple):
    """Numbers the pairs of a message and its age, `age * messages + message`. The last number is for none."""

    messages: int
    ages: int

    @property
    def none(self) -> int:
        return self.ages * self.messages

    def after(self, symbols: Array, heard: Array) -> Array:
        """One move later. A message that is older than any in training stays at the highest age."""
        aged = np.where(symbols + self.messages < self.none, symbols + self.messages, symbols)
        return np.where(heard < self.messages, heard, aged)

    def recalled(self, experience: Experience) -> Experience:
        """With the symbol that was in mind in each move. The moves are in order, episode after episode."""
        heard = np.asarray(experience.messages)
        moves = np.arange(len(heard))
        last = np.maximum.accumulate(np.where(heard < self.messages, moves, -1))
        symbols = np.minimum(moves - last, self.ages - 1) * self.messages + heard[last]
        return experience._replace(messages=np.where(last < 0, self.none, symbols))

    def widened(self, observation_space: Any) -> dict[str, Any]:
        return {"scene": observation_space["scene"], "message": Discrete(self.none + 1)}

    def on_arrival(self, network: Network, scenes: Array) -> Array:
        """The probability [N, messages, actions] of each action in the move in which a message arrives."""
        return predict(network._replace(symbols=network.symbols[: self.messages]), scenes)


def _memory(ages: int, observation_space: Any) -> Memory:
    return Memory(int(observation_space["message"].n) - 1, ages)


class Builder(agents.Builder):
    """Keeps the last message in mind until the next."""

    def __init__(
        self, every: int, observation_space: Any, action_space: Any, config: Config, seed: int
    ) -> None:
        self._memory = _memory(every, observation_space)
        super().__init__(self._memory.widened(observation_space), action_space, config, seed)
        self._symbols = np.empty(0, np.int64)

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        super().reset_batch(seeds)
        self._symbols = np.full(len(seeds), self._memory.none)

    def act_batch(self, observations: Observation) -> Array:
        heard = observations["message"]
        if len(self._symbols) != len(heard):
            self._symbols = np.full(len(heard), self._memory.none)
        self._symbols = self._memory.after(self._symbols, heard)
        return super().act_batch({"scene": observations["scene"], "message": self._symbols})

    def action_probabilities(self, scenes: Array) -> Array:
        return self._memory.on_arrival(self.network, scenes)

    def imitate(self, experience: Experience) -> None:
        super().imitate(self._memory.recalled(experience))


def beam_search(model: Model, states: Array, macros: Array, discount: float, leaf_weight: float) -> Array:
    """The first message of the best sequence, for N states in which M messages mean `macros` [N, M, K].

    A move after which the goal holds earns 1, and a leaf has the tree search's heuristic value.
    """
    (count, messages, length), shape = macros.shape, states.shape[1:]
    rows = np.arange(count)[:, None]
    beam, returns, firsts = states[:, None], np.zeros((count, 1)), np.arange(messages)[None].repeat(count, 0)
    for depth in range(SEARCH_DEPTH):
        actions = np.tile(macros, (1, beam.shape[1], 1))
        leaves, returns = beam.repeat(messages, 1).reshape(-1, *shape), returns.repeat(messages, 1)
        for age in range(length):
            leaves = model.step(leaves, actions[:, :, age].ravel())[0]
            to_go = model.moves_to_go(leaves).reshape(count, -1)
            weight = discount ** (depth * length + age)
            returns += weight * (to_go == 0)
        values = returns + weight * leaf_weight * discount ** np.maximum(to_go, 1) / (1 - discount)
        best = np.argsort(-values, axis=1, kind="stable")[:, :BEAM_WIDTH]
        beam, returns = leaves.reshape(count, -1, *shape)[rows, best], returns[rows, best]
        firsts = firsts[rows, best].repeat(messages, 1)
    return np.asarray(firsts[:, 0])


class Architect(agents.Architect):
    """Takes a message to mean the builder's likeliest action at each age, in the scene that it sees now."""

    def __init__(
        self, every: int, spaces: tuple[Any, Any], model: Model, config: Config, planner: Any
    ) -> None:
        if planner is None and (config.simulations or config.planner != "abig"):
            raise SettingError(
                f"with message_every={every}, abig-plus has its own search: leave out simulations and planner"
            )
        self._memory = _memory(every, spaces[0])
        super().__init__((self._memory.widened(spaces[0]), spaces[1]), model, config, planner)

    def model_builder(self, reactions: Experience, seed: int) -> None:
        super().model_builder(self._memory.recalled(reactions), seed)

    def builder_model(self, scenes: Array) -> Array:
        return self._memory.on_arrival(self.network, scenes)

    def _plan(self, states: Array) -> Array:
        (messages, ages), config, chosen = self._memory, self._config, []
        size = max(1, BEAM_BYTES // (BEAM_WIDTH * messages * (states[0].nbytes + 8 * ages)))
        for part in np.split(states, range(size, len(states), size)):
            likeliest = predict(self.network, self._model.builder_scene(part))[:, :-1].argmax(axis=2)
            macros = likeliest.reshape(-1, ages, messages).swapaxes(1, 2)
            chosen.append(beam_search(self._model, part, macros, config.discount, config.leaf_weight))
        return np.concatenate(chosen)
