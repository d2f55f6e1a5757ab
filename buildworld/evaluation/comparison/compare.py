"""Setting a pair beside its controls and the baselines, on the same episodes."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...agents.loading import run_named_by
from ...core.arrays import Array
from ...core.checks import whole_number
from ...core.errors import SettingError, StoredDataError
from ...core.registry import problem_of, world_function
from ...core.storage.files import atomic_write, locked
from ...core.storage.records import check_resume, format_1_code, stamped
from ...core.world import ARCHITECT, BUILDER, ROLES
from ..rollouts import AgentFailedError, Episodes, episode_seeds
from ..trajectories.scored import recording_rollouts
from .journal import JOURNAL, Header, Journal
from .lineup import Entry, Lineup, as_specs, cross_line_up, line_up, name_of
from .match import Match
from .results import Comparison, summarise

MAX_EPISODES = 1_000_000
MAX_MOVES = 10**9  # in one row, whose messages are all kept for the shuffled control
RESULT = "comparison.json"


def _seeds(seed: int, trials: int | None, episodes: int, purpose: str) -> Array:
    seeds = episode_seeds(seed, (trials or 1) * episodes, purpose)
    return seeds if trials is None else seeds.reshape(trials, episodes)


def _format_1_code(id: str, specs: Mapping[str, list[Any]], arguments: Mapping[str, Any]) -> str:
    agents = [[run.files if (run := run_named_by(spec)) else spec for spec in specs[role]] for role in ROLES]
    return format_1_code((agents, arguments, [world_function(id)]))


def _recording(
    match: Match, entry: Entry, path: Path, seed: int, overwrite: bool
) -> AbstractContextManager[Callable[[Episodes], None]]:
    """For the entry's first pair."""
    architect = entry.architects[0].name if entry.architects else None
    about = match.problem.actions(architect, entry.builders[0].name) | {"seed": int(seed)}
    journal = match.journal
    scored = journal.column("messages", entry.name, 0) if journal.count(entry.name, 0) else ()
    resuming = journal.stored is not None and journal.stored.record == path.name
    return recording_rollouts(match.problem, path, about, overwrite, scored, resuming)


