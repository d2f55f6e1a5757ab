"""Posteriors over a code, which gives each of M symbols one of K meanings. The last meaning is "nothing".

A posterior is kept as its marginals, `owners[k, s]` = P(symbol s means k), and updated by assumed density
filtering. There are two priors.

- In a *dealt* code, meaning k has just `capacity[k]` symbols. The column of the symbol that was used gets
  Bayes' rule, and one sweep of Sinkhorn's scaling hands the news on to the other symbols.
- In a *free* code, each symbol has its own meaning, and is sent at its own rate while that meaning is meant.
  The rate has a gamma prior, so it is integrated out through the symbol's count and the meaning's exposure.
"""

import numpy as np

from buildworld import Array, unchecked_rule

FLOOR = 1e-7
"""No meaning of a symbol gets less, so that none is ruled out for good."""


@unchecked_rule
def normalise_columns(owners: Array, totals: Array) -> None:
    """`totals` [M] is scratch."""
    meanings, symbols = owners.shape
    for s in range(symbols):
        totals[s] = 0
    for k in range(meanings):
        for s in range(symbols):
            totals[s] += owners[k, s]
    for s in range(symbols):
        totals[s] = 1 / totals[s]
    for k in range(meanings):
        for s in range(symbols):
            owners[k, s] *= totals[s]


@unchecked_rule
def condition_dealt(owners: Array, capacity: Array, symbol: int, likelihood: Array, scratch: Array) -> float:
    """Take in an event that has `likelihood[k]` if the symbol means k. Returns its probability."""
    evidence = 0.0
    for k in range(len(owners)):
        evidence += owners[k, symbol] * likelihood[k]
    for k in range(len(owners)):
        if capacity[k] > 0:
            posterior = max(owners[k, symbol] * likelihood[k] / evidence, FLOOR)
            owners[k, symbol], others = 0, FLOOR
            for s in range(owners.shape[1]):
                others += owners[k, s]
            scale = np.float32(max(capacity[k] - posterior, FLOOR) / others)
            for s in range(owners.shape[1]):
                owners[k, s] = max(owners[k, s] * scale, np.float32(FLOOR))
            owners[k, symbol] = posterior
    normalise_columns(owners, scratch)
    return evidence


@unchecked_rule
def condition_free(
    owners: Array, counts: Array, exposure: Array, symbol: int, meant: Array, scratch: Array
) -> float:
    """Take in that the symbol was sent when k was meant with probability `meant[k]`. Returns its probability.

    Symbol s with meaning k is expected at the rate `counts[s] / exposure[k]`. Both include the prior's.
    """
    heard = total = 0.0
    for k in range(len(owners)):
        if meant[k] > 0:
            due = np.float32(meant[k] / exposure[k])
            heard += owners[k, symbol] * counts[symbol] * due
            for s in range(owners.shape[1]):
                total += owners[k, s] * counts[s] * due
                owners[k, s] = max(owners[k, s] / (np.float32(1) + counts[s] * due), np.float32(FLOOR**2))
            exposure[k] += meant[k]
            owners[k, symbol] *= meant[k] / exposure[k]
    counts[symbol] += 1
    normalise_columns(owners, scratch)
    return heard / total
