"""Episodes in which a person has one role, and an agent has the other if there is one."""

import secrets
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import pygame

from ..agents.adapters import copied
from ..agents.learning import SelfImitating, learning
from ..agents.loading import load
from ..agents.protocol import begin_trial, remembers
from ..core.assignments import assignments, plain_value
from ..core.checks import whole_number
from ..core.code import blaming
from ..core.errors import SettingError
from ..core.games import game_of
from ..core.games.base import Game
from ..core.problem import Problem
from ..core.registry import problem_of
from ..core.rng import agent_seeds
from ..core.world import ARCHITECT, BUILDER
from ..display.palette import PAPER
from ..evaluation.rollouts import episode_seeds
from ..evaluation.trajectories.recording import RecordedGame
from . import PROCEDURES
from .console import TEXT, UNSKIPPABLE, Console, Press, Stopped
from .screen import Screen, screen_size
from .session import Options, say
from .views import View, step_seconds, view_of

ENTER, ESCAPE, TAB = "return", "escape", "tab"
MAX_EPISODES = 10_000
DrawControls = Callable[[Screen], dict[str, str]]
"""Fills the area under the picture, and says what further keys do."""


class Partner:
    """The agent in the other role, which may learn between episodes."""

    def __init__(self, spec: str, problem: Problem, role: str, arguments: Mapping[str, Any]) -> None:
        self.role = role
        self._agent: Any = learning(load(spec, problem, role, arguments), problem, role)
        self.learns = isinstance(self._agent, SelfImitating)
        self._stand_in: Any = None

    def begin_trial(self, episode_seed: int) -> None:
        with blaming(f"the {self.role} failed in begin_trial"):
            begin_trial(self._agent, [episode_seed])

    def stand_aside(self) -> None:
        """Let a copy play out the episode, so that it does not learn from steps that are not the person's."""
        if self._stand_in is None and remembers(self._agent):
            self._stand_in = copied(self._agent)

    def reset(self, episode_seed: int) -> None:
        self._stand_in = None
        with blaming(f"the {self.role} failed in reset"):
            self._agent.reset(int(agent_seeds([episode_seed], self.role)[0]))

    def act(self, game: Game) -> Any:
        with blaming(f"the {self.role} failed in act"):
            agent = self._agent if self._stand_in is None else self._stand_in
            return game.check[self.role](agent.act(game.observe(self.role)))

    def learn(self) -> int:
        """Says from how many moves."""
        with blaming(f"the {self.role} failed in imitate"):
            return int(self._agent.learn())


def open_console(view: View, fullscreen: bool) -> Console:
    rehearsal = game_of(view.problem)
    rehearsal.reset(0)
    title = f"{view.problem.id}: you are the {view.role}"
    # The delay keeps an unhurried tap from counting twice.
    console = Console(title, screen_size(view.picture(rehearsal)), fullscreen, PAPER, delay=0.4, period=0.1)
    if TEXT in view.controls.keys:
        pygame.key.start_text_input()
    return console


