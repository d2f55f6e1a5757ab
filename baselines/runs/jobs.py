"""One run of a sweep, in a form that another process can train."""

import errno
import traceback
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import buildworld
from buildworld import BuildWorldError, Run, SettingError, load_typed, trainer

from .recorder import planned_run

CRASHED = "its process crashed, or was killed for using too much memory"
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Outcome:
    """What comes back from a worker."""

    folder: str
    error: str | None = None
    result: dict[str, Any] | None = None
    """The scores, from a worker that cannot write to `folder`."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The run's files, from such a worker."""


@dataclass(frozen=True)
class Job:
    """Plain values only: each process imports for itself the code that they name."""

    algorithm: str
    env: str
    settings: dict[str, Any]
    config: dict[str, Any]
    seed: int
    folder: str

    def _configured(self) -> Any:
        kind = trainer(self.algorithm).Config
        tuples = {each.name for each in fields(kind) if isinstance(each.default, tuple)}
        tuples &= {name for name, value in self.config.items() if isinstance(value, list)}
        try:
            return kind(**self.config | {name: tuple(self.config[name]) for name in tuples})
        except (TypeError, ValueError) as error:
            raise SettingError(str(error)) from None

    def planned(self) -> Run:
        """The run that training will make. Any bad value is refused here.

        An algorithm that refuses some settings, or fills some in, says so in `trainable_problem`.
        """
        id, settings = load_typed(self.env, self.settings)
        config = self._configured()
        load_typed(id, self.config)  # the trainer takes these by name, and would find a bad one late
        own = getattr(trainer(self.algorithm), "trainable_problem", None)
        problem = own(id, config, **settings) if own else buildworld.make(id, **settings).problem
        return planned_run(self.folder, self.algorithm, problem, config, self.seed)

    def attempt(self) -> Outcome:
        """Train, or resume. Only a full disk raises, since it would fail every other run too."""
        try:
            id, settings = load_typed(self.env, self.settings)
            train = trainer(self.algorithm).train
            train(id, self._configured(), out=Path(self.folder), seed=self.seed, progress=False, **settings)
        except BuildWorldError as error:
            return Outcome(self.folder, str(error))
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                raise
            return Outcome(self.folder, traceback.format_exc().rstrip())
        return Outcome(self.folder)
