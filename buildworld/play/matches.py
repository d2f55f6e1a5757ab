"""Episodes in which a person has one seat, and an agent has the other if there is one."""

import time
from collections.abc import Callable, Collection, Iterable
from typing import Any

import pygame

from ..core.games import game_of
from ..core.world import ARCHITECT, BUILDER
from ..display.palette import PAPER
from ..evaluation.trajectories.recording import RecordedGame
from .console import UNSKIPPABLE, Console, Stopped
from .deck import Screen, screen_size
from .partner import Partner
from .presses import TEXT, Press
from .seats import Seat
from .views import step_seconds

ENTER, ESCAPE, TAB = "return", "escape", "tab"
Deck = Callable[[Screen], dict[str, str]]


def open_console(seat: Seat, fullscreen: bool) -> Console:
    rehearsal = game_of(seat.problem)
    rehearsal.reset(0)
    title = f"{seat.problem.id}: you are the {seat.role}"
    # The delay keeps an unhurried tap from counting twice.
    console = Console(title, screen_size(seat.picture(rehearsal)), fullscreen, PAPER, delay=0.4)
    if TEXT in seat.hand.keys:
        pygame.key.start_text_input()
    return console


class Match:
    def __init__(self, console: Console, game: RecordedGame, seat: Seat, partner: Partner | None) -> None:
        self._console, self._game, self._seat, self._partner = console, game, seat, partner
        self._episode = 0
        self._is_hurried = False
        """Whether the person has asked for the rest of this phase to go by without them."""
        self._follows_enter = False
        """Whether the person has pressed nothing but Enter since the Enter that began this episode."""

    def play(self, seeds: Iterable[int], report: Callable[[str], None]) -> None:
        """`report` is told how each episode went, in the words that the person sees."""
        for self._episode, seed in enumerate(seeds, 1):
            self._play_episode(seed)
            success, note = self._seat.knows_success(self._game), ""
            words = {None: "The episode is over", True: "The goal is met", False: "The goal was not met"}
            report(f"episode {self._episode}: {words[success].lower()}")
            if self._partner is not None and self._partner.learns:
                note = f"The builder has learned from its {self._partner.learn():,} moves so far."
            self._await(_banner(words[success], note, bool(success), "go on"), [ENTER])
            self._follows_enter = True

    def _play_episode(self, seed: int) -> None:
        game, seat, partner = self._game, self._seat, self._partner
        game.reset(seed)
        seat.begin()
        if partner is not None:
            partner.reset(seed)
        self._is_hurried = False
        while game.running:
            is_won = seat.knows_success(game) and game.problem.world.rules.success == "any"
            actions = {} if is_won else self._actions()
            if not actions:
                game.writer.end("early")
                return
            game.writer.is_filler = self._is_hurried and seat.role in actions
            if BUILDER in actions and not game.writer.is_filler:
                seat.witness(game, actions[BUILDER])
            turn = game.turn
            game.step(actions)
            game.writer.is_filler = False
            self._is_hurried &= game.turn == turn or game.problem.has_channel

    def _actions(self) -> dict[str, Any]:
        """Those of the next step, or none if the person ends the episode."""
        game, seat, partner, actions = self._game, self._seat, self._partner, {}
        if game.turn in (seat.role, None):
            actions[seat.role] = self._choice()
            if actions[seat.role] is None:
                return {}
        elif seat.role == ARCHITECT and not game.problem.has_channel:
            self._watch()
        if partner is not None and game.turn != seat.role:
            actions[partner.role] = partner.act(game)
        return actions

    def _choice(self) -> Any:
        hand = self._seat.hand
        leaving = "end the episode" if hand.idle is None else "keep still to the end"

        def deck(screen: Screen) -> dict[str, str]:
            hints = hand.draw(screen)
            return hints if ENTER in hints else hints | {ENTER: leaving}

        while not self._is_hurried:
            asked = time.monotonic()
            press = self._await(deck, [*hand.keys, ENTER], hand.repeating)
            assert press is not None
            if press.name not in hand.keys:
                self._is_hurried = not self._follows_enter or time.monotonic() - asked >= UNSKIPPABLE
                continue
            self._follows_enter, action = False, hand.answer(press)
            if hand.entered is not None:
                self._game.writer.typed(hand.entered, understood=action is not None)
            if action is not None:
                return action
        return hand.idle

    def _watch(self) -> None:
        """Let a teacher see the builder's next move coming."""
        if not self._is_hurried:
            deck = _banner("The builder is at work", "", False, "skip to the end")
            self._is_hurried = bool(self._await(deck, [ENTER], seconds=step_seconds(self._game.problem)))

    def _show(self, deck: Deck) -> None:
        seat = self._seat
        screen = Screen(seat.picture(self._game), seat.colour)
        hints = seat.hints | deck(screen) | {ESCAPE: "stop"}
        screen.hints(f"Episode {self._episode}", seat.status, hints)
        self._console.show(screen.surface, screen.places)

    def _await(
        self,
        deck: Deck,
        keys: Collection[str],
        repeating: Collection[str] = (),
        seconds: float = float("inf"),
    ) -> Press | None:
        """Show the game until one of `keys` is pressed, or the time is up."""
        end, shown, wanted = time.monotonic() + seconds, None, {*keys, ESCAPE, TAB}
        while time.monotonic() < end:
            press = self._console.take(wanted, repeating)
            if press is None:
                if shown != self._seat.frame():
                    self._show(deck)
                    shown = self._seat.frame()
                self._console.wait()
            elif press.name == ESCAPE:
                raise Stopped
            elif press.name == TAB:
                self._seat.rewind()
            else:
                return press
        return None


def _banner(words: str, note: str, is_success: bool, going_on: str) -> Deck:
    def deck(screen: Screen) -> dict[str, str]:
        screen.banner(words, note, is_success)
        return {ENTER: going_on}

    return deck
