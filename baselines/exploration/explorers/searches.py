"""Explorers that search, and learn nothing from rewards."""

import math

from .charting import COMPASS, Explorer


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
