"""The built-in explorers. Each knows only what it has observed.

The tabular ones draw a chart of the maze, by dead reckoning from the `cells` view. A cell is a number. The
start is 0, and up is the way that the walker first faces.
"""

import math
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from buildworld import Observation, Problem, Shipped, UnfitError
from buildworld.extend import construct

from ..limits import AtMost
from ..shipped import pretrained

MAZE = "Maze-v0"
NAMES = ("random", "dfs", "frontier", "wall-follower", "count", "q-learning", "ppo", "ppo-icm")
"""`all`: the explorers of the cells view."""
PIXEL_NAMES = ("pixel-ppo", "pixel-icm")
FORWARD, BACKWARD, LEFT, RIGHT = range(4)
_ROW = 2**20  # far wider than any maze
COMPASS = (-_ROW, 1, _ROW, -1)
_QUARTERS = (0, 2, 3, 1)  # the view's order: ahead, behind, left, right
_WALLS, _APPLES, _GUMMY, _LENGTH = 0, 4, 8, 13


class Briefing(NamedTuple):
    """About as much as a participant is told. The walker is back at the start, facing as it first did."""

    name: str
    has_goal: bool
    new_maze: bool
    """True in the first phase, and wherever the layout is not that of the phase before."""


class Chart:
    """Every cell that the walker has stood on or beside, as it last saw it."""

    def __init__(self) -> None:
        self.floor = {0}
        self.visits: Counter[int] = Counter()
        """Over all phases."""
        self.gummy: int | None = None

    def around(self, cell: int) -> list[int]:
        return [cell + step for step in COMPASS if cell + step in self.floor]

    def spread(self, source: int, through: Callable[[int], bool]) -> Iterator[tuple[int, int]]:
        """Each cell that can be reached, nearest first, with the cell before it."""
        queue, reached = [source], {source}
        for cell in queue:
            for other in self.around(cell):
                if other not in reached:
                    reached.add(other)
                    yield other, cell
                    if through(other):
                        queue.append(other)

    def route(self, source: int, is_end: Callable[[int], bool], through: Callable[[int], bool]) -> list[int]:
        """A shortest way to the nearest end, last cell first and without `source`. It is empty if none is."""
        before = {}
        for cell, before[cell] in self.spread(source, through):
            if is_end(cell):
                way = [cell]
                while before[way[-1]] != source:
                    way.append(before[way[-1]])
                return way
        return []

    def distances_to_gummy(self) -> dict[int, int]:
        if self.gummy is None:
            return {}
        distances = {self.gummy: 0}
        for cell, nearer in self.spread(self.gummy, lambda cell: True):
            distances[cell] = distances[nearer] + 1
        return distances


