"""Fast multi-agent environments for research on teaching, guiding and exploring."""

from .agents.loading import construct, load_agent, load_run
from .agents.protocol import Agent, BatchAgent, Shipped
from .agents.runs import Run, trainer
from .agents.scripted import RandomAgent
from .core.arrays import Array, Observation
from .core.compiler import borrowed, kernel, rule, unchecked_rule
from .core.errors import (
    ActionError,
    AgentError,
    BuildWorldError,
    EpisodeError,
    MissingExtraError,
    SettingError,
    StoredDataError,
)
from .core.model import Model
from .core.problem import Problem
from .core.registry import ids
from .core.streams import Stream, agent_seeds, derive_seed, seeded_streams, uniforms
from .core.world import Moment, Rules, World
from .grid.world import build_world
from .interfaces.batch import Batch
from .interfaces.making import make, make_aec, make_batch, register

register("BuildWorld-v0", build_world)
