"""The stacking world's speed beside its peers on one core, and what the scripted agents reach by goal class.

Our default physics is far simpler than the MuJoCo simulation that EnvPool runs, so that ratio compares the
cost of an experiment, and not two implementations of one thing. Under MuJoCo we have three cubes, no arm and
8 substeps, where EnvPool has one cube, an arm and 20. With the argument `mujoco` only that part is run.
"""

import os
import sys
from functools import partial

import envpool
import numpy as np
from environments import ROWS, line, rng, speaker_listener

import buildworld
from buildworld.stacking import GOAL_CLASSES, SKILL_NAMES
from buildworld.stacking.state import RESTING

STARTS = {"oracle": 10_000, "blind": 500, "random": 500}
"""For each goal and matching rule."""
SIMULATED_STARTS, SIMULATED_ROWS = 100, 32
MATCHES = ("required", "exact")


def random_actions(control, shape):
    if control == "skills":
        return rng.integers(len(SKILL_NAMES), size=shape)
    return rng.uniform(-1, 1, (*shape, 4)).astype(np.float32)


def parallel(control):
    env, actions = buildworld.make("FetchStack-v0", control=control), list(random_actions(control, (20_000,)))

    def run():
        env.reset(seed=0)
        for action in actions:
            env.step({"architect": 0})
            env.step({"builder": action})
            if not env.agents:
                env.reset()
        return len(actions)

    return run


def batch(id, control, episodes=4):
    env = buildworld.make_batch(id, ROWS, control=control)
    shape = env.horizon, ROWS
    actions = {"architect": rng.integers(18, size=shape), "builder": random_actions(control, shape)}

    def run():
        for _ in range(episodes):
            env.reset()
            for move in range(env.horizon):
                for role in env.possible_agents:
                    env.observe(role)
                    env.step(actions[role][move])
        return episodes * env.horizon * ROWS

    return run


def pick_and_place(rows=16):
    env = envpool.make_gymnasium("FetchPickAndPlace-v4", num_envs=rows, num_threads=1)
    actions = rng.uniform(-1, 1, (25, rows, 4))

    def run():
        env.reset()
        for action in actions:
            env.step(action)
        return len(actions) * rows

    return run


def speeds():
    mpe = "mpe2 speaker-listener", speaker_listener()
    pool = "EnvPool FetchPickAndPlace (MuJoCo)", pick_and_place()
    cases = ("FetchStack-v0", "continuous"), ("FetchStack-v0", "skills"), ("FetchStackGoal-v0", "continuous")
    lines = [line(f"make_batch {ROWS}, {id}, {control}", batch(id, control), *pool) for id, control in cases]
    lines += [line(f"make, {id}, {control}", parallel(control), *mpe) for id, control in cases[:2]]
    header = ["ours (simpler physics)", "moves/s", "peak MiB", "peer", "steps/s", "ratio"]
    return buildworld.Table(header, lines)


def simulated_actions(noise):
    """[moves, rows, 4] for the episodes of seed 0: the oracle's with noise, or with None random ones."""
    env, actions = buildworld.make_batch("FetchStackGoal-v0", SIMULATED_ROWS, physics="mujoco"), []
    if noise is None:
        return random_actions("continuous", (env.horizon, env.num_envs))
    oracle = buildworld.load_agent("oracle", env, "builder")
    env.reset(seed=0)
    while not env.done.all():
        actions.append(oracle.act_batch(env.observe("builder")) + rng.normal(0, noise, (env.num_envs, 4)))
        env.step(actions[-1])
    return np.array(actions)


def simulated_batch(actions, skips=True):
    env = buildworld.make_batch("FetchStackGoal-v0", SIMULATED_ROWS, physics="mujoco")

    def run():
        env.reset(seed=0)
        for action in actions:
            if not skips:
                env._game.states[:, *RESTING] = 0
            env.observe("builder")
            env.step(action)
        return len(actions) * env.num_envs

    return run


