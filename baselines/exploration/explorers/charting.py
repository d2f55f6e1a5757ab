"""What the tabular explorers share: a chart of the maze, drawn by dead reckoning from the `cells` view.

A cell is a number. The start is 0, and up is the way that the walker first faces.
"""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from buildworld import Observation, UnfitError

from ..briefing import Briefing

FORWARD, BACKWARD, LEFT, RIGHT = range(4)
_ROW = 2**20  # far wider than any maze
COMPASS = (-_ROW, 1, _ROW, -1)
_QUARTERS = (0, 2, 3, 1)  # the view's order: ahead, behind, left, right
_WALLS, _APPLES, _GUMMY, _LENGTH = 0, 4, 8, 13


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
        if any(
            self._is_wall.setdefault(cell, wall) != wall for cell, wall in zip(beside, scene, strict=False)
        ):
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
