"""Fast multi-agent environments for research on teaching, guiding and exploring."""

import importlib

from .agents.loading import construct, identity_of, load_agent, load_run
from .agents.protocol import Agent, BatchAgent, Shipped
from .agents.runs import Run, trainer
from .agents.scripted import RandomAgent
from .core.arrays import Array, Observation
from .core.assignments import load_typed
from .core.checks import one_of, whole_number
from .core.code import load_object, naming_extras, plain_spec
from .core.compiler import borrowed, kernel, rule, unchecked_rule
from .core.errors import (
    ActionError,
    AgentError,
    BuildWorldError,
    EpisodeError,
    MissingExtraError,
    SettingError,
    StoredDataError,
    UnfitError,
    UserCodeError,
)
from .core.files import write_whole
from .core.fingerprints import fingerprint
from .core.model import Model
from .core.problem import Problem
from .core.registry import ids
from .core.stored import __version__
from .core.streams import Stream, derive_seed, seeded_streams
from .core.world import Moment, Rules, Showing, Simulator, Solo, Telling, World
from .evaluation.compare import compare
from .evaluation.results import Comparison
from .evaluation.rollouts import AgentFailedError, Episodes, episode_seeds, rollouts
from .evaluation.statistics import Estimate, interquartile_mean, success_interval, t_margin
from .evaluation.tables import Table
from .evaluation.trajectories.exporting import export_minari
from .evaluation.trajectories.recording import record
from .evaluation.trajectories.trajectory import Trajectory, read_trajectory
from .grid import Board, Task
from .grid.world import build_world
from .interfaces.batch import Batch
from .interfaces.making import make, make_aec, make_batch, make_sb3, make_single, make_vector, register
from .interfaces.words import describe
from .maze.world import exploration_maze, guided_maze
from .stacking.teaching import fetch_show, fetch_tell
from .stacking.world import fetch_stack, fetch_stack_goal

__all__ = [
    "ActionError",
    "Agent",
    "AgentError",
    "AgentFailedError",
    "Array",
    "Batch",
    "BatchAgent",
    "Board",
    "BuildWorldError",
    "Comparison",
    "EpisodeError",
    "Episodes",
    "Estimate",
    "MissingExtraError",
    "Model",
    "Moment",
    "Observation",
    "Problem",
    "RandomAgent",
    "Rules",
    "Run",
    "SettingError",
    "Shipped",
    "Showing",
    "Simulator",
    "Solo",
    "StoredDataError",
    "Stream",
    "Table",
    "Task",
    "Telling",
    "Trajectory",
    "UnfitError",
    "UserCodeError",
    "World",
    "__version__",
    "borrowed",
    "compare",
    "construct",
    "derive_seed",
    "describe",
    "episode_seeds",
    "export_minari",
    "fingerprint",
    "identity_of",
    "ids",
    "interquartile_mean",
    "kernel",
    "load_agent",
    "load_object",
    "load_run",
    "load_typed",
    "make",
    "make_aec",
    "make_batch",
    "make_sb3",
    "make_single",
    "make_vector",
    "naming_extras",
    "one_of",
    "plain_spec",
    "read_trajectory",
    "record",
    "register",
    "rollouts",
    "rule",
    "seeded_streams",
    "success_interval",
    "t_margin",
    "trainer",
    "unchecked_rule",
    "whole_number",
    "write_whole",
]

register("BuildWorld-v0", build_world)
register("FetchStack-v0", fetch_stack)
register("FetchStackGoal-v0", fetch_stack_goal)
register("GuidedMaze-v0", guided_maze)
register("Maze-v0", exploration_maze)
register("FetchShow-v0", fetch_show)
register("FetchTell-v0", fetch_tell)


def __getattr__(name: str) -> object:
    """`buildworld.testing` loads on first use, as the libraries' checkers are slow to import."""
    if name != "testing":
        raise AttributeError(f"module 'buildworld' has no attribute {name!r}")
    return importlib.import_module(".testing", __name__)