class Explorer(ABC):
    """Keeps the chart, and turns each choice of a neighbouring cell into actions."""

    view = "cells"

    def __init__(self) -> None:
        self.reset(0)

    @abstractmethod
    def _choose(self, ways: list[int]) -> int:
        """The next cell, out of the floor cells beside this one."""

    def _forget(self) -> None:
        """Drop all that is known of the maze."""
        self.chart, self._anchored = Chart(), True

    def _set_out(self) -> None:
        """Drop what holds for one phase."""
        self.here = self._heading = 0
        self._next: int | None = None
        self._is_wall = {0: 0.0}  # as seen in this phase
        self._treats: dict[int, int] = {}
        self._on_gummy = False

    def _notice_wall(self) -> None:  # noqa: B027 - most explorers need no telling
        """A cell that the chart had as floor is a wall now."""

    def reset(self, seed: int | None = None) -> None:
        self._rng = random.Random(None if seed is None else int(seed))
        self._forget()
        self._set_out()

    def begin_phase(self, briefing: Briefing | None = None) -> None:
        if not self._anchored or (briefing is not None and briefing.new_maze):
            self._forget()
        self._set_out()

    def _least(self, cells: Iterable[int], cost: Callable[[int], object]) -> int:
        return min(cells, key=lambda cell: (cost(cell), self._rng.random()))

    def _dullness(self, cell: int) -> int:
        """Of a neighbouring cell: 0 with the gummy, 1 with an apple, and otherwise 2."""
        return self._treats.get(cell, 2)

    def _look(self, scene: list[float]) -> None:
        beside = [self.here + COMPASS[(self._heading + quarters) % 4] for quarters in _QUARTERS]
        seen = zip(beside, scene, strict=False)
        if any(self._is_wall.setdefault(cell, wall) != wall for cell, wall in seen):
            # Walls stand still within a phase, so the walker has been put elsewhere without being told.
            self._forget()
            self._set_out()
            self._anchored = False
            self._look(scene)
            return
        chart, self._treats = self.chart, {}
        chart.visits[self.here] += 1
        for side, cell in enumerate(beside):
            if scene[_GUMMY + side]:
                chart.gummy, self._treats[cell] = cell, 0
            elif scene[_APPLES + side]:
                self._treats[cell] = 1
            if chart.gummy == cell and not scene[_GUMMY + side]:
                chart.gummy = None
            if not scene[_WALLS + side]:
                chart.floor.add(cell)
            elif cell in chart.floor:
                chart.floor.remove(cell)
                self._notice_wall()

    def act(self, observation: Observation) -> int:
        scene = observation["scene"]
        if scene.shape != (_LENGTH,):
            raise UnfitError(
                f"{type(self).__name__} cannot use a scene of shape {scene.shape}: set view=cells"
            )
        if self._on_gummy:  # which ended the last episode
            self.begin_phase()
        if self._next is None:
            self._look(scene.tolist())
            if not (ways := self.chart.around(self.here)):
                return LEFT
            self._next = self._choose(ways)
        direction = COMPASS.index(self._next - self.here)
        quarters = (direction - self._heading) % 4
        if quarters % 2:
            self._heading = direction
            return RIGHT if quarters == 1 else LEFT
        self._on_gummy = self._dullness(self._next) == 0
        self.here, self._next = self._next, None
        return BACKWARD if quarters else FORWARD


class _Planner(Explorer):
    """Knows which cells it has visited in this phase, and its charted ways to where the gummy was."""

    def _set_out(self) -> None:
        super()._set_out()
        self._visited: set[int] = set()
        self._plan()

    def _plan(self) -> None:
        self._route: list[int] = []
        self._to_gummy, self._planned_for = self.chart.distances_to_gummy(), self.chart.gummy

    _notice_wall = _plan

    def _arrive(self) -> None:
        self._visited.add(self.here)
        if self.chart.gummy != self._planned_for:
            self._plan()

    def _is_fresh(self, cell: int) -> bool:
        return cell not in self._visited

    def _best(self, cells: list[int]) -> int:
        def cost(cell: int) -> tuple[float, ...]:
            return self._dullness(cell), self._to_gummy.get(cell, math.inf), cell in self.chart.visits

        self._route = []
        return self._least(cells, cost)

    def _sweep_again(self, ways: list[int]) -> int:
        self._visited = {self.here}
        return self._best(ways)


class DepthFirst(_Planner):
    """A depth-first search in each phase. Its memory decides only which unvisited neighbour comes first."""

    def _set_out(self) -> None:
        super()._set_out()
        self._trail: list[int] = []

    def _choose(self, ways: list[int]) -> int:
        self._arrive()
        trail = self._trail
        if fresh := list(filter(self._is_fresh, ways)):
            trail.append(self.here)
            return self._best(fresh)
        while trail and not any(map(self._is_fresh, self.chart.around(trail[-1]))):
            trail.pop()
        if not trail:
            trail.append(self.here)
            return self._sweep_again(ways)
        if not self._route:
            self._route = self.chart.route(self.here, trail[-1].__eq__, self._visited.__contains__)
        return self._route.pop()


