"""A result's scores beside the baselines', as plain data and as tables."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.checks import one_of
from ...core.errors import StoredDataError
from ...core.storage.files import atomic_write, locked
from ..comparison.results import FORMATS
from ..statistics import (
    Estimate,
    capped_mean_difference,
    capped_mean_interval,
    ratio_difference,
    ratio_interval,
    worst_quarter,
)
from ..tables import Cell, Table
from .plan import Plan
from .result import Result, stored_baselines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Record = dict[str, Any]
PARTS = {"scenarios": "", "tags": "tag ", "worlds": "world "}
"""The lists of a summary, with what starts their rows' names in a table."""


def estimate_of(record: Mapping[str, Any], key: str = "score") -> Estimate:
    return Estimate(record[key], record["low"], record["high"])


def _fields(estimate: Estimate, key: str = "score") -> Record:
    return dict(zip((key, "low", "high"), estimate, strict=True))


def _groups(plan: Plan) -> dict[str, dict[str, list[str]]]:
    """The scenarios of each tag and of each world."""
    groups: dict[str, dict[str, list[str]]] = {"tags": {}, "worlds": {}}
    for name, scenario in plan.scenarios.items():
        groups["worlds"].setdefault(scenario.id, []).append(name)
        for tag in scenario.tags:
            groups["tags"].setdefault(tag, []).append(name)
    return groups


def _shares(result: Result, names: Sequence[str]) -> Record:
    """Means in which each scenario counts alike, whatever its horizon."""
    trials = [(result.scenarios[name], result.plan.scenarios[name].problem.horizon) for name in names]
    held = np.array([each.held / horizon for each, horizon in trials])
    return {
        "held": float(held.mean()),
        "matched": float(np.mean([each.matched / horizon for each, horizon in trials])),
        "by_episode": held.mean(axis=(0, 1)).tolist(),
        "matched_by_episode": np.mean([each.matched / horizon for each, horizon in trials], (0, 1)).tolist(),
        "success_by_episode": (held > 0).mean(axis=(0, 1)).tolist(),
        "unplayed": sum(int((~each.played).sum()) for each, _ in trials),
    }


def summary_of(result: Result, first: Result | None = None) -> Record:
    """With a `first` result of the same trials, each score has that one's `paired` difference from it."""

    def record(names: Sequence[str], capped: bool = True) -> Record:
        own = [result.ratios[name] for name in names]
        found = _fields(capped_mean_interval(own) if capped else ratio_interval(*own)) | _shares(
            result, names
        )
        if first is not None:
            others = [first.ratios[name] for name in names]
            lead = capped_mean_difference(others, own) if capped else ratio_difference(*others, *own)
            found["paired"] = _fields(lead, "difference")
        return found

    scenarios = [{"name": name} | record([name], capped=False) for name in result.plan.names]
    return {
        "agent": result.agent,
        "version": result.version,
        "marks": list(result.marks),
        **record(result.plan.names),
        "worst_quarter": _fields(worst_quarter(list(map(estimate_of, scenarios)))),
        "scenarios": scenarios,
        **{
            part: [{"name": name} | record(names) for name, names in group.items()]
            for part, group in _groups(result.plan).items()
        },
    }


def _baselines(result: Result) -> tuple[list[Record], list[str]]:
    """Those that are stored for the very same trials, and a note if there can be none."""
    plan = result.plan
    if plan.split != "test" or plan.seed != 0 or plan.trials > plan.suite.trials:
        return [], ["The baselines are stored for the test split's own trials, so none is shown."]
    stored = (each.cut_to(plan) for each in stored_baselines(plan.suite_name, plan.role))
    return sorted((summary_of(each, result) for each in stored), key=lambda each: -each["score"]), []


def marked(summary: Mapping[str, Any]) -> str:
    """An agent's name, with its marks."""
    marks = "; ".join(summary["marks"])
    return f"{summary['agent']} ({marks})" if marks else str(summary["agent"])


def rows_of(summary: Mapping[str, Any]) -> dict[str, Record]:
    """Each of a summary's scores, by its name in a table."""
    rows = {start + each["name"]: each for part, start in PARTS.items() for each in summary[part]}
    return rows | {"worst quarter": summary["worst_quarter"], "overall": dict(summary)}


