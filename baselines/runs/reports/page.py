"""A report as one HTML page, which needs no network and runs no script."""

import base64
import io
import warnings
from collections.abc import Sequence
from html import escape
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from buildworld import Table, __version__

from .figures import INK, LINE, MUTED, STYLE, curves_figure, scores_figure
from .findings import Finding
from .groups import Group

_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {{ max-width: 66rem; margin: 2.5rem auto; padding: 0 1rem; color: {INK}; background: white;
       font: 15px/1.5 system-ui, sans-serif; }}
h1 {{ font-size: 1.7rem; margin: 0; overflow-wrap: anywhere; }}
h2 {{ font-size: 1.2rem; margin: 2.4rem 0 0.2rem; }}
p {{ color: {MUTED}; max-width: 52rem; margin: 0.2rem 0 0.8rem; }}
img {{ max-width: 100%; }}
aside {{ border-left: 4px solid #e69f00; background: #fdf6e6; padding: 0 1rem; overflow-wrap: anywhere; }}
summary {{ cursor: pointer; font-weight: 600; margin: 0.8rem 0; }}
div {{ overflow-x: auto; white-space: nowrap; margin: 1rem 0 2rem; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; }}
th, td {{ text-align: left; padding: 0.3rem 1.4rem 0.3rem 0; border-bottom: 1px solid {LINE}; }}
th {{ border-color: {MUTED}; }}
</style>"""
_SCORES = (
    "Success on fresh episodes after training: the mean over seeds with its 95% interval, and a dot for "
    "each seed."
)
_CURVES = (
    "Success in the training episodes: the mean over seeds, in a 95% band where there are several. The "
    "strip on the right has the final scores. A dotted line is the final score of runs that have no curve."
)
_NO_INTENT = (
    " With control=no-intent the training messages are random, so its curve is success under random "
    "messages. Only its final score has an architect that guides."
)


def _image(figure: Figure, description: str) -> str:
    """In an `img`, the ids of two drawings cannot clash."""
    drawing = io.BytesIO()
    drawn_as: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "buildworld"}
    with matplotlib.rc_context(STYLE | drawn_as), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently")  # the browser has fonts
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(drawing.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{encoded}">'


def _table(table: Table) -> str:
    return f"<div>{table.formatted('html')}</div>"


def _section(finding: Finding) -> str:
    parts = [f"<h2>{escape(finding.title)}</h2>\n<p>{escape(finding.text)}</p>"]
    parts += [_image(finding.figure(), finding.title)] if finding.figure else []
    return "\n".join(parts + ([_table(finding.table)] if finding.table else []))


def findings_page(title: str, about: str, notes: Sequence[str], findings: Sequence[Finding]) -> str:
    """A page of findings alone."""
    parts = [_HEAD, f"<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n<p>{escape(about)}</p>"]
    parts += [f"<aside>{escape(note)}</aside>" for note in notes]
    return "\n".join([*parts, *map(_section, findings), "</html>\n"])


def _details(groups: Sequence[Group]) -> list[str]:
    first = groups[0]
    shared = [
        (factor[1], first.value(factor))
        for factor in first.factors
        if all(group.value(factor) == first.value(factor) for group in groups)
    ]
    runs = [
        (str(run.path), group.label(), run.seed, score)
        for group in groups
        for run, score in zip(group.runs, group.scores(), strict=True)
    ]
    tables = {
        "Settings that all runs share": Table(("setting", "value"), shared),
        "Every run": Table(("folder", "group", "seed", "success"), runs),
    }
    return [f"<details><summary>{name}</summary>{_table(tables[name])}</details>" for name in tables]


def page(
    title: str, groups: Sequence[Group], metrics: Sequence[str], table: Table, findings: Sequence[Finding]
) -> str:
    runs = [run for group in groups for run in group.runs]
    algorithms, ids = ({getattr(run, part) for run in runs} for part in ("algorithm", "id"))
    about = f"{' and '.join(sorted(algorithms))} on {' and '.join(sorted(ids))}"
    parts = [
        _HEAD,
        f"<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>",
        f"<p>{escape(about)} · runs: {len(runs)} · groups: {len(groups)} · BuildWorld {__version__}</p>",
    ]
    if table.notes:
        items = "".join(f"<li>{escape(note)}</li>" for note in table.notes)
        opened = " open" if len(table.notes) <= 5 else ""
        summary = f"<summary>Runs left out: {len(table.notes)}</summary>"
        parts.append(f"<aside><details{opened}>{summary}<ul>{items}</ul></details></aside>")
    parts += [f"<h2>Final scores</h2>\n<p>{_SCORES}</p>", _image(scores_figure(groups), "Final scores")]
    parts.append(_table(Table(table.header, table.rows)))
    parts += map(_section, findings)
    for metric in metrics:
        if metric == "success":
            no_intent = any(run.config.get("control") == "no-intent" for run in runs)
            parts.append(f"<h2>Learning curves</h2>\n<p>{_CURVES}{_NO_INTENT if no_intent else ''}</p>")
        else:
            parts.append(f"<h2>{escape(metric)}</h2>")
        parts.append(_image(curves_figure(groups, metric), f"{metric} against episodes"))
    return "\n".join([*parts, "<h2>Details</h2>", *_details(groups), "</html>\n"])