class NearestFrontier(_Planner):
    """Takes the shortest charted way to the gummy. With none, it goes to the nearest unvisited cell."""

    def _is_fresh(self, cell: int) -> bool:
        """While it looks for a way round a wall, the cells of earlier phases have nothing new to show."""
        return cell not in (self.chart.visits if self._to_gummy else self._visited)

    def _choose(self, ways: list[int]) -> int:
        self._arrive()
        if onward := [cell for cell in ways if cell in self._to_gummy or self._is_fresh(cell)]:
            return self._best(onward)
        if not self._route:
            self._route = self.chart.route(self.here, self._is_fresh, lambda cell: True)
        if self._route:
            return self._route.pop()
        self._to_gummy = {}
        return self._sweep_again(ways)


class WallFollower(Explorer):
    """Goes straight on to a wall, and then keeps it on its right. It heeds nothing else."""

    def _set_out(self) -> None:
        super()._set_out()
        self._course, self._touching = 0, False

    def _choose(self, ways: list[int]) -> int:
        def cell(quarters: int) -> int:
            return self.here + COMPASS[(self._course + quarters) % 4]

        if not self._touching:
            if len(ways) == len(COMPASS):
                return cell(0)
            self._touching = True
            while cell(1) in ways:
                self._course -= 1
        self._course += next(quarters for quarters in (1, 0, -1, 2) if cell(quarters) in ways)
        return cell(0)


class CountBased(Explorer):
    """Enters the neighbour that it has visited least in any phase, unless one has the gummy or an apple."""

    def _choose(self, ways: list[int]) -> int:
        return self._least(ways, lambda cell: (self._dullness(cell), self.chart.visits[cell]))


@dataclass(slots=True)
class _Move:
    cell: int
    next: int
    reward: float = 0.0
    terminal: bool = False


class QLearner(Explorer):
    """Tabular Q-learning, from nothing in each maze. It learns of treats only from rewards.

    A state is a cell, and an action is a neighbour to enter. Values start at 0 and every move has a `cost`,
    so untried moves look best. Between phases it replays the last one's moves, backwards: otherwise a reward
    would travel back only one cell in each phase.
    """

    def __init__(
        self, learning_rate: float = 1.0, discount: float = 0.9, epsilon: float = 0.02, cost: float = 0.01
    ) -> None:
        self.learning_rate, self.discount = learning_rate, discount
        self.epsilon, self.cost = epsilon, cost
        for name in ("learning_rate", "discount", "epsilon", "cost"):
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
        values[move.cell, move.next] = value + self.learning_rate * (target - value)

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


def _built_in(name: str, kind: type[Explorer], summary: str) -> Shipped:
    def load(problem: Problem, role: str, **arguments: float) -> Explorer:
        if (view := problem.settings["view"]) != kind.view:
            raise UnfitError(f"{name} cannot use view={view}: set view={kind.view}")
        explorer: Explorer = construct(kind, problem, role, **arguments)
        return explorer

    return Shipped(load, summary, roles=("builder",), ids=(MAZE,))


DFS = _built_in("dfs", DepthFirst, "depth-first search")
FRONTIER = _built_in("frontier", NearestFrontier, "walks to the nearest unvisited cell")
WALL_FOLLOWER = _built_in("wall-follower", WallFollower, "keeps a wall on its right")
COUNT = _built_in("count", CountBased, "enters the neighbouring cell that it has visited least")
Q_LEARNING = _built_in("q-learning", QLearner, "tabular Q-learning, from nothing in each maze")
_trained = partial(pretrained, roles=("builder",), ids=(MAZE,))
PPO_ICM = _trained("ppo-icm", "SB3's PPO with a curiosity bonus")
PIXEL_PPO = _trained("pixel-ppo", "recurrent PPO on a child's view, rewarded by the gummy alone")
PIXEL_ICM = _trained("pixel-icm", "pixel-ppo with a curiosity bonus")
