"""The teaching worlds on one core: what the oracle pair and a copying builder reach, and the speed.

A step is one action by whoever has the turn, who observes first. Our physics is far simpler than the MuJoCo
simulation that EnvPool runs, so that ratio compares the cost of an experiment.
"""

import itertools
import os

import numpy as np
from environments import ROWS, line, speaker_listener
from stacking import MATCHES, pick_and_place, random_actions

import buildworld
from buildworld.stacking import ACHIEVED, descriptions

IDS = ("FetchShow-v0", "FetchTell-v0")
EPISODES, ROWS_OF_EPISODES = 20_000, 1000


def oracle_plays(env, role):
    oracle = buildworld.load_agent("oracle", env, role)
    while env.turn == role and not env.done.all():
        env.step(oracle.act_batch(env.observe(role)))


def outcomes(control, match, seed):
    """For each episode: the pair's two successes, that of copying, and whether the end is just the goal."""
    show, tell = (buildworld.make_batch(id, ROWS_OF_EPISODES, control=control, match=match) for id in IDS)
    for env in (show, tell):
        env.reset(seed=seed)
        oracle_plays(env, "architect")
    shown, goals = show.get_state(), show.observe("architect")["goal"]
    scenes, actions = show.problem.demonstration(show.observe("builder"))
    for action in actions.swapaxes(0, 1):
        show.step(action)
    copied = show.success
    show.set_state(shown)
    for env in (show, tell):
        oracle_plays(env, "builder")
    return show.success, tell.success, copied, (scenes[:, -1, ACHIEVED:] == goals).all(axis=1)


def successes():
    lines = []
    for control, match in itertools.product(("continuous", "skills"), MATCHES):
        seeds = (buildworld.derive_seed(0, "starts", part) for part in range(EPISODES // ROWS_OF_EPISODES))
        counts = np.hstack([outcomes(control, match, seed) for seed in seeds]).sum(axis=1)
        lines.append((control, match, *(f"{count:,}" for count in counts)))
    header = ["control", "match", "oracle, show", "oracle, tell", "copying", "ends with just the goal"]
    return buildworld.Table(header, lines, [f"Counts out of {EPISODES:,} episodes."])


def script(id, lead):
    """An episode's random actions."""
    if id == "FetchShow-v0":
        return list(random_actions("continuous", (100, *lead)))
    return [np.tile(descriptions(31)[0], (*lead, 1)), *random_actions("continuous", (50, *lead))]


def batch(id, rows=ROWS, times=1):
    """`times` lengthens FetchShow's demonstration and horizon."""
    settings = {} if times == 1 else {"demo_moves": 50 * times, "horizon": 50 * times}
    env, actions = buildworld.make_batch(id, rows, **settings), script(id, (rows,)) * times

    def run():
        env.reset()
        for action in actions:
            env.observe(env.turn)
            env.step(action)
        return len(actions) * rows

    return run


def parallel(id, episodes=100):
    env, actions = buildworld.make(id), script(id, ())

    def run():
        for _ in range(episodes):
            env.reset()
            for action in actions:
                env.step({env.turn: action})
        return episodes * len(actions)

    return run


def speeds():
    mpe = "mpe2 speaker-listener", speaker_listener()
    pool = "EnvPool FetchPickAndPlace (MuJoCo)", pick_and_place()
    lines = [line(f"make_batch {ROWS}, {id}", batch(id), *pool) for id in IDS]
    lines += [
        line(f"make_batch 128, FetchShow-v0, {times}× as long", batch("FetchShow-v0", 128, times), *pool)
        for times in (1, 10)
    ]
    lines += [line(f"make, {id}", parallel(id), *mpe) for id in IDS]
    return buildworld.Table(
        ["ours (simpler physics)", "steps/s", "peak MiB", "peer", "steps/s", "ratio"], lines
    )


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(successes().formatted("markdown"), flush=True)
    print("\n" + speeds().formatted("markdown"))
