"""Setting a pair beside its controls and the baselines, on the same episodes."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..agents.loading import identity_of
from ..core.checks import whole_number
from ..core.errors import SettingError, StoredDataError
from ..core.files import write_whole
from ..core.fingerprints import fingerprint
from ..core.registry import problem_of
from ..core.stored import stamped
from ..core.world import ARCHITECT, BUILDER, ROLES
from .journal import JOURNAL, Journal
from .lineup import Entry, Lineup, as_specs, cross_line_up, line_up, name_of
from .match import Match
from .results import Comparison, summarise
from .rollouts import AgentFailedError, Episodes, episode_seeds
from .trajectories.scored import recording_rollouts

MAX_EPISODES = 1_000_000
MAX_MOVES = 10**9  # in one row, whose messages are all kept for the shuffled control
RESULT = "comparison.json"


def _recording(
    match: Match, entry: Entry, path: Path, seed: int, overwrite: bool, resuming: bool
) -> AbstractContextManager[Callable[[Episodes], None]]:
    """For the entry's first pair."""
    architect = entry.architects[0].name if entry.architects else None
    about = match.problem.actions(architect, entry.builders[0].name) | {"seed": int(seed)}
    begun = match.journal.count(entry.name, 0)
    scored = match.journal.column("messages", entry.name, 0) if begun else np.empty(0)
    return recording_rollouts(match.problem, path, about, overwrite, scored if resuming else None)


def compare(
    id: str,
    *,
    architect: Any = None,
    builder: Any = None,
    episodes: int = 1000,
    seed: int = 0,
    warmup: int = 0,
    architect_args: Mapping[str, Any] | None = None,
    builder_args: Mapping[str, Any] | None = None,
    controls: bool = True,
    baselines: bool = True,
    cross_play: bool = False,
    errors_fail: bool = False,
    out: str | Path | None = None,
    record: str | Path | None = None,
    overwrite: bool = False,
    resume_anyway: bool = False,
    progress: bool | None = None,
    **settings: Any,
) -> Comparison:
    """Score a pair, its controls and the baselines. The parameters are those of `buildworld compare`.

    `architect` and `builder` are specs as for `load_agent`, or lists with one for each training seed.
    `progress=None` shows a bar only on a terminal.
    """
    problem = problem_of(id, settings)
    episodes = whole_number("episodes", episodes, 1, min(MAX_EPISODES, MAX_MOVES // problem.horizon))
    seeds = episode_seeds(seed, episodes, "comparison")
    warmup_seeds = episode_seeds(seed, whole_number("warmup", warmup, 0, MAX_EPISODES), "warm-up")
    specs = {ARCHITECT: as_specs(architect), BUILDER: as_specs(builder)}
    arguments = {ARCHITECT: architect_args or {}, BUILDER: builder_args or {}}
    for role in ROLES:
        if arguments[role] and not specs[role]:
            raise SettingError(f"there are constructor arguments for the {role}, but no {role} was given")
    if cross_play:
        lineup = cross_line_up(problem, specs, arguments)
    else:
        lineup = line_up(
            problem, specs, arguments, controls=controls, shuffle=episodes > 1, baselines=baselines
        )

    about = {"id": problem.id, "settings": problem.settings, "seed": int(seed), "warmup": int(warmup)}
    recorded = next((entry for entry in lineup.entries if entry.architects or problem.solo), None)
    if record is not None and recorded is None:
        raise SettingError("there is no pair to record: give an architect and a builder")
    resuming = out is not None and Path(out, JOURNAL).exists() and not overwrite
    journal = Journal()
    if out is not None:
        if Path(out, RESULT).exists() and not Path(out, JOURNAL).exists() and not overwrite:
            raise StoredDataError(f"{Path(out, RESULT)} exists: choose another --out, or pass --overwrite")
        plan = {"id": problem.id, **problem.settings, "seed": int(seed), "warmup": int(warmup)}
        plan |= {"errors_fail": errors_fail, "cross_play": cross_play}
        plan |= {role: [name_of(spec) for spec in specs[role]] for role in ROLES}
        # Arguments may be secrets such as a key, so only a fingerprint is stored.
        code = [[identity_of(spec) for spec in specs[role]] for role in ROLES], arguments, problem.code()
        journal.open(Path(out), plan, fingerprint(code), overwrite, resume_anyway)
        if overwrite:
            Path(out, RESULT).unlink(missing_ok=True)

    match = Match(problem, seeds, warmup_seeds, errors_fail, journal)
    total = episodes * sum(len(entry.builders) for entry in lineup.entries)
    hidden = None if progress is None else not progress
    try:
        with tqdm(total=total, unit="episode", leave=False, disable=hidden) as bar:
            for entry in lineup.entries:
                bar.set_description(entry.name, refresh=False)
                for pair in range(len(entry.builders)):
                    recording: AbstractContextManager[Any] = nullcontext()
                    if record is not None and entry is recorded and pair == 0:
                        recording = _recording(match, entry, Path(record), seed, overwrite, resuming)
                    with recording as add:
                        for count in match.play(entry, pair, add):
                            bar.update(count)
    except AgentFailedError as failure:
        lineup.notes.append("An agent failed: these are the episodes that had finished.")
        failure.partial = _comparison(about, lineup, match, cross_play)
        raise
    comparison = _comparison(about, lineup, match, cross_play)
    if out is not None:
        write_whole(Path(out, RESULT), json.dumps(stamped("result", comparison), indent=2).encode())
    return comparison


def _gist(error: AgentFailedError) -> str:
    """Who failed and when, the innermost place, and what was raised."""
    first, *rest = str(error).splitlines()
    places = [line.strip() for line in rest if line.startswith("  File ")]
    return " ".join([first, *places[-1:], *rest[-1:]])


def _comparison(about: dict[str, Any], lineup: Lineup, match: Match, cross_play: bool) -> Comparison:
    rows = summarise(lineup.entries, match.journal, len(match.seeds), lead=not cross_play)
    errors = [f"The first error in {name}: {_gist(error)}" for name, error in match.first_errors.items()]
    comparison = Comparison(rows=rows, notes=lineup.notes + errors, **about)
    if cross_play:
        cells = {(row["architect"], row["builder"]): row["success"] for row in rows}
        architects = list(dict.fromkeys(entry.architects[0].name for entry in lineup.entries))
        builders = list(dict.fromkeys(entry.builders[0].name for entry in lineup.entries))
        success = [[cells.get((architect, builder)) for builder in builders] for architect in architects]
        comparison["matrix"] = {"architects": architects, "builders": builders, "success": success}
    return comparison
