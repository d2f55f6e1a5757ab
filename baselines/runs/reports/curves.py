"""Learning curves: a metric against episodes, as its mean over seeds with a 95% band."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from buildworld import Array, Estimate, success_interval
from buildworld.extend import mean_interval

MAX_POINTS = 400
MAX_EPISODES = 100  # that a seed's point counts for
_COUNTERS = ("episodes", "iteration", "round", "steps")
_SHARES = ("success", "accuracy", "understood", "rarest_action")
"""How the names of metrics that are proportions begin."""

Rows = Sequence[Mapping[str, float]]


class Curve(NamedTuple):
    episodes: Array
    mean: Array
    low: Array
    high: Array


def _episodes_behind(shares: Array) -> float:
    """Metrics do not say how many episodes they are over. Shares of n episodes are 1 / n apart or more."""
    return float(min(MAX_EPISODES, 1 / np.diff(np.union1d(shares, [0, 1])).min()))


def _curve(seeds: Sequence[Rows], metric: str) -> Curve | None:
    """Seeds may have measured at different moments. The curve spans what they all cover."""
    measured = [
        sorted((row["episodes"], row[metric]) for row in rows if math.isfinite(row.get(metric, math.nan)))
        for rows in seeds
    ]
    if not all(measured):
        return None
    series = [np.array(points).T for points in measured]
    episodes = np.unique(np.concatenate([moments for moments, _ in series]))
    start, end = max(points[0][0] for points in measured), min(points[-1][0] for points in measured)
    episodes = episodes[(start <= episodes) & (episodes <= end)]
    if not len(episodes):
        return None
    episodes = episodes[np.linspace(0, len(episodes) - 1, min(len(episodes), MAX_POINTS)).round().astype(int)]
    values = np.array([np.interp(episodes, *each) for each in series])
    everything = np.concatenate([measures for _, measures in series])
    if len(seeds) == 1:
        points = [Estimate(value, value, value) for value in values[0]]
    elif metric.startswith(_SHARES) and 0 <= everything.min() <= everything.max() <= 1:
        total = len(seeds) * _episodes_behind(everything)  # each seed trains on episodes of its own
        points = [success_interval(rates, total) for rates in values.T]
    else:
        points = list(map(mean_interval, values.T))
    return Curve(episodes, *np.array(points).T)


def curve_through(points: Mapping[Any, Any]) -> Curve:
    """From an `Estimate` at each of some numbers, which take the place of episodes."""
    return Curve(*np.array([(x, *points[x]) for x in sorted(points)]).T)


def curves_of(seeds: Sequence[Rows]) -> dict[str, Curve]:
    """A curve for each metric that every seed has measured. A single seed has no band."""
    metrics = dict.fromkeys(name for rows in seeds for row in rows for name in row if name not in _COUNTERS)
    return {metric: curve for metric in metrics if (curve := _curve(seeds, metric)) is not None}
