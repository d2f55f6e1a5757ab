"""A builder that sees only a part of the world, and so infers a code of commands with no model and no goal.

It rests on what holds in every world: whoever obeys makes progress. So, until the goal holds,

- a commanded action changes the scene, if not at once (one stretch of a corridor looks like the next);
- the next command does not undo an action that was commanded, and often undoes one that was not;
- the same scene brings the same symbol. Once the goal holds many actions are good, and the symbols vary.

Which actions undo each other, and which do nothing in a scene, is learned from the scenes alone. A hypothesis
is a whole code with its own probability that the goal holds. The factors below are likelihood ratios.
"""

import zlib
from collections import deque

import numpy as np

from buildworld import Array, Observation

BEAM = 1024
SYNONYM = 0.02
"""The odds that a new symbol commands an action which has a symbol already."""
MEMORY = 0.998
"""The power to which weights are raised after each move."""
LOYALTY = 0.25
"""A code is followed until it has less than this share of the best one's weight. Two codes that took turns
would each blame the other's move, and walk in a circle."""

UNDONE, SLIP, INVERSE_PRIOR = 0.4, 0.05, 0.2
"""How often a wrong move is undone at once, and a right one; and a pseudo-count of pairs of moves."""
EFFECTIVE, IDLE, PATIENCE = 1.2, 0.1, 2
"""For obeying with an action that has changed this scene, or that never has in more than so many tries."""
ARRIVAL, DEPARTURE = 0.03, 0.6
"""The probabilities that the goal begins to hold with an obeyed move, and ceases to with any other."""
SAME_SYMBOL, OTHER_SYMBOL, RECENT = 0.25, 4.0, 3
"""For a goal that holds, when one of the `RECENT` scenes comes back."""


class DecodingBuilder:
    def __init__(self, symbols: int, actions: int) -> None:
        self._symbols, self._actions = symbols, actions
        self._codes = np.full((1, symbols + 1), -1, np.int16)
        """[H, M + 1]: each symbol's action, or -1 before it is heard. No message never has one."""
        self._weights, self._followed = np.ones(1), 0
        self._pairs, self._returns = np.zeros((2, actions, actions))
        """How often two actions followed each other, and how often the scene was then as before."""
        self._idle: dict[tuple[int, int], int | None] = {}
        """By scene and action, the tries that changed nothing, or None once one has."""

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._moves: deque[tuple[int, int, int]] = deque(maxlen=RECENT)
        self._holds = np.zeros(len(self._weights))

    def act(self, observation: Observation) -> int:
        scene, symbol = zlib.crc32(observation["scene"].tobytes()), int(observation["message"])
        if symbol < self._symbols and self._codes[0, symbol] < 0:
            self._branch(symbol)
        if self._moves:
            self._update(scene, symbol)
        if self._weights[self._followed] < LOYALTY * self._weights.max():
            self._followed = int(self._rng.choice(np.flatnonzero(self._weights == self._weights.max())))
        action = max(int(self._codes[self._followed, symbol]), 0)
        self._moves.append((scene, symbol, action))
        return action

    def _branch(self, symbol: int) -> None:
        """Extend each code by each meaning of a new symbol."""
        taken = (self._codes[..., None] == np.arange(self._actions)).any(axis=1)
        weights = (self._weights[:, None] * np.where(taken, SYNONYM, 1)).ravel()
        kept = np.lexsort((self._rng.random(len(weights)), -weights))[:BEAM]
        parents, actions = np.divmod(kept, self._actions)
        self._codes, self._holds = self._codes[parents], self._holds[parents]
        self._codes[:, symbol], self._weights = actions, weights[kept] / weights[kept].sum()
        self._followed = int(np.argmax(parents == self._followed))

    def _update(self, scene: int, symbol: int) -> None:
        last_scene, last_symbol, action = self._moves[-1]
        obeyed = self._codes[:, last_symbol] == action
        on_the_way = np.where(obeyed, self._effect(last_scene, action, scene), 1)
        undoes = self._inverses(scene)
        if symbol != last_symbol and self._symbols not in (symbol, last_symbol):
            if_right, if_wrong = 1 - undoes + SLIP, 1 - UNDONE + UNDONE * undoes / undoes.mean()
            on_the_way *= np.array([if_wrong, if_right / if_right.mean()])[1 * obeyed, self._codes[:, symbol]]

        heard_here = [
            heard for seen, heard, _ in self._moves if seen == scene and self._symbols > max(heard, symbol)
        ]
        at_the_goal = 1 if not heard_here else SAME_SYMBOL if heard_here[-1] == symbol else OTHER_SYMBOL
        holds = np.where(obeyed, self._holds + (1 - self._holds) * ARRIVAL, self._holds * (1 - DEPARTURE))
        evidence = holds * at_the_goal + (1 - holds) * on_the_way
        self._holds, weights = holds * at_the_goal / evidence, (self._weights * evidence) ** MEMORY
        self._weights = weights / weights.sum()

    def _effect(self, before: int, action: int, after: int) -> float:
        tries = self._idle.get((before, action), 0)
        tries = self._idle[before, action] = tries + 1 if tries is not None and before == after else None
        return EFFECTIVE if tries is None else IDLE if tries > PATIENCE else 1.0

    def _inverses(self, scene: int) -> Array:
        """Count the last two moves. Returns the probability [A] that each action undoes the last."""
        last_scene, _, action = self._moves[-1]
        if len(self._moves) > 1 and (earlier := self._moves[-2])[0] != last_scene:
            self._pairs[earlier[2], action] += 1
            self._returns[earlier[2], action] += earlier[0] == scene
        returns, pairs = (counts[action] + counts[:, action] for counts in (self._returns, self._pairs))
        return np.asarray((returns + INVERSE_PRIOR / self._actions) / (pairs + INVERSE_PRIOR))
