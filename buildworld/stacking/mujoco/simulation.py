"""Moves and skills, played out in MuJoCo. Only `physics="mujoco"` imports this module."""

import threading

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from ...core.arrays import Array
from ...core.errors import EpisodeError
from ..rules import MAX_STEPS
from ..state import FINGER_POSITIONS, HALF, HELD, NOTHING, OPENING, QUATERNIONS, RESTING, SLOTS
from .bodies import SPREAD_OPEN
from .mjcf import MJCF
from .servos import SUBSTEPS, VECTOR_SIZE, command, unpack_outcomes
from .steering import motions_towards, places_of

VERSION = f"MuJoCo {mujoco.__version__}"
CHUNK = 1024
"""Sub-environments in one call of MuJoCo, which returns 3 kB for each."""
SETTLING = 25
"""The most moves for which a skill waits until the cubes are still."""
_PENETRATION = 4e-4
"""How far a pad is inside the cube that it squeezes."""


class _Workspace(threading.local):
    """Each thread has its own. It carries nothing from one sub-environment or call to the next."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data, self.pool = model, mujoco.MjData(model), Rollout()


def _keep_no_log_file() -> None:
    """MuJoCo's default is to write its warnings into the current folder as well as to the console."""
    log = mujoco.MjLogConfig.get()
    if log.logfile == "MUJOCO_LOG.TXT":
        log.logto_file = False
        log.set()


_keep_no_log_file()
_workspace = _Workspace(mujoco.MjModel.from_xml_string(MJCF))


def begin(states: Array) -> None:
    """All is upright and still, but not known to be at rest: a pinned tower may lean too far."""
    states[:, SLOTS:], states[:, QUATERNIONS] = 0, 1
    spreads = np.where(states[:, *HELD] == NOTHING, SPREAD_OPEN * states[:, *OPENING], HALF - _PENETRATION)
    states[:, FINGER_POSITIONS, :2] = spreads[:, None]


def move(states: Array, actions: Array, is_plain: bool = False) -> None:
    """40 ms in each sub-environment."""
    for first in range(0, len(states), CHUNK):
        part = states[first : first + CHUNK]
        rows, vectors, targets = command(part, actions[first : first + CHUNK], is_plain)
        if not len(rows):
            continue
        outcomes = np.empty((len(rows), SUBSTEPS, VECTOR_SIZE))
        _workspace.pool.rollout(
            [_workspace.model] * len(rows),
            [_workspace.data],
            vectors,
            targets,
            skip_checks=True,
            nstep=SUBSTEPS,
            state=outcomes,
            sensordata=np.empty((len(rows), SUBSTEPS, 0)),
        )
        if not unpack_outcomes(part, rows, outcomes, targets):
            raise EpisodeError(
                "the MuJoCo simulation became unstable, so this move was not made: "
                "take another action, or call reset()"
            )


def _move_rows(states: Array, rows: Array, actions: Array) -> None:
    moved = states[rows]
    move(moved, actions)
    states[rows] = moved


def perform(states: Array, skills: Array) -> None:
    """As `rules.perform`, and then the hand keeps still until the cubes do."""
    rows, places = places_of(states, skills)
    held = states[:, *HELD].copy()
    for _ in range(MAX_STEPS):
        if not len(rows):
            break
        _move_rows(states, rows, motions_towards(states, rows, places))
        rows = rows[states[rows, *HELD] == held[rows]]
    for _ in range(SETTLING):
        if not len(rows := np.flatnonzero(states[:, *RESTING] == 0)):
            break
        _move_rows(states, rows, np.zeros((len(rows), 4), np.float32))