def compare(
    id: str,
    *,
    architect: Any = None,
    builder: Any = None,
    episodes: int = 1000,
    trials: int | None = None,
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
    resume: bool = False,
    progress: bool | None = None,
    **settings: Any,
) -> Comparison:
    """Score a pair, its controls and the baselines. The parameters are those of `buildworld compare`.

    `architect` and `builder` are specs as for `load_agent`, or lists with one for each training seed. Each
    row, training seed and trial is played by a new instance of a class, or by a copy of an object.
    `progress=None` shows a bar only on a terminal.
    """
    problem = problem_of(id, settings)
    most = min(MAX_EPISODES, MAX_MOVES // problem.horizon)
    episodes = whole_number("episodes", episodes, 1, most)
    if trials is not None:
        trials = whole_number(f"with {episodes:,} episodes in each, trials", trials, 1, most // episodes)
    warmup = whole_number("warmup", warmup, 0, MAX_EPISODES // (trials or 1))
    seeds, warmup_seeds = (
        _seeds(seed, trials, episodes, "comparison"),
        _seeds(seed, trials, warmup, "warm-up"),
    )
    check_resume(resume, overwrite)
    if resume and out is None:
        raise SettingError("--resume goes on from what a folder holds: name it with --out")
    specs = {ARCHITECT: as_specs(architect), BUILDER: as_specs(builder)}
    arguments = {ARCHITECT: architect_args or {}, BUILDER: builder_args or {}}
    for role in ROLES:
        if arguments[role] and not specs[role]:
            raise SettingError(f"there are constructor arguments for the {role}, but no {role} was given")
    if cross_play:
        lineup = cross_line_up(problem, specs, arguments)
    else:
        lineup = line_up(problem, specs, arguments, controls=controls, baselines=baselines)
        if controls and not problem.solo:
            lineup.add_controls(shuffle=episodes > 1, warmed_up=warmup > 0)
    if trials is None and any(player.learns for player in lineup.players):
        lineup.notes.append("A builder that learns had one trial, so its intervals are wide: pass --trials.")
    recorded = next((entry for entry in lineup.entries if entry.architects or problem.solo), None)
    if record is not None and recorded is None:
        raise SettingError("there is no pair to record: give an architect and a builder")

    about = {"id": problem.id, "settings": problem.settings, "seed": int(seed), "warmup": warmup}
    plan = {"id": problem.id, **problem.settings, "seed": int(seed), "warmup": warmup}
    plan |= {"errors_fail": errors_fail, "cross_play": cross_play, "episodes per trial": trials and episodes}
    plan |= {role: [name_of(spec) for spec in specs[role]] for role in ROLES}
    own_code = [*lineup.own_code, *problem.own_code]
    header = Header(plan, lineup.checksums, own_code, None if record is None else Path(record).name)
    match = Match(problem, seeds, warmup_seeds, errors_fail, Journal())
    folder = None if out is None else Path(out).expanduser()
    with ExitStack() as writing, ExitStack() as recording:
        # All that can be refused comes before the first write.
        if folder is not None:
            writing.enter_context(locked(folder))
            if not overwrite and (folder / JOURNAL).exists():
                # In format 1 no builder learned, so those episodes are not what it would play now.
                is_proven = not own_code and not any(player.learns for player in lineup.players)
                code = _format_1_code(problem.id, specs, arguments) if is_proven else None
                match.journal.take_up(folder / JOURNAL, header, resume, code)
            elif not overwrite and (folder / RESULT).exists():
                raise StoredDataError(f"{folder / RESULT} exists: choose another --out, or pass --overwrite")
        add = None
        if record is not None and recorded is not None:
            add = recording.enter_context(_recording(match, recorded, Path(record), seed, overwrite))
        if folder is not None:
            if overwrite:
                (folder / RESULT).unlink(missing_ok=True)
            match.journal.begin(folder / JOURNAL, header)

        pairs = [(entry, pair) for entry in lineup.entries for pair in range(len(entry.builders))]
        total, reused = seeds.size * len(pairs), sum(match.stored(*each) for each in pairs)
        if resume:
            print(f"reused {reused:,} of {total:,} episodes from {folder}", file=sys.stderr)
            if trials is None and any(0 < match.stored(*each) < episodes for each in pairs):
                print(
                    "fresh agents finish the rows that were begun: for agents that learn, use --trials",
                    file=sys.stderr,
                )
        hidden = None if progress is None else not progress
        try:
            with tqdm(total=total, unit="episode", leave=False, disable=hidden) as bar:
                for entry, pair in pairs:
                    bar.set_description(entry.name, refresh=False)
                    is_recorded = entry is recorded and pair == 0
                    for count in match.play(entry, pair, add if is_recorded else None):
                        bar.update(count)
                    if is_recorded:
                        recording.close()
        except AgentFailedError as failure:
            lineup.notes.append("An agent failed: these are the episodes that had finished.")
            failure.partial = _comparison(about, lineup, match, cross_play)
            raise
        comparison = _comparison(about, lineup, match, cross_play)
        if folder is not None:
            atomic_write(folder / RESULT, json.dumps(stamped("result", comparison), indent=2).encode())
    return comparison


def _gist(error: AgentFailedError) -> str:
    """Who failed and when, the innermost place, and what was raised."""
    first, *rest = str(error).splitlines()
    places = [line.strip() for line in rest if line.startswith("  File ")]
    return " ".join([first, *places[-1:], *rest[-1:]])


def _comparison(about: dict[str, Any], lineup: Lineup, match: Match, cross_play: bool) -> Comparison:
    rows = summarise(lineup.entries, match.journal, match.seeds.shape, lead=not cross_play)
    errors = [f"The first error in {name}: {_gist(error)}" for name, error in match.first_errors.items()]
    comparison = Comparison(rows=rows, notes=lineup.notes + errors, **about)
    if cross_play:
        cells = {(row["architect"], row["builder"]): row["success"] for row in rows}
        architects = list(dict.fromkeys(entry.architects[0].name for entry in lineup.entries))
        builders = list(dict.fromkeys(entry.builders[0].name for entry in lineup.entries))
        success = [[cells.get((architect, builder)) for builder in builders] for architect in architects]
        comparison["matrix"] = {"architects": architects, "builders": builders, "success": success}
    return comparison