def _paired(row: Mapping[str, Any]) -> Estimate | None:
    return estimate_of(row["paired"], "difference") if "paired" in row else None


def _table(columns: Mapping[str, Sequence[Cell]], notes: Sequence[str] = ()) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), notes)


class Score(dict[str, Any]):
    """The dictionary that `score --json` prints. Printing it shows the tables."""

    result: Result
    """The trials one by one."""

    @classmethod
    def of(cls, result: Result, notes: Sequence[str] = (), baselines: bool = True) -> "Score":
        plan, (others, why_none) = result.plan, _baselines(result) if baselines else ([], [])
        score = cls(suite=plan.suite_name, role=plan.role, **summary_of(result))
        score.update(split=plan.split, seed=plan.seed, trials=plan.trials, reduced=plan.is_reduced)
        score.update(label=", ".join(plan.departures) or None, baselines=others, notes=[*notes, *why_none])
        score.result = result
        return score

    @property
    def headline(self) -> str:
        label = f" ({self['label']})" if self["label"] else ""
        return f"{self['suite']}{label}: the {self['role']} {marked(self)} scores {estimate_of(self)}"

    def _own_columns(self) -> dict[str, list[Cell]]:
        rows = rows_of(self)
        columns: dict[str, list[Cell]] = {"name": list(rows), "score": list(map(estimate_of, rows.values()))}
        columns |= {key: [row.get(key) for row in rows.values()] for key in ("held", "matched")}
        for at in range(len(self["by_episode"])):
            columns[f"ep. {at + 1}"] = [
                row["by_episode"][at] if "held" in row else None for row in rows.values()
            ]
        if self["unplayed"]:
            columns["unplayed"] = [row.get("unplayed") for row in rows.values()]
        return columns

    def _tables(self) -> list[Table]:
        own, others = self._own_columns(), self["baselines"]
        notes = [
            "Held is the share of moves after which the goal holds. A score is held over the matched pair's, "
            "and in a mean it is capped at 1.",
            f"Brackets hold 95% intervals over {self['trials']} trials a scenario."
            + " A paired difference is your score less the baseline's, on the same trials." * bool(others),
            *self["notes"],
            self.headline,
        ]
        if not others:
            return [_table(own, notes)]
        beside = {"name": own["name"], "yours": [row["score"] for row in rows_of(self).values()]}
        beside |= {each["agent"]: [row["score"] for row in rows_of(each).values()] for each in others}
        beside[f"paired difference from {others[0]['agent']}"] = list(
            map(_paired, rows_of(others[0]).values())
        )
        overall: dict[str, list[Cell]] = {
            "baseline": list(map(marked, others)),
            "overall score": list(map(estimate_of, others)),
            "paired difference": list(map(_paired, others)),
        }
        return [_table(own), _table(beside), _table(overall, notes)]

    def _wide_table(self) -> Table:
        """Every number in one table. It has no notes, so its rows say what run they are of."""
        columns = self._own_columns()
        for each in self["baselines"]:
            rows = rows_of(each).values()
            columns[each["agent"]] = list(map(estimate_of, rows))
            columns[f"paired difference from {each['agent']}"] = list(map(_paired, rows))
        about = {"suite": self["suite"], "role": self["role"], "agent": marked(self), "label": self["label"]}
        return _table(columns | {key: [value] * len(columns["name"]) for key, value in about.items()})

    def formatted(self, form: str) -> str:
        if one_of("format", form, FORMATS) == "json":
            return json.dumps(self, indent=2)
        tables = [self._wide_table()] if form == "csv" else self._tables()
        return "\n\n".join(table.formatted(form) for table in tables)

    def __str__(self) -> str:
        return self.formatted("table")

    def figure(self) -> "Figure":
        """The profile by tag, and held by episode, beside the baselines'."""
        from .profile import profile_figure  # matplotlib is slow to import

        return profile_figure(self.headline, [self, *self["baselines"]])

    def save(self, path: str | Path, *, trajectories: bool = True, overwrite: bool = False) -> None:
        """Write the result file, which `read_score` reads. `verify` needs its trajectories."""
        path = Path(path).expanduser()
        with locked(path, is_file=True):
            if path.exists() and not overwrite:
                raise StoredDataError(f"{path} exists: choose another file, or pass overwrite=True")
            atomic_write(path, self.result.encoded(trajectories))
