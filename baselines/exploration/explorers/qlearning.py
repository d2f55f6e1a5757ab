"""Tabular Q-learning, which starts from nothing in each maze and learns as it walks."""

from dataclasses import dataclass

from buildworld import Observation

from ...limits import AtMost
from .charting import Explorer


@dataclass(slots=True)
class _Move:
    cell: int
    next: int
    reward: float = 0.0
    terminal: bool = False


class QLearner(Explorer):
    """A state is a cell, and an action is a neighbour to enter. It learns of treats only from rewards.

    Values start at 0 and every move has a `cost`, so untried moves look best. Between phases it goes over the
    last one's moves again, backwards: otherwise a reward would travel back only one cell in each phase.
    """

    def __init__(
        self, rate: float = 1.0, discount: float = 0.9, epsilon: float = 0.02, cost: float = 0.01
    ) -> None:
        self.rate, self.discount, self.epsilon, self.cost = rate, discount, epsilon, cost
        for name in ("rate", "discount", "epsilon", "cost"):
            AtMost(1).check(name, getattr(self, name))
        super().__init__()

    def _forget(self) -> None:
        super()._forget()
        self._values: dict[tuple[int, int], float] = {}
        self._moves: list[_Move] = []

    def _set_out(self) -> None:
        super()._set_out()
        while self._moves:
            self._update(self._moves.pop())

    def _notice_wall(self) -> None:
        """Values that lead into a new wall would take thousands of moves to fade."""
        self._values.clear()

    def _update(self, move: _Move) -> None:
        values, ways = self._values, [] if move.terminal else self.chart.around(move.next)
        later = max((values.get((move.next, cell), 0.0) for cell in ways), default=0.0)
        value = values.get((move.cell, move.next), 0.0)
        target = move.reward - self.cost + self.discount * later
        values[move.cell, move.next] = value + self.rate * (target - value)

    def after_step(self, observation: Observation, reward: float, terminated: bool, truncated: bool) -> None:
        if self._moves:
            self._moves[-1].reward += reward
            self._moves[-1].terminal = terminated

    def _choose(self, ways: list[int]) -> int:
        if self._moves:
            self._update(self._moves[-1])
        if self._rng.random() < self.epsilon:
            chosen = self._rng.choice(ways)
        else:
            chosen = self._least(ways, lambda cell: -self._values.get((self.here, cell), 0.0))
        self._moves.append(_Move(self.here, chosen))
        return chosen
