"""How agents take turns: which game a problem is played as."""

from ..problem import Problem
from ..world import Showing
from .base import Game
from .solo import SoloGame
from .symbols import SymbolGame
from .teaching import ShowingGame, TellingGame


def game_of(problem: Problem, rows: int | None = None, threads: int = 1) -> Game:
    signal = problem.world.signal
    if signal is not None:
        return (ShowingGame if isinstance(signal, Showing) else TellingGame)(problem, rows, threads)
    return (SoloGame if problem.solo else SymbolGame)(problem, rows, threads)
