"""Choosing the pretrained agents: `python -m buildworld_baselines.shipping FOLDER_OF_RUNS`.

It replaces `pretrained/` with the median seed of each group of runs, and the scores of all seeds.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from buildworld import Run

from .runs.reporting import report
from .shipped import PRETRAINED, SCORES


def _folder(run: Run) -> str:
    control, parts = run.config.get("control", "none"), [run.id]
    if task := run.settings.get("task"):
        parts = [task if isinstance(task, str) else "mixed", "x".join(map(str, run.settings["size"]))]
    parts += [run.config["role"]] if "role" in run.config else []
    return f"{run.algorithm if control == 'none' else control}/{'-'.join(parts)}"


def ship(runs: Path, into: Path = PRETRAINED) -> None:
    scores = {}
    with tempfile.TemporaryDirectory() as staging:
        for group in report(runs).groups:
            ranked = sorted(zip(group.scores(), group.runs, strict=True), key=lambda scored: scored[0])
            median = ranked[(len(ranked) - 1) // 2][1]
            shutil.copytree(median.path, Path(staging, _folder(median)))
            scores[_folder(median)] = {
                **dict(zip(("success", "low", "high"), (round(x, 4) for x in group.success), strict=True)),
                "by_seed": {run.seed: score for run, score in zip(group.runs, group.scores(), strict=True)},
            }
        Path(staging, SCORES).write_text(json.dumps(scores, indent=2, sort_keys=True) + "\n")
        Path(staging).chmod(0o755)
        shutil.rmtree(into, ignore_errors=True)
        shutil.copytree(staging, into)


if __name__ == "__main__":
    ship(Path(sys.argv[1]))
