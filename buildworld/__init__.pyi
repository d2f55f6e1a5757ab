# The public names. Each is loaded on its first use.
from . import grid as grid, maze as maze, stacking as stacking, testing as testing
from .agents.completing import copied as copied, has_batched as has_batched, plays_batches as plays_batches
from .agents.learning import Experience as Experience
from .agents.loading import (
    construct as construct,
    fresh_agent as fresh_agent,
    is_own_code as is_own_code,
    load_agent as load_agent,
    load_run as load_run,
    run_named_by as run_named_by,
)
from .agents.protocol import Agent as Agent, BatchAgent as BatchAgent, Shipped as Shipped
from .agents.runs import Run as Run, trainer as trainer
from .agents.scripted import RandomAgent as RandomAgent
from .core.arrays import Array as Array, Observation as Observation
from .core.assignments import (
    assignments as assignments,
    load_typed as load_typed,
    parse_toml as parse_toml,
    plain_value as plain_value,
)
from .core.checks import one_of as one_of, whole_number as whole_number
from .core.code import (
    load_object as load_object,
    naming_extras as naming_extras,
    plain_spec as plain_spec,
    user_traceback as user_traceback,
)
from .core.compiler import (
    borrowed as borrowed,
    kernel as kernel,
    rule as rule,
    unchecked_rule as unchecked_rule,
)
from .core.errors import (
    ActionError as ActionError,
    AgentError as AgentError,
    BuildWorldError as BuildWorldError,
    EpisodeError as EpisodeError,
    MissingExtraError as MissingExtraError,
    SettingError as SettingError,
    StoredDataError as StoredDataError,
    UnfitError as UnfitError,
    UserCodeError as UserCodeError,
)
from .core.files import locked as locked, write_whole as write_whole
from .core.model import Model as Model
from .core.output import printing_to_stderr as printing_to_stderr
from .core.problem import Problem as Problem
from .core.registry import ids as ids
from .core.stored import (
    __version__ as __version__,
    check_resume as check_resume,
    needs_resume as needs_resume,
    stamped as stamped,
    unstamped as unstamped,
)
from .core.streams import Stream as Stream, derive_seed as derive_seed, seeded_streams as seeded_streams
from .core.world import (
    Button as Button,
    Moment as Moment,
    Rules as Rules,
    Showing as Showing,
    Simulator as Simulator,
    Solo as Solo,
    Telling as Telling,
    World as World,
)
from .display.glyphs import glyph as glyph
from .evaluation.compare import compare as compare
from .evaluation.results import Comparison as Comparison
from .evaluation.rollouts import (
    AgentFailedError as AgentFailedError,
    Episodes as Episodes,
    episode_seeds as episode_seeds,
    rollouts as rollouts,
)
from .evaluation.statistics import (
    Estimate as Estimate,
    bounded_difference as bounded_difference,
    bounded_interval as bounded_interval,
    count_interval as count_interval,
    difference_interval as difference_interval,
    interquartile_mean as interquartile_mean,
    mean_interval as mean_interval,
    success_interval as success_interval,
    t_margin as t_margin,
    widened as widened,
)
from .evaluation.tables import Table as Table
from .evaluation.trajectories.exporting import export_minari as export_minari
from .evaluation.trajectories.recording import record as record
from .evaluation.trajectories.trajectory import Trajectory as Trajectory, read_trajectory as read_trajectory
from .grid import Board as Board, Task as Task
from .interfaces.batch import Batch as Batch
from .interfaces.making import (
    make as make,
    make_aec as make_aec,
    make_batch as make_batch,
    make_sb3 as make_sb3,
    make_single as make_single,
    make_vector as make_vector,
)
from .interfaces.registering import register as register
from .interfaces.words import describe as describe
