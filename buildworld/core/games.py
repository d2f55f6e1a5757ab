"""Which game a problem is played as."""

from .game import Game
from .phases import ShowingGame, TellingGame
from .problem import Problem
from .solo import SoloGame
from .turns import SymbolGame
from .world import Showing


def game_of(problem: Problem, rows: int | None = None, threads: int = 1) -> Game:
    signal = problem.world.signal
    if signal is not None:
        return (ShowingGame if isinstance(signal, Showing) else TellingGame)(problem, rows, threads)
    return (SoloGame if problem.solo else SymbolGame)(problem, rows, threads)
