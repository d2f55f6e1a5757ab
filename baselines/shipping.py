"""Choosing the pretrained agents: `python -m buildworld_baselines.shipping FOLDER_OF_RUNS ...`.

The median seed of each group of runs replaces its folder in `pretrained/`, beside the scores of all seeds.
"""

import json
import shutil
import sys
from pathlib import Path

from buildworld import Run, StoredDataError
from buildworld.extend import atomic_write, trainer

from .runs.evaluations import EVALUATIONS
from .runs.reports.groups import Group
from .runs.reports.report import report
from .shipped import PRETRAINED, SCORES


def shipped_as(run: Run) -> str | None:
    """`name/folder`. A trainer may have a function of this name, whose None leaves a run out."""
    control, parts = run.config.get("control", "none"), [run.id]
    if task := run.settings.get("task"):
        parts = [task if isinstance(task, str) else "mixed", "x".join(map(str, run.settings["size"]))]
    parts += [run.config["role"]] if "role" in run.config else []
    return f"{run.algorithm if control == 'none' else control}/{'-'.join(parts)}"


def _check_replaces(run: Run, folder: Path) -> None:
    """A name leaves out most settings, such as `physics`, so it can be that of quite another agent."""
    if not folder.exists():
        return
    if folder.samefile(run.path):
        raise StoredDataError(
            f"{folder} is a pretrained agent already: name the folder of runs that it came from"
        )
    old, new = ({"algorithm": each.algorithm, **each.settings} for each in (Run.read(folder), run))
    for name, value in new.items():
        if old.get(name) != value:
            raise StoredDataError(
                f"{run.path} has {name}={value}, and {folder}, which it would replace, has "
                f"{name}={old.get(name)}: leave the run out, or delete that folder first"
            )


def _chosen(runs: Path, into: Path) -> dict[Path, tuple[Group, Run]]:
    """The group and the median run for each folder. All are checked before any is replaced."""
    chosen: dict[Path, tuple[Group, Run]] = {}
    for group in report(runs).groups:
        ranked = sorted(zip(group.scores(), group.runs, strict=True), key=lambda scored: scored[0])
        median = ranked[(len(ranked) - 1) // 2][1]
        if (name := getattr(trainer(median.algorithm), "shipped_as", shipped_as)(median)) is None:
            continue
        if (folder := into / name) in chosen:
            raise StoredDataError(
                f"{chosen[folder][1].path} and {median.path} would both ship as {name}: leave one out"
            )
        _check_replaces(median, folder)
        chosen[folder] = group, median
    return chosen


def ship(runs: Path, into: Path = PRETRAINED) -> None:
    for folder, (group, median) in _chosen(runs, into).items():
        file = folder.with_name(SCORES)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(median.path, folder, ignore=shutil.ignore_patterns(EVALUATIONS))
        scores = json.loads(file.read_bytes()) if file.exists() else {}
        scores[folder.name] = {
            **dict(zip(("success", "low", "high"), (round(x, 4) for x in group.success), strict=True)),
            "by_seed": {str(run.seed): score for run, score in zip(group.runs, group.scores(), strict=True)},
        }
        atomic_write(file, json.dumps(scores, indent=2, sort_keys=True).encode() + b"\n")


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        ship(Path(folder))
