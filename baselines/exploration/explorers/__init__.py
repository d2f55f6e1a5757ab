"""The named explorers. Each knows only what it has observed."""

from functools import partial

from buildworld import Problem, Shipped, UnfitError
from buildworld.extend import construct

from ...shipped import load_shipped
from .charting import Explorer
from .qlearning import QLearner
from .searches import CountBased, DepthFirst, NearestFrontier, WallFollower

__all__ = ["CountBased", "DepthFirst", "Explorer", "NearestFrontier", "QLearner", "WallFollower"]

MAZE = "Maze-v0"
NAMES = ("random", "dfs", "frontier", "wall-follower", "count", "q-learning", "ppo", "ppo-icm")


def _shipped(name: str, kind: type[Explorer], summary: str) -> Shipped:
    def load(problem: Problem, role: str, **arguments: float) -> Explorer:
        if (view := problem.settings["view"]) != kind.view:
            raise UnfitError(f"{name} cannot use view={view}: set view={kind.view}")
        explorer: Explorer = construct(kind, problem, role, **arguments)
        return explorer

    return Shipped(load, summary, roles=("builder",), ids=(MAZE,))


DFS = _shipped("dfs", DepthFirst, "depth-first search")
FRONTIER = _shipped("frontier", NearestFrontier, "walks to the nearest unvisited cell")
WALL_FOLLOWER = _shipped("wall-follower", WallFollower, "keeps a wall on its right")
COUNT = _shipped("count", CountBased, "enters the neighbouring cell that it has visited least")
Q_LEARNING = _shipped("q-learning", QLearner, "tabular Q-learning, from nothing in each maze")
PPO_ICM = Shipped(
    partial(load_shipped, "ppo-icm"), "SB3's PPO with a curiosity bonus", roles=("builder",), ids=(MAZE,)
)
