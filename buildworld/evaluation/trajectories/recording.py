"""Recording whatever is played in an environment."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.arrays import Array
from ...core.errors import EpisodeError, SettingError
from ...core.game import Game, Snapshot
from ...interfaces.base import Interface
from ...interfaces.seat import Seated
from .lines import LineWriter
from .recorder import Recorder, header_of, plain


class RecordedGame(Game):
    """Stands in for a game while it is recorded, so that `Game` itself pays nothing for recording."""

    def __init__(self, game: Game, recorder: Recorder) -> None:
        self.__setstate__(game.__getstate__())
        self.recorder = recorder

    def _streams(self, seed: Any) -> Array:
        streams = super()._streams(seed)
        self._drawn_from = streams.copy()
        return streams

    def reset(self, seed: Any = None, options: Mapping[str, Any] | None = None) -> None:
        pinned = {}
        if isinstance(options, Mapping):
            known = [name for name in self.problem.world.options if name in options]
            pinned = {name: plain(f"the reset option {name!r}", options[name]) for name in known}
            options = {**options, **pinned}  # the game gets just what a replay will give it
        super().reset(seed, options)
        self.recorder.started(self, seed, self._drawn_from, pinned)
        self.recorder.lines.flush()

    def step(self, actions: Mapping[str, Any]) -> Any:
        if self.running and not self.recorder.playing:
            raise EpisodeError("this episode began before the recording: call reset() inside the with block")
        reward = super().step(actions)
        self.recorder.stepped(self, reward)
        self.recorder.lines.flush()
        return reward

    def reset_rows(self, chosen: Array, seed: Any, options: Mapping[str, Any] | None) -> None:
        raise EpisodeError("a reset of only some rows cannot be recorded: reset them all together")

    def restore(self, interface: str, snapshot: Snapshot) -> Any:
        raise EpisodeError(
            "set_state cannot be recorded, as a replay could not follow the jump: "
            "look ahead in copy.deepcopy(env), which records nothing"
        )

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """A copy is a plain game."""
        return object.__new__, (Game,), self.__getstate__()


def _interface_of(env: Any) -> Interface:
    inner = getattr(env, "unwrapped", env)
    interface = inner._seat if isinstance(inner, Seated) else inner
    if not isinstance(interface, Interface):
        raise SettingError(f"record needs a BuildWorld environment, not {env!r}")
    if isinstance(interface._game, RecordedGame):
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
        interface._game = RecordedGame(game, recorder)
        try:
            yield
        finally:
            game.__setstate__(interface._game.__getstate__())
            interface._game = game
