"""A person's place in a game: what they are shown, how they act, and what they are told at the end."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, cast

import numpy as np
from pygame import Surface

from ..core.games.base import Game
from ..core.games.symbols import SymbolGame
from ..core.problem import Problem
from ..core.rng import derive_seed
from ..core.world import ARCHITECT, BUILDER, Showing, Telling
from ..display import palette
from .buttons import action_in_words, buttons_of
from .deck import PICTURE_SIZE, WIDEST, fitted
from .hands import Acting, Hand, Signing, Typing
from .views import BuildersView


class Seat(ABC):
    hand: Hand
    status = ""
    """A line for under the controls."""

    def __init__(self, problem: Problem, role: str) -> None:
        self.problem, self.role = problem, role
        self.colour = palette.ARCHITECT if role == ARCHITECT else palette.BUILDER
        self.about: dict[str, Any] = {}
        """For the trajectory's header."""
        self.hints: dict[str, str] = {}

    @abstractmethod
    def picture(self, game: Game) -> Surface: ...

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def witness(self, game: Game, action: Any) -> None:
        """Called just before each of the builder's actions."""

    @abstractmethod
    def knows_success(self, game: Game) -> bool | None:
        """Whether the episode is a success so far, or None for a person who is not to know."""

    def frame(self) -> int:
        """Changes when the picture does so by itself."""
        return 0

    def rewind(self) -> None:  # noqa: B027 - only a demonstration can be
        pass


class InformedSeat(Seat):
    """The architect's, or that of a builder who is given the goal. It shows the world's own picture."""

    def __init__(self, problem: Problem, role: str) -> None:
        super().__init__(problem, role)
        signal = problem.world.signal
        if problem.has_channel:
            self.hand = Signing(problem.messages)
        elif isinstance(signal, Telling):
            self.hand = Typing(problem, signal)
        else:
            self.hand = Acting(buttons_of(problem))

    def picture(self, game: Game) -> Surface:
        moment = game.moment()
        if moment.message is not None:  # an architect knows what it sent, and not what the noise made of it
            moment = replace(moment, message=cast(SymbolGame, game).sent)
        return fitted(self.problem.world.draw(moment), (WIDEST, PICTURE_SIZE[1]))

    def begin(self) -> None:
        self.status = ""

    def witness(self, game: Game, action: Any) -> None:
        if isinstance(self.hand, Signing):
            words = action_in_words(self.problem, action)
            self.hand.responses[cast(SymbolGame, game).sent] = words
            self.status = "Under a symbol is the builder's last answer to it."

    def knows_success(self, game: Game) -> bool:
        return bool(game.success)


class BlindSeat(Seat):
    """A builder's. All that it shows comes from the builder's observation and the count of moves."""

    def __init__(self, problem: Problem, seed: int, participant: str | None) -> None:
        super().__init__(problem, BUILDER)
        self.hand = Acting(buttons_of(problem))
        # Our pictures pair each glyph with its number, which is the oracle's code. So they are dealt anew.
        deal = np.random.default_rng(derive_seed(seed, "symbols", participant or ""))
        symbols = deal.permutation(problem.messages).tolist()
        self._view = BuildersView(problem, symbols)
        if problem.has_channel:
            self.about, self.status = {"glyphs": symbols}, "Only the architect knows what is to be done."
        if isinstance(problem.world.signal, Showing):
            self.hints = {"tab": "watch again"}

    def picture(self, game: Game) -> Surface:
        return self._view.draw(game.observe(BUILDER), game.moves)

    def begin(self) -> None:
        self._view.begin()

    def witness(self, game: Game, action: Any) -> None:
        self._view.remember(game.observe(BUILDER), action_in_words(self.problem, action))

    def knows_success(self, game: Game) -> None:
        return None

    def frame(self) -> int:
        return self._view.playhead()

    def rewind(self) -> None:
        self._view.rewind()


def seat_of(problem: Problem, role: str, seed: int, participant: str | None) -> Seat:
    is_told = problem.check_role(role) == ARCHITECT or (problem.solo and not problem.hides_goal)
    return InformedSeat(problem, role) if is_told else BlindSeat(problem, seed, participant)