class EpisodeLoop:
    def __init__(self, console: Console, game: RecordedGame, view: View, partner: Partner | None) -> None:
        self._console, self._game, self._view, self._partner = console, game, view, partner
        self._episode = 0
        self._is_skipping = False
        """Whether the person has asked for the rest of this phase to go by without them."""
        self._follows_enter = False
        """Whether the person has pressed nothing but Enter since the Enter that began this episode."""

    def play(self, seeds: Iterable[int]) -> None:
        for self._episode, seed in enumerate(seeds, 1):
            self._play_episode(seed)
            success, note = self._view.known_success(self._game), ""
            words = {None: "The episode is over", True: "The goal is met", False: "The goal was not met"}
            say(f"episode {self._episode}: {words[success].lower()}")
            if self._partner is not None and self._partner.learns:
                note = f"The builder has learned from its {self._partner.learn():,} moves so far."
            self._await(_banner(words[success], note, bool(success), "go on"), [ENTER])
            self._follows_enter = True

    def _play_episode(self, seed: int) -> None:
        game, view, partner = self._game, self._view, self._partner
        game.reset(seed)
        view.reset()
        if partner is not None:
            partner.reset(seed)
        self._is_skipping = False
        while game.running:
            is_won = view.known_success(game) and game.problem.world.rules.success == "any"
            actions = {} if is_won else self._actions()
            if not actions:
                game.writer.end("early")
                return
            game.writer.is_filler = self._is_skipping and view.role in actions
            if game.writer.is_filler and partner is not None:
                partner.stand_aside()
            if BUILDER in actions and not game.writer.is_filler:
                view.note_action(game, actions[BUILDER])
            turn = game.turn
            game.step(actions)
            game.writer.is_filler = False
            self._is_skipping &= game.turn == turn or game.problem.has_channel

    def _actions(self) -> dict[str, Any]:
        """Those of the next step, or none if the person ends the episode."""
        game, view, partner, actions = self._game, self._view, self._partner, {}
        if game.turn in (view.role, None):
            actions[view.role] = self._choice()
            if actions[view.role] is None:
                return {}
        elif view.role == ARCHITECT and not game.problem.has_channel:
            self._watch()
        if partner is not None and game.turn != view.role:
            actions[partner.role] = partner.act(game)
        return actions

    def _choice(self) -> Any:
        controls = self._view.controls_now(self._game)
        leaving = "end the episode" if controls.idle is None else "keep still to the end"

        def draw(screen: Screen) -> dict[str, str]:
            hints = controls.draw(screen)
            return hints if ENTER in hints else hints | {ENTER: leaving}

        while not self._is_skipping:
            asked = time.monotonic()
            press = self._await(draw, [*controls.keys, ENTER], controls.repeating)
            assert press is not None
            if press.name not in controls.keys:
                self._is_skipping = not self._follows_enter or time.monotonic() - asked >= UNSKIPPABLE
                continue
            self._follows_enter, action = False, controls.answer(press)
            if controls.entered is not None:
                self._game.writer.typed(controls.entered, understood=action is not None)
            if action is not None:
                return action
        return controls.idle

    def _watch(self) -> None:
        """Let a teacher see the builder's next move coming."""
        if not self._is_skipping:
            draw = _banner("The builder is at work", "", False, "skip to the end")
            self._is_skipping = bool(self._await(draw, [ENTER], seconds=step_seconds(self._game.problem)))

    def _show(self, draw: DrawControls) -> None:
        view = self._view
        screen = Screen(view.picture(self._game), view.colour)
        hints = view.hints | draw(screen) | {ESCAPE: "stop"}
        screen.hints(f"Episode {self._episode}", view.status, hints)
        self._console.show(screen.surface, screen.places)

    def _await(
        self,
        draw: DrawControls,
        keys: Collection[str],
        repeating: Collection[str] = (),
        seconds: float = float("inf"),
    ) -> Press | None:
        """Show the game until one of `keys` is pressed, or the time is up."""
        end, shown, wanted = time.monotonic() + seconds, None, {*keys, ESCAPE, TAB}
        while time.monotonic() < end:
            press = self._console.take(wanted, repeating)
            if press is None:
                if shown != self._view.frame():
                    self._show(draw)
                    shown = self._view.frame()
                self._console.wait()
            elif press.name == ESCAPE:
                raise Stopped
            elif press.name == TAB:
                self._view.rewind()
            else:
                return press
        return None


def _banner(words: str, note: str, is_success: bool, going_on: str) -> DrawControls:
    def draw(screen: Screen) -> dict[str, str]:
        screen.banner(words, note, is_success)
        return {ENTER: going_on}

    return draw


def play(id: str, settings: Mapping[str, Any], options: Options) -> None:
    problem = problem_of(id, settings)
    options.refuse(["protocol"], f"protocols are for {', '.join(PROCEDURES)}")
    role = options.role or BUILDER
    others = [each for each in problem.roles if each != role]
    if problem.solo:
        options.refuse(["partner", "partner_args"], f"{problem.id} has one agent")
    elif options.role is None:
        raise SettingError(f"choose a role in {problem.id}: --role architect or --role builder")
    if role == BUILDER:
        problem = problem_of(id, {**problem.world.person_settings, **settings})
    count = MAX_EPISODES if options.episodes is None else options.episodes
    seed = options.seed
    if seed is None:  # guests take turns at one screen, and each may have watched the last
        seed = 0 if options.participant else secrets.randbits(32)
    seeds = episode_seeds(seed, whole_number("episodes", count, 1, MAX_EPISODES), "comparison").tolist()

    view = view_of(problem, role, seed, options.participant)
    metadata, partner = {"role": role, "seed": seed} | view.metadata, None
    if others:
        spec, words = options.partner or "oracle", [word for each in options.partner_args for word in each]
        partner = Partner(spec, problem, others[0], assignments(words, plain_value))
        partner.begin_trial(seeds[0])
        metadata |= {"partner": spec, "partner_args": words}
    with (
        open_console(view, options.fullscreen) as console,
        options.session("games") as session,
        session.recording("game", problem, metadata) as game,
    ):
        EpisodeLoop(console, game, view, partner).play(seeds)
