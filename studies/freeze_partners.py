"""Trains the learned partners of first contact, rounds them to integers, and measures what that changed.

    python studies/freeze_partners.py runs/partners runs/networks

Runs that are there already are used as they are. A released suite never changes, and training does not
repeat to the last bit with other code or on another processor: so copy these files into
`buildworld/conventions/networks` only for a new suite.
"""

import sys
from pathlib import Path

import numpy as np

import buildworld
from buildworld.cli.main import main
from buildworld.conventions.learned import ONE, IntegerNetwork

ROLES = "architect", "builder"
SPLITS = {"practice": (100, 3), "test": (1000, 5)}
"""The first seed to try, which no pretrained agent has, and the number of pairs."""
LEAST_SUCCESS = 0.9
EPISODES = 100
PROBLEM = buildworld.make("BuildWorld-v0", task="place").problem


def abig_layers(agent, role):
    """An architect's network is its model of the builder."""
    features, symbols, bias, *rest = agent.network
    return features, symbols + bias, *rest


def mappo_layers(agent, role):
    """Its encoder is affine, so probing it with unit vectors folds it into the first layer."""
    spaces, weights = PROBLEM.observation_space(role), agent.actor.parameters.weights
    symbol, keys = ("builder_action", ["scene", "goal"]) if role == "architect" else ("message", ["scene"])
    sizes = [spaces[key].shape[0] for key in keys]

    def first_layer(features, symbols):
        observations = dict(zip(keys, np.split(features, np.cumsum(sizes)[:-1], axis=1), strict=True))
        agent.encoder.write(observations | {symbol: symbols}, encoded := agent.encoder.empty(len(symbols)))
        return encoded.vectors @ weights["hidden1.weight"] + weights["hidden1.bias"]

    symbols = first_layer(np.zeros((spaces[symbol].n, sum(sizes))), np.arange(spaces[symbol].n))
    features = first_layer(np.eye(sum(sizes)), np.zeros(sum(sizes), int)) - symbols[0]
    output = (weights[f"output.{part}"][..., : PROBLEM.action_space(role).n] for part in ("weight", "bias"))
    return features, symbols, weights["hidden2.weight"], weights["hidden2.bias"], *output


LAYERS = {"abig": abig_layers, "abig-plus": abig_layers, "mappo": mappo_layers}


def successful_runs(runs, method, split):
    """The first runs from the split's seed on that reached a protocol."""
    (first, count), found = SPLITS[split], []
    for seed in range(first, first + 4 * count):
        folder = runs / method / f"seed-{seed}"
        if not folder.exists():
            main(["train", method, "--task", "place", "--seed", str(seed), "--out", str(folder)])
        if (run := buildworld.Run.read(folder)).result["success"] >= LEAST_SUCCESS:
            found.append(run)
        if len(found) == count:
            return found
    sys.exit(f"too few runs of {method} succeeded")


def pair_of(run):
    return {role: buildworld.load_agent(run.path, PROBLEM, role) for role in ROLES}


def freeze(path, method, runs):
    arrays, pairs = {"seeds": np.array([run.seed for run in runs])}, list(map(pair_of, runs))
    for role in ROLES:
        layers = zip(*(LAYERS[method](pair[role], role) for pair in pairs), strict=True)
        for name, layer in zip(IntegerNetwork._fields, layers, strict=True):
            arrays[f"{role}.{name}"] = np.rint(np.stack(layer) * ONE).astype(np.int32)
    np.savez_compressed(path, **arrays)


def stand_in(method, split, pair, role):
    """One pair's frozen half in every row, with the symbols as they were trained."""
    half = buildworld.load_agent(f"frozen-{method}", PROBLEM, role, split=split)
    half.reset_batch(np.arange(EPISODES))
    half._rows_of_pair = {pair: np.arange(EPISODES)}
    half._code.symbols[:] = half._code.meanings[:] = np.arange(PROBLEM.messages + 1)
    return half


def held_and_agreement(players, watchers):
    """The share of moves after which the goal held, and of those on which each watcher chose as the players.

    The latter is by role, then before the goal holds and while it does, then by watcher.
    """
    batch, held, idle, agreed = (
        buildworld.make_batch(PROBLEM.id, EPISODES),
        [],
        [],
        {role: [] for role in ROLES},
    )
    batch.reset(seed=0)
    for at, agent in enumerate(agent for pair in (players, *watchers) for agent in pair.values()):
        agent.reset_batch(np.arange(EPISODES) + at * EPISODES)
    for _ in range(PROBLEM.horizon):
        idle.append(batch.holds)
        for role in ROLES:
            choices = players[role].act_batch(seen := batch.observe(role))
            agreed[role].append([pair[role].act_batch(seen) == choices for pair in watchers])
            batch.step(choices)
        held.append(batch.holds)
    phases = ~np.array(idle), np.array(idle)
    by_watcher = ([np.array(agreed[role])[:, at] for at in range(len(watchers))] for role in ROLES)
    return np.mean(held), *(same[phase].mean() for each in by_watcher for phase in phases for same in each)


def report(runs, method, split):
    rows = []
    for pair, run in enumerate(successful_runs(runs, method, split)):
        frozen = {role: stand_in(method, split, pair, role) for role in ROLES}
        rows.append(held_and_agreement(frozen, []) + held_and_agreement(pair_of(run), [frozen, pair_of(run)]))
    cells = [f"{ours:.3f} ({theirs:.3f})" for ours, theirs in np.mean(rows, axis=0).reshape(-1, 2)]
    print(" | ".join([method, *cells]))


if __name__ == "__main__":
    runs, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for method in LAYERS:
        for split in SPLITS:
            freeze(out / f"{method}-{split}.npz", method, successful_runs(runs, method, split))
    print("The package's frozen test pairs, and in brackets the originals, run again with other seeds:")
    print("method | held | same message before the goal | at the goal | same action before the goal | at it")
    for method in LAYERS:
        report(runs, method, "test")
