"""Scoring an agent with the strangers of a suite, and checking a stored score."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...core.arrays import Array
from ...core.checks import whole_number
from ...core.errors import SettingError, StoredDataError, UserCodeError
from ...core.storage.files import atomic_write, locked
from ...core.storage.records import __version__, check_resume
from ...core.world import ARCHITECT, BUILDER
from ..charts import save_picture
from ..comparison.journal import Header
from ..comparison.results import gist
from .entry import REWARD, Entry
from .plan import SUITE, Plan, Trial
from .result import FILE, Result, Trials, check_by_replay, read_result
from .runner import Journal, Outcome, outcomes
from .summary import Score
from .trials import matched_held

JOURNAL, PICTURE = "trials.jsonl", "profile.png"
MAX_JOBS = 61  # the most that Windows allows


def score(
    *,
    builder: Any = None,
    architect: Any = None,
    suite: str = SUITE,
    split: str = "test",
    scenarios: Sequence[str] | None = None,
    trials: int | None = None,
    seed: int = 0,
    builder_args: Mapping[str, Any] | None = None,
    architect_args: Mapping[str, Any] | None = None,
    name: str | None = None,
    version: str | None = None,
    rewarded: bool = False,
    baselines: bool = True,
    jobs: int = 1,
    out: str | Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool | None = None,
) -> Score:
    """Score a builder or an architect with strangers. The parameters are those of `buildworld score`.

    The agent is a spec as for `load_agent`, or a mapping from environment to spec. Each trial is played by a
    new instance of a class, or by a copy of an object. `progress=None` shows a bar only on a terminal.
    """
    if (builder is None) == (architect is None):
        raise SettingError("score takes either a builder or an architect: the suite supplies its partners")
    role, spec = (BUILDER, builder) if architect is None else (ARCHITECT, architect)
    arguments = {BUILDER: builder_args, ARCHITECT: architect_args}
    own_arguments = arguments.pop(role) or {}
    if any(arguments.values()):
        raise SettingError(f"the {role} is scored, and there are constructor arguments for its partner")
    plan = Plan.checked(suite, role, split, seed, scenarios, trials)
    jobs = whole_number("jobs", jobs, 1, MAX_JOBS)
    check_resume(resume, overwrite)
    if resume and out is None:
        raise SettingError("--resume goes on from what a folder holds: name it with --out")

    entry = Entry(spec, own_arguments, plan)
    marks = tuple(dict.fromkeys(entry.marks + [REWARD] * (rewarded and role == BUILDER)))
    run = {"suite": suite, "split": split, "seed": plan.seed, "role": role, "agent": entry.name}
    if not entry.own_code:  # another version's agent of that name may play otherwise
        run["BuildWorld"] = __version__
        version = f"BuildWorld {__version__}" if version is None else version
    journal = Journal(Header(run, entry.checksums, entry.own_code, None))
    with ExitStack() as files:
        folder = None if out is None else Path(out).expanduser()
        if folder is not None:
            files.enter_context(locked(folder))
            _prepare(folder, plan, journal, overwrite, resume)
            files.enter_context(closing(journal.store_in(folder / JOURNAL)))
        bar = tqdm(
            desc="matched pairs",
            unit="trial",
            leave=False,
            disable=None if progress is None else not progress,
        )
        with bar:
            matched = {each: matched_held(plan, each) for each in plan.names}
            failures = _play(plan, entry, journal, jobs, bar)
        by_scenario = {each: _gathered(plan, journal, each, matched[each]) for each in plan.names}
        if not any(each.played.any() for each in by_scenario.values()):
            first = f"First {_place(failures[0])}, {failures[0].error}"
            raise UserCodeError(f"{entry.name} failed in every trial. {first}")
        result = Result(plan, name or entry.name, version, marks, by_scenario)
        found = Score.of(result, _notes(entry, failures), baselines)
        if folder is not None:
            atomic_write(folder / FILE, result.encoded(trajectories=True))
            save_picture(found.figure(), folder / PICTURE)
    return found


def _prepare(folder: Path, plan: Plan, journal: Journal, overwrite: bool, resume: bool) -> None:
    """Unasked, a result is replaced only by one that holds all its trials."""
    if not overwrite and (folder / JOURNAL).exists():
        journal.load(folder / JOURNAL, resume)
        stored = read_result(folder).plan if (folder / FILE).exists() else plan
        if stored.trials > plan.trials or not set(stored.names) <= set(plan.names):
            raise StoredDataError(
                f"{folder / FILE} holds trials that this run leaves out: "
                "choose another --out, or pass --overwrite"
            )
        print(f"reused {len(journal.played):,} trials from {folder}", file=sys.stderr)
        return
    for path in folder / FILE, folder / PICTURE:
        if path.exists() and not overwrite:
            raise StoredDataError(f"{path} exists: choose another --out, or pass --overwrite")
        path.unlink(missing_ok=True)


def _play(plan: Plan, entry: Entry, journal: Journal, jobs: int, bar: Any) -> list[Outcome]:
    """The trials that the journal lacks. Those in which the entry fails are returned, in the plan's order."""
    trials = [trial for trial in plan.shuffled() if trial.scenario in entry.players]
    waiting = [trial for trial in trials if trial not in journal.played]
    bar.set_description(entry.name, refresh=False)
    bar.reset(len(trials))
    bar.update(len(trials) - len(waiting))
    failures: dict[Trial, Outcome] = {}
    with closing(outcomes(plan, entry, waiting, jobs)) as finished:
        for outcome in finished:
            if outcome.error is None:
                journal.add(outcome)
            else:
                if not failures and not bar.disable:  # whoever watches need not wait to learn the cause
                    bar.write(f"{_place(outcome)}, {outcome.error}", sys.stderr)
                failures[outcome.trials[0]] = outcome
                bar.set_postfix_str(f"{sum(len(each.trials) for each in failures.values())} failed", False)
            bar.update(len(outcome.trials))
    return [failures[trial] for trial in waiting if trial in failures]


