"""What each symbol was taken to mean as a recorded trial went on, judged from the moves alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.spaces import Discrete

from ...conventions import good_actions, is_good
from ...core.arrays import Array
from ...core.checks import one_of, whole_number
from ...core.errors import SettingError, StoredDataError
from ...core.games import game_of
from ...core.problem import Problem
from ...core.world import Moment
from ..rollouts import Episodes, play_again
from ..scoring.result import read_result
from ..tables import Cell, Table
from ..trajectories.trajectory import Trajectory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NONE = -1
WINDOW, AGREEING = 4, 3
"""A symbol is taken to mean what the builder did on 3 of its last 4 hearings."""
CLEAR_USE = 0.7
MAX_EPISODES = 100
AGAIN, GOOD, BAD = "the same again", "the last move was good", "the last move was bad"


@dataclass(frozen=True, eq=False)
class Meanings:
    """The T moves of some episodes in a row, with A actions."""

    title: str
    action_names: tuple[str, ...]
    heard: Array
    """The symbol that the builder acted on [T], or -1 for none."""
    actions: Array
    wanted: Array
    """Which actions would have been good [T, A]."""
    good: Array
    """Whether the move was good [T]."""
    holds: Array
    first: Array
    """Whether the move is its episode's first [T]."""

    @property
    def symbols(self) -> list[int]:
        """In the order in which they were first heard."""
        return list(dict.fromkeys(self.heard.tolist()))

    @property
    def readings(self) -> tuple[str, ...]:
        return (*self.action_names, AGAIN)

    def taken_as(self, symbol: int) -> Array:
        """After each move [T], an index into `readings`, or -1 where the answers to `symbol` disagree."""
        again = ~self.first & (self.actions == np.roll(self.actions, 1))
        fits = np.column_stack([np.eye(len(self.action_names), dtype=np.bool_)[self.actions], again])
        taken, hearings = np.full(len(self.heard), NONE), np.flatnonzero(self.heard == symbol)
        for count, move in enumerate(hearings, 1):
            votes = fits[hearings[max(0, count - WINDOW) : count]].sum(axis=0)
            taken[move:] = votes.argmax() if votes.max() >= AGREEING else NONE
        return taken

    def sent_for(self, symbol: int) -> tuple[str | None, float]:
        """What was most often true when `symbol` was heard, and how often: a good action, or feedback."""
        after_good = ~self.first & np.roll(self.good, 1)
        shares = np.column_stack([self.wanted, after_good, ~after_good])[self.heard == symbol].mean(axis=0)
        use = (*self.action_names, GOOD, BAD)[shares.argmax()]
        return use if shares.max() >= CLEAR_USE and symbol != NONE else None, float(shares.max())

    @property
    def table(self) -> Table:
        ends = np.flatnonzero(np.roll(self.first, -1))
        rows: list[list[Cell]] = []
        for symbol, count in Counter(self.heard.tolist()).items():
            use, share = self.sent_for(symbol)
            taken = [None if each == NONE else self.readings[each] for each in self.taken_as(symbol)[ends]]
            good = float(self.good[self.heard == symbol].mean())
            rows.append(["none" if symbol == NONE else symbol, count, use, use and share, good, *taken])
        header = ["symbol", "heard", "sent for", "share", "answered well"]
        header += [f"taken as, after ep. {at + 1}" if not at else f"ep. {at + 1}" for at in range(len(ends))]
        return Table(
            header, rows, [f"{self.title}: the goal held after {self.holds.mean():.0%} of the moves."]
        )

    def figure(self) -> "Figure":
        from .picture import meanings_figure  # matplotlib is slow to import

        return meanings_figure(self)

    def __str__(self) -> str:
        return self.table.formatted("table")


def _of_moments(title: str, problem: Problem, episodes: Iterable[Iterable[Moment]]) -> Meanings:
    problem.require_channel("a picture of meanings")
    if not isinstance(problem.world.action_space, Discrete):
        raise SettingError(
            f"meanings are read from discrete actions, and here {problem.id} has continuous ones"
        )
    moves = [pair for moments in episodes for pair in pairwise(moments)]
    if not moves:
        raise StoredDataError(f"{title} holds no moves to draw")
    model, (before, after) = problem.model, zip(*moves, strict=True)
    states, following = (np.array([moment.state for moment in side]) for side in (before, after))
    # Where both act at once, the builder answers the message of the move before.
    told = before if problem.timing == "simultaneous" else after
    return Meanings(
        title,
        problem.world.action_names or tuple(f"action {each}" for each in range(problem.no_action())),
        heard=np.array([NONE if moment.message is None else moment.message for moment in told]),
        actions=np.array([moment.builder_action for moment in after]),
        wanted=good_actions(model, states),
        good=is_good(model.moves_to_go(states), model.moves_to_go(following)),
        holds=np.array([moment.holds for moment in after]),
        first=np.array([moment.move == 0 for moment in before]),
    )


def meanings_in_trajectory(trajectory: Trajectory, trial: int = 0, episodes: int = 4) -> Meanings:
    """A trajectory does not say where its trials end, so each is taken to have `episodes` episodes."""
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    first = episodes * whole_number("trial", trial, 0, max(len(trajectory) - 1, 0) // episodes)
    chosen = list(islice(trajectory, first, first + episodes))
    title = f"{trajectory.path.name}, trial {trial}"
    return _of_moments(title, trajectory.problem, map(trajectory.moments, chosen))


def meanings_in_result(path: str | Path, scenario: str | None = None, trial: int | None = None) -> Meanings:
    """One trial of a result of `score`. Unless they are named, the worst trial of the worst scenario."""
    result = read_result(Path(path).expanduser())
    if scenario is None:
        scenario = min(
            result.ratios,
            key=lambda name: (not result.scenarios[name].played.any(), result.ratios[name].value),
        )
    trials = result.scenarios[one_of(f"in {path}, scenario", scenario, result.scenarios)]
    if trial is None:
        trial = int(np.where(trials.played, (trials.held - trials.matched).sum(axis=1), np.inf).argmin())
    if not trials.played[whole_number("trial", trial, 0, result.plan.trials - 1)]:
        raise StoredDataError(f"{result.agent} did not play trial {trial} of {scenario}, so it has no moves")
    played = Episodes.joined(result.replayed(scenario, np.array([trial])))
    problem = result.plan.scenarios[scenario].problem
    episodes = (
        (game.moment() for game in play_again(game_of(problem), played, row))
        for row in range(len(played.seeds))
    )
    return _of_moments(
        f"{result.agent} as the {result.plan.role} in {scenario}, trial {trial}", problem, episodes
    )
