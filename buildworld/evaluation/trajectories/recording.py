"""Recording whatever is played in an environment."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import BuildWorldError, EpisodeError, SettingError
from ...core.games.base import Game, Snapshot
from ...interfaces.base import Interface
from ...interfaces.one_role import OneRoleAdapter
from .lines import LineWriter
from .recorder import Recorder, header_of, plain


class Recorded(Game):
    """Stands in for a game while it is recorded, so that a game itself pays nothing for recording."""

    recorder: Recorder

    def _streams(self, seed: Any) -> Array:
        streams = super()._streams(seed)
        self._drawn_from = streams.copy()
        return streams

    def _change(self, change: Callable[..., Any], continues: bool, *arguments: Any) -> Any:
        """The first half of a reset or a step, which the recorder then commits."""
        self.recorder.begin()
        try:
            if continues and self.running and not self.recorder.open:
                raise EpisodeError(
                    "this episode began before the recording, or was interrupted in mid-step: "
                    "call reset() inside the with block"
                )
            return change(*arguments)
        except BuildWorldError:  # a refusal, which leaves the game as it was
            self.recorder.commit()
            raise

    def _start(
        self, draw: Callable[..., None], continues: bool, seed: Any, options: Any, rows: Sequence[int]
    ) -> None:
        pinned = {}
        if isinstance(options, Mapping):
            known = [name for name in self.problem.world.options if name in options]
            pinned = {name: plain(f"the reset option {name!r}", options[name]) for name in known}
            options = {**options, **pinned}  # the game gets just what a replay will give it
        self._change(draw, continues, seed, options)
        self.recorder.started(self, seed, self._drawn_from, pinned, rows)
        self.recorder.commit()

    def reset(self, seed: Any = None, options: Mapping[str, Any] | None = None) -> None:
        self._start(super().reset, False, seed, options, range(self.rows or 1))

    def reset_rows(self, chosen: Array, seed: Any, options: Mapping[str, Any] | None) -> None:
        draw = partial(super().reset_rows, chosen)
        self._start(draw, True, seed, options, np.flatnonzero(chosen).tolist())

    def step(self, actions: Mapping[str, Any]) -> Any:
        turn = self.turn
        reward = self._change(super().step, True, actions)  # type: ignore[safe-super]
        self.recorder.stepped(self, turn, reward)
        self.recorder.commit()
        return reward

    def restore(self, interface: str, snapshot: Snapshot) -> Any:
        raise EpisodeError(
            "set_state cannot be recorded, as a replay could not follow the jump: "
            "look ahead in copy.deepcopy(env), which records nothing"
        )

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """A copy is a plain game."""
        return object.__new__, (type(self).__bases__[1],), self.__getstate__()


@cache
def _recorded_kind(kind: type[Game]) -> type[Recorded]:
    return type(f"Recorded{kind.__name__}", (Recorded, kind), {})


def recorded(game: Game, recorder: Recorder) -> Recorded:
    twin = object.__new__(_recorded_kind(type(game)))
    twin.__setstate__(game.__getstate__())
    twin.recorder = recorder
    return twin


def _interface_of(env: Any) -> Interface:
    inner = getattr(env, "unwrapped", env)
    interface = inner._inner if isinstance(inner, OneRoleAdapter) else inner
    if not isinstance(interface, Interface):
        raise SettingError(f"record needs a BuildWorld environment, not {env!r}")
    if isinstance(interface._game, Recorded):
        raise SettingError("this environment is being recorded already: end that with block first")
    return interface


@contextmanager
def record(
    env: Any,
    path: str | Path,
    *,
    metadata: Mapping[str, Any] | None = None,
    timed: bool = False,
    overwrite: bool = False,
) -> Iterator[None]:
    """Write every episode that `env` starts inside the `with` block to `path`, move by move.

    `metadata` is any JSON to keep in the header. With `timed`, each move has its seconds since the reset.
    """
    interface = _interface_of(env)
    lines = LineWriter.begin(Path(path).expanduser(), header_of(interface.problem, metadata), overwrite)
    with Recorder(lines, timed) as recorder:
        game = interface._game
        interface._game = recorded(game, recorder)
        try:
            yield
        finally:
            game.__setstate__(interface._game.__getstate__())
            interface._game = game
