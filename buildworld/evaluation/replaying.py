"""Playing finished episodes again from their actions, to draw or record them."""

from collections.abc import Iterator

from ..core.games.base import Game
from ..core.world import ARCHITECT
from .rollouts import Episodes


def play_again(game: Game, episodes: Episodes, row: int) -> Iterator[Game]:
    """One of the episodes once more: the game at its start, then after each signal step and each move."""
    problem, messages = game.problem, episodes.messages[row]
    game.reset(episodes.seeds[row])
    yield game
    if episodes.failed[row] and not episodes.played[row]:
        return  # how much of a signal came before the failure is not kept
    for signal in messages[: problem.signal_steps]:
        game.step({ARCHITECT: signal})
        yield game
    for move in range(episodes.played[row]):
        actions = problem.actions(
            messages[move] if problem.has_channel else None, episodes.actions[row, move]
        )
        for _ in problem.steps_of_move:
            game.step(actions)
        yield game
