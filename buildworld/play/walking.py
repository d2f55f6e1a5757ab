"""A participant's way through a protocol of the maze."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pygame
from pygame import Surface

from ..core.checks import whole_number
from ..core.errors import SettingError
from ..core.games import game_of
from ..core.problem import MAX_HORIZON, Problem
from ..core.registry import problem_of
from ..core.rng import MAX_SEED
from ..core.storage.files import slug
from ..core.world import BUILDER
from ..display.palette import INK
from ..evaluation.trajectories.recording import RecordedGame
from ..maze import Phase, Protocol
from ..maze.config import DEFAULT_RESOLUTION, checked
from ..maze.protocol import MAZE_KEYS
from ..maze.rules import BACKWARD, FORWARD, LEFT, RIGHT
from .console import UNSKIPPABLE, Console, Stopped
from .gliding import Glide
from .presses import PERIOD
from .prompts import SIZE, card, with_controls
from .sittings import Sitting

MAZE = "Maze-v0"
KEYS = dict(zip(("up", "down", "left", "right", *"wsad"), 2 * (FORWARD, BACKWARD, LEFT, RIGHT), strict=True))
CHEER = 2.0


class Leg(NamedTuple):
    """A phase that is ready to be shown."""

    name: str
    problem: Problem
    seed: int
    seconds: float
    prompt: Surface
    about: dict[str, Any]


def _changed(phase: Phase, settings: Mapping[str, Any]) -> Phase:
    for name in settings.keys() - {*MAZE_KEYS, "horizon"}:
        raise SettingError(
            f"a participant's maze takes {', '.join(MAZE_KEYS)} and horizon, not {name}: "
            "the rest comes from --protocol"
        )
    if given := {name: settings[name] for name in MAZE_KEYS if name in settings}:
        is_generated = phase.layout is None and "layout" not in given
        values = ({name: getattr(phase, name) for name in MAZE_KEYS} if is_generated else {}) | given
        maze = checked(**dict.fromkeys(MAZE_KEYS) | values, view="cells", resolution=DEFAULT_RESOLUTION)
        phase = replace(
            phase, layout=maze.given_layout, layout_seed=maze.layout_seed, size=maze.size, loops=maze.loops
        )
    return replace(phase, limit=whole_number("horizon", settings.get("horizon", phase.limit), 1, MAX_HORIZON))


def prepare(protocol: Protocol, seed: int, settings: Mapping[str, Any]) -> list[Leg]:
    """Check every phase, and compile and draw all that it needs, before anyone is watching."""
    legs, seed = [], whole_number("seed", seed, 0, MAX_SEED)
    for index, phase in enumerate([_changed(phase, settings) for phase in protocol.phases]):
        try:
            problem, prompt = problem_of(MAZE, phase.settings(seed)), card(phase.picture, phase.prompt)
            rehearsal = game_of(problem)
            rehearsal.reset(seed)
        except SettingError as error:
            raise SettingError(f"{protocol.name}, phase {index + 1} ({phase.name}): {error}") from None
        rehearsal.step({BUILDER: LEFT})
        Glide(rehearsal.states, (2, 2)).picture(0)
        about = {"protocol": protocol.name, "phase": phase.name, "phase_index": index}
        about |= {"maze": phase.label(seed), "seconds": phase.seconds}
        name = f"{index:02}-{slug(phase.name) or 'phase'}"
        legs.append(Leg(name, problem, seed, phase.seconds, prompt, about))
    return legs


def open_console(fullscreen: bool) -> Console:
    return Console("BuildWorld", SIZE, fullscreen, INK, delay=PERIOD)


def _await_start(console: Console, prompt: Surface) -> None:
    pygame.mouse.set_visible(True)
    console.show(prompt)
    console.linger(UNSKIPPABLE)
    screen, button = with_controls(prompt)
    console.show(screen, {"space": button})
    while console.take(("space", "return")) is None:
        console.wait()
    pygame.mouse.set_visible(False)


def walk(console: Console, game: RecordedGame, seed: int, seconds: float) -> None:
    """One phase, until the gummy is found, or the time or the actions are used up."""
    now = time.monotonic()
    end = now + seconds
    game.reset(seed)
    view = Glide(game.states, SIZE)
    while now < end and (game.running or not view.is_still):
        while game.running and (press := console.take(KEYS, KEYS)):
            game.step({BUILDER: KEYS[press.name]})
            view.towards(game.states, now)
        if not view.is_still:
            console.show(view.picture(now))
        console.wait()
        now = time.monotonic()


def run_protocol(
    console: Console, sitting: Sitting, legs: Sequence[Leg], report: Callable[[str], None]
) -> None:
    found, thanks = card("found"), card("thanks")
    for leg in legs:
        _await_start(console, leg.prompt)
        with sitting.recording(leg.name, leg.problem, leg.about) as game:
            # An ending is written even for someone who never moved. After the gummy it is there already.
            try:
                walk(console, game, leg.seed, leg.seconds)
            except Stopped:
                game.writer.end("stopped")
                raise
            game.writer.end("time")
        ending = (
            "found the gummy" if game.success else "the time was up" if game.running else "reached the limit"
        )
        report(f"{leg.about['phase']}: {ending} after {game.moves:,} actions")
        if game.success:
            console.show(found)
            console.linger(CHEER)
    console.show(thanks)
    console.linger(CHEER)