def simulated_single(actions):
    env = buildworld.make("FetchStackGoal-v0", physics="mujoco")

    def run():
        for row in range(SIMULATED_ROWS):
            env.reset(seed=row)
            for action in actions[:, row]:
                env.step(action)
        return len(actions) * SIMULATED_ROWS

    return run


def simulated_speeds():
    clumsy, pool = simulated_actions(0.3), ("EnvPool FetchPickAndPlace", pick_and_place())
    cases = {
        "make_batch, noisy oracle, no move skipped": simulated_batch(clumsy, skips=False),
        "make_batch, noisy oracle": simulated_batch(clumsy),
        "make_batch, random actions": simulated_batch(simulated_actions(None)),
        "make, noisy oracle": simulated_single(clumsy),
    }
    header = ["ours (MuJoCo)", "moves/s", "peak MiB", "peer", "steps/s", "ratio"]
    return buildworld.Table(header, [line(name, run, *pool) for name, run in cases.items()])


def success_by_goal(name, control, match, physics="quasi-static"):
    """The goal is pinned by a reset option, which the agents' settings do not show."""
    starts = SIMULATED_STARTS if physics == "mujoco" else STARTS[name]
    env = buildworld.make_batch("FetchStack-v0", starts, control=control, match=match, physics=physics)
    specs = {"architect": "oracle" if name == "oracle" else "random", "builder": name}
    agents = {role: buildworld.load_agent(spec, env, role) for role, spec in specs.items()}
    rates = []
    for goal in range(len(GOAL_CLASSES)):
        env.reset(seed=buildworld.derive_seed(0, "starts", goal), options={"goal": goal})
        for role, agent in agents.items():
            agent.reset_batch(buildworld.episode_seeds(0, env.num_envs, role, goal))
        while not env.done.all():
            env.step(agents[env.turn].act_batch(env.observe(env.turn)))
        rates.append(env.success.mean())
    return rates


def plan_lengths(control):
    """By exact match, where the oracle cannot stop early."""
    env = buildworld.make_batch("FetchStack-v0", STARTS["oracle"], control=control, match="exact")
    model, lengths = env.problem.model, []
    for goal in range(len(GOAL_CLASSES)):
        env.reset(seed=buildworld.derive_seed(0, "starts", goal), options={"goal": goal})
        lengths.append(model.moves_to_go(model.from_observation(env.observe("architect"))))
    return np.array(lengths)


def by_class(rates):
    """A line for each class and one for all goals, from rates [35, columns]."""
    classes = np.array(GOAL_CLASSES)
    lines = [(name, *rates[classes == name].mean(axis=0)) for name in dict.fromkeys(GOAL_CLASSES)]
    return [*lines, ("all 35 goals", *rates.mean(axis=0))]


def successes(control):
    columns = {
        f"{name}, {match}": success_by_goal(name, control, match) for name in STARTS for match in MATCHES
    }
    rates = np.transpose(list(columns.values()))
    misses = round((1 - rates[:, : len(MATCHES)]).sum() * STARTS["oracle"])
    note = f"The oracle missed {misses} of {STARTS['oracle'] * len(MATCHES) * len(rates):,} episodes."
    note += f" Its longest plan had {plan_lengths(control).max():.0f} moves."
    return buildworld.Table([control, *columns], by_class(rates), [note])


def simulated_successes():
    columns = {
        f"{control}, {match}": success_by_goal("oracle", control, match, "mujoco")
        for control in ("continuous", "skills")
        for match in MATCHES
    }
    rates = np.transpose(list(columns.values()))
    misses = np.round((1 - rates).sum(axis=0) * SIMULATED_STARTS).astype(int).tolist()
    note = f"The oracle missed {misses} of {SIMULATED_STARTS * len(rates):,} episodes each."
    return buildworld.Table(["oracle under MuJoCo", *columns], by_class(rates), [note])


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    fast = [speeds, partial(successes, "continuous"), partial(successes, "skills")]
    for table in [*([] if sys.argv[1:] == ["mujoco"] else fast), simulated_speeds, simulated_successes]:
        print(table().formatted("markdown") + "\n", flush=True)