def _gathered(plan: Plan, journal: Journal, name: str, matched: Array) -> Trials:
    played = np.array([trial in journal.played for trial in plan.trials_of(name)])
    held = np.zeros_like(matched)
    moves = np.zeros((*held.shape, plan.scenarios[name].problem.horizon), np.int64)
    for number in np.flatnonzero(played).tolist():
        held[number], moves[number] = journal.played[Trial(name, number)]
    return Trials(held, matched, played, moves)


def _place(outcome: Outcome) -> str:
    name, number = outcome.trials[0]
    count = len(outcome.trials)
    return f"in {name}, trial {number}" if count == 1 else f"in a batch of {count} trials"


def _notes(entry: Entry, failures: Sequence[Outcome]) -> list[str]:
    unfit: dict[str, list[str]] = {}
    for name, refusal in entry.unfit.items():
        unfit.setdefault(gist(str(refusal)), []).append(name)
    notes = [f"It cannot play {', '.join(names)}, which count 0: {reason}" for reason, names in unfit.items()]
    by_world: dict[str, list[Outcome]] = {}
    for failure in failures:
        by_world.setdefault(entry.players[failure.trials[0].scenario].problem.id, []).append(failure)
    for alike in by_world.values():
        trials = [trial for failure in alike for trial in failure.trials]
        names = [name for name in entry.players if any(trial.scenario == name for trial in trials)]
        notes.append(
            f"It failed in {len(trials):,} of the trials of {', '.join(names)}, which count 0. "
            f"First {_place(alike[0])}, {gist(str(alike[0].error))}"
        )
    return notes


def read_score(path: str | Path) -> Score:
    """From a result file, or the `out` folder that holds one. Nothing is played."""
    return Score.of(read_result(Path(path).expanduser()))


def verify_score(path: str | Path) -> Score:
    """As `read_score`, once the partners have answered the stored moves again, with the stored outcome.

    That proves the arithmetic, and not who played.
    """
    result = read_result(path := Path(path).expanduser())
    check_by_replay(result, path)
    return Score.of(result)
