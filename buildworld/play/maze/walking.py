"""A participant's way through a protocol of the maze."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Surface

from ...core.arrays import Array
from ...core.checks import whole_number
from ...core.errors import SettingError
from ...core.games import game_of
from ...core.problem import MAX_HORIZON, Problem
from ...core.registry import problem_of
from ...core.rng import MAX_SEED
from ...core.storage.files import slug
from ...core.world import BUILDER
from ...display.drawing import Size, blank
from ...display.palette import INK, PAPER
from ...evaluation.trajectories.recording import RecordedGame
from ...maze import STEPS_A_SECOND, Phase, Protocol
from ...maze.config import DEFAULT_RESOLUTION, checked
from ...maze.protocol import MAZE_KEYS
from ...maze.raycasting.raycaster import paint
from ...maze.raycasting.textures import FINE, atlas
from ...maze.rules import BACKWARD, FORWARD, LEFT, RIGHT
from ...maze.state import COLUMN, HEADING, HEADINGS, ROW
from ..console import UNSKIPPABLE, Console, Stopped
from ..session import Options, Session, say
from .prompts import SIZE, card, with_controls

MAZE = "Maze-v0"
PERIOD = 1 / STEPS_A_SECOND
"""Seconds for one action, while a key is held."""
KEYS = dict(zip(("up", "down", "left", "right", *"wsad"), 2 * (FORWARD, BACKWARD, LEFT, RIGHT), strict=True))
CHEER = 2.0
_POSE = [ROW, COLUMN, HEADING]


class SmoothView:
    """The first-person view. It takes the time of one action to each new pose, so that motion is even."""

    def __init__(self, state: Array, size: Size) -> None:
        self._pixels = np.empty((size[1], size[0], 3), np.uint8)
        self._painted = pygame.image.frombuffer(self._pixels.data, size, "RGB")
        self._picture = blank(size, PAPER)
        self._state, self._began = state.copy(), -math.inf
        self._from = self._to = state[_POSE].astype(float)
        self.is_still = False
        """Whether the last picture was the final one for its state."""

    def _share(self, now: float) -> float:
        return min((now - self._began) / PERIOD, 1.0)

    def _pose(self, now: float) -> Array:
        return np.asarray(self._from + self._share(now) * (self._to - self._from))

    def towards(self, state: Array, now: float) -> None:
        self._from, self._to = self._pose(now), state[_POSE].astype(float)
        self._from[2] += HEADINGS * round((self._to[2] - self._from[2]) / HEADINGS)  # the short way round
        self._state, self._began, self.is_still = state.copy(), now, False

    def picture(self, now: float) -> Surface:
        pose = self._pose(now)
        row, column, heading = np.rint(pose).tolist()
        self._state[_POSE] = row, column, heading % HEADINGS
        paint(self._state, atlas(FINE), FINE, self._pixels, (pose[2] - heading) * math.tau / HEADINGS)
        self._picture.blit(self._painted, (0, 0))
        self.is_still = self._share(now) == 1
        return self._picture


class PreparedPhase(NamedTuple):
    name: str
    problem: Problem
    seed: int
    seconds: float
    prompt: Surface
    metadata: dict[str, Any]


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


def prepare(protocol: Protocol, seed: int, settings: Mapping[str, Any]) -> list[PreparedPhase]:
    """Check every phase, and compile and draw all that it needs, before anyone is watching."""
    prepared, seed = [], whole_number("seed", seed, 0, MAX_SEED)
    for index, phase in enumerate([_changed(phase, settings) for phase in protocol.phases]):
        try:
            problem, prompt = problem_of(MAZE, phase.settings(seed)), card(phase.picture, phase.prompt)
            rehearsal = game_of(problem)
            rehearsal.reset(seed)
        except SettingError as error:
            raise SettingError(f"{protocol.name}, phase {index + 1} ({phase.name}): {error}") from None
        rehearsal.step({BUILDER: LEFT})
        SmoothView(rehearsal.states, (2, 2)).picture(0)
        metadata = {"protocol": protocol.name, "phase": phase.name, "phase_index": index}
        metadata |= {"maze": phase.label(seed), "seconds": phase.seconds}
        name = f"{index:02}-{slug(phase.name) or 'phase'}"
        prepared.append(PreparedPhase(name, problem, seed, phase.seconds, prompt, metadata))
    return prepared


def open_console(fullscreen: bool) -> Console:
    return Console("BuildWorld", SIZE, fullscreen, INK, delay=PERIOD, period=PERIOD)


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
    view = SmoothView(game.states, SIZE)
    while now < end and (game.running or not view.is_still):
        while game.running and (press := console.take(KEYS, KEYS)):
            game.step({BUILDER: KEYS[press.name]})
            view.towards(game.states, now)
        if not view.is_still:
            console.show(view.picture(now))
        console.wait()
        now = time.monotonic()


def _run(console: Console, session: Session, prepared: Sequence[PreparedPhase]) -> None:
    found, thanks = card("found"), card("thanks")
    for phase in prepared:
        _await_start(console, phase.prompt)
        with session.recording(phase.name, phase.problem, phase.metadata) as game:
            # An ending is written even for someone who never moved. After the gummy it is there already.
            try:
                walk(console, game, phase.seed, phase.seconds)
            except Stopped:
                game.writer.end("stopped")
                raise
            game.writer.end("time")
        ending = (
            "found the gummy" if game.success else "the time was up" if game.running else "reached the limit"
        )
        say(f"{phase.metadata['phase']}: {ending} after {game.moves:,} actions")
        if game.success:
            console.show(found)
            console.linger(CHEER)
    console.show(thanks)
    console.linger(CHEER)


def play(id: str, settings: Mapping[str, Any], options: Options) -> None:
    options.refuse(["partner", "partner_args", "episodes"], "a participant walks a protocol alone")
    problem_of(id, {}).check_role(options.role or BUILDER)
    prepared = prepare(Protocol.load(options.protocol or "free-goal-blocked"), options.seed or 0, settings)
    with open_console(options.fullscreen) as console, options.session("walks") as session:
        _run(console, session, prepared)
