"""How agents trained in quasi-static physics do under MuJoCo, before and after fine-tuning, and why.

    python benchmarks/transfer.py [learner] [plain] [rules] [teaching] [--runs runs/studies]

The fine-tuned agents are the runs of studies/mujoco-*.toml. Those that are not there are left out.
"""

import argparse
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from unittest.mock import patch

import numpy as np

import buildworld
from buildworld.stacking import GOAL_CLASSES
from buildworld.stacking.mujoco import servos, simulation
from buildworld.stacking.mujoco.steering import assisted
from buildworld.stacking.state import NOTHING
from buildworld_baselines.shipped import PRETRAINED

STARTS, FEW_STARTS, EPISODES = 40, 12, 300
"""For each goal, for each goal of an ablation, and for each pair of teacher and learner."""
PAIRS = {"literal": "naive", "pragmatic": "pedagogical"}
QUASI_STATIC = PRETRAINED / "gcrl" / "FetchStackGoal-v0"
"""By its folder, as the name `gcrl` stands for the run that best fits the settings."""


def with_interval(success):
    return format(buildworld.success_interval([success.mean()], success.size))


def successes(spec, physics, starts=STARTS, **settings):
    """[35, starts]"""
    env, rows = buildworld.make_batch("FetchStackGoal-v0", starts, physics=physics, **settings), []
    agent = buildworld.load_agent(spec, env, "builder")
    for goal in range(len(GOAL_CLASSES)):
        env.reset(seed=buildworld.derive_seed(0, "transfer", goal), options={"goal": goal})
        while not env.done.all():
            env.step(agent.act_batch(env.observe("builder")))
        rows.append(env.success)
    return np.array(rows)


def learner(runs):
    columns = {"quasi-static": successes("gcrl", "quasi-static"), "MuJoCo": successes("gcrl", "mujoco")}
    for run in sorted(runs.glob("mujoco-gcrl/seed-*")):
        columns[f"MuJoCo, fine-tuned {run.name}"] = successes(run, "mujoco")
        columns[f"quasi-static, fine-tuned {run.name}"] = successes(run, "quasi-static")
    return by_class(columns)


def plain(runs):
    return by_class({"MuJoCo, plain gripper": successes("gcrl", "mujoco", 100, gripper="plain")})


def by_class(columns):
    classes = np.array(GOAL_CLASSES)
    lines = [
        (name, *(each[classes == name].mean() for each in columns.values()))
        for name in dict.fromkeys(GOAL_CLASSES)
    ]
    return buildworld.Table(["gcrl", *columns], [*lines, ("all", *map(with_interval, columns.values()))])


def interpreted_command(states, actions, is_plain):
    """As `servos.command`, in plain Python, where its parts can be swapped."""
    vectors = np.empty((len(states), servos.VECTOR_SIZE))
    targets = np.empty((len(states), servos.SUBSTEPS, servos.SERVOS))
    rows = np.flatnonzero(list(map(servos._command, states, actions, repeat(is_plain), vectors, targets)))
    return rows, vectors[rows], targets[rows]


def only_taking(state, motion):
    done, taken = assisted(state, motion)
    return (motion if taken == NOTHING else done), taken


def only_leaving(state, motion):
    done, taken = assisted(state, motion)
    return (done if taken == NOTHING else motion), NOTHING


def rules(runs):
    """No setting turns off a single assist, so those rows swap parts of the controller."""
    variants = {
        "moves in a straight line": dict.fromkeys(("_EARLY", "_LATE"), servos._STRAIGHT),
        "does not lift off a cube": {"assisted": only_taking},
        "does not line up for a grasp": {"assisted": only_leaving},
    }
    lines = [
        (f"is {gripper}", with_interval(successes(QUASI_STATIC, "mujoco", FEW_STARTS, gripper=gripper)))
        for gripper in ("assisted", "plain")
    ]
    for name, parts in variants.items():
        with ExitStack() as swaps:
            swaps.enter_context(patch.object(simulation, "command", interpreted_command))
            for part, value in parts.items():
                swaps.enter_context(patch.object(servos, part, value))
            lines.append((name, with_interval(successes(QUASI_STATIC, "mujoco", FEW_STARTS))))
    return buildworld.Table(["the hand", "gcrl under MuJoCo, not fine-tuned"], lines)


def played(id, architect, builder, physics):
    problem = buildworld.make(id, physics=physics).problem
    pair = [
        buildworld.load_agent(spec, problem, role)
        for spec, role in zip((architect, builder), problem.roles, strict=True)
    ]
    parts = list(buildworld.rollouts(problem, *pair, buildworld.episode_seeds(0, EPISODES, "transfer")))
    episodes = buildworld.Episodes.joined(parts)
    return with_interval(episodes.success), episodes.inferred.mean()


def teaching(runs):
    lines = []
    for id in ("FetchShow-v0", "FetchTell-v0"):
        for builder, architect in PAIRS.items():
            cases = [
                ("quasi-static", architect, builder, "quasi-static"),
                ("MuJoCo", architect, builder, "mujoco"),
            ]
            cases += [
                (f"MuJoCo, fine-tuned {run.name}", run, run, "mujoco")
                for run in sorted(runs.glob(f"mujoco-{builder}/seed-*"))
            ]
            lines += [(id, f"{architect} + {builder}", name, *played(id, *case)) for name, *case in cases]
    return buildworld.Table(["environment", "pair", "where", "success", "goal inferred"], lines)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (learner, plain, rules, teaching)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables), help=", ".join(tables))
    parser.add_argument("--runs", type=Path, default=Path("runs/studies"))
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(tables[name](arguments.runs).formatted("markdown") + "\n", flush=True)
