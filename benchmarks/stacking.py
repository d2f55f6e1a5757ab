"""The stacking world's speed beside its peers on one core, and what the scripted agents reach by goal class.

Our physics is far simpler than the MuJoCo simulation that EnvPool runs, so that ratio compares the cost of
an experiment, and not two implementations of one thing.
"""

import os

import envpool
import numpy as np
from environments import ROWS, line, rng, speaker_listener

import buildworld
from buildworld.stacking import GOAL_CLASSES, SKILL_NAMES

STARTS = {"oracle": 10_000, "blind": 500, "random": 500}
"""For each goal and matching rule."""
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


def success_by_goal(name, control, match):
    """The goal is pinned by a reset option, which the agents' settings do not show."""
    env = buildworld.make_batch("FetchStack-v0", STARTS[name], control=control, match=match)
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


def successes(control):
    columns = {
        f"{name}, {match}": success_by_goal(name, control, match) for name in STARTS for match in MATCHES
    }
    rates, classes = np.transpose(list(columns.values())), np.array(GOAL_CLASSES)
    lines = [(name, *rates[classes == name].mean(axis=0)) for name in dict.fromkeys(GOAL_CLASSES)]
    misses = round((1 - rates[:, : len(MATCHES)]).sum() * STARTS["oracle"])
    note = f"The oracle missed {misses} of {STARTS['oracle'] * len(MATCHES) * len(classes):,} episodes."
    note += f" Its longest plan had {plan_lengths(control).max():.0f} moves."
    return buildworld.Table([control, *columns], [*lines, ("all 35 goals", *rates.mean(axis=0))], [note])


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(speeds().formatted("markdown"), flush=True)
    for control in ("continuous", "skills"):
        print("\n" + successes(control).formatted("markdown"), flush=True)
