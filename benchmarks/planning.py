"""The cost of one planning decision, and of each row of `compare`, on one core."""

import math
import time

import buildworld

PUBLISHED_MS = 29  # the faster end of what the authors' code takes at 100 simulations


def decision_ms(rows, task, builder, **search):
    """With a newly loaded architect, so that it has met no state before."""
    batch = buildworld.make_batch("BuildWorld-v0", rows, task=task)
    architect = buildworld.load_agent(builder, batch, "architect", simulations=100, **search)
    builder, spent, episodes = buildworld.load_agent(builder, batch, "builder"), 0, max(1, 50 // rows)
    for episode in range(episodes):
        batch.reset(seed=episode)
        while not batch.done.all():
            observations, began = batch.observe("architect"), time.perf_counter()
            messages = architect.act_batch(observations)
            spent += time.perf_counter() - began
            batch.step(messages)
            batch.step(builder.act_batch(batch.observe("builder")))
    return 1000 * spent / (rows * episodes * batch.horizon)


def plain_builder(observation):
    return observation["message"] % 6


def plain_architect(observation):
    return int(observation["scene"][0] * 4)


def row_seconds(architect, builder):
    for episodes in (2, 1000):
        began = time.perf_counter()
        buildworld.compare(
            "BuildWorld-v0",
            architect=architect,
            builder=builder,
            episodes=episodes,
            controls=False,
            baselines=False,
        )
    return time.perf_counter() - began


if __name__ == "__main__":
    for task in ("place", "shape"):  # each size of grid compiles once
        decision_ms(50, task, "abig")
    cases = [(300, task, "abig") for task in ("grasp", "place", "hline", "shape")]
    cases += [(1, "place", "abig"), (3000, "place", "abig"), (300, "place", "untrained")]
    lines = [(*case, ms := decision_ms(*case), f"{PUBLISHED_MS / ms:.0f}×") for case in cases]
    paper = {"planner": "uct", "exploration": 2 * math.sqrt(2), "leaf_weight": 0.5}
    ms = [decision_ms(rows, "place", "abig", **paper) for rows in (50, 300)][-1]
    lines.append((300, "place", "abig, with the paper's search", ms, f"{PUBLISHED_MS / ms:.0f}×"))
    header = ["rows", "task", "pair", "ms a decision", f"against {PUBLISHED_MS} ms"]
    print(buildworld.Table(header, lines).formatted("markdown"), end="\n\n")

    partners = ["oracle", "random", "ppo", "abig"]
    pairs = [(name, plain_builder) for name in partners] + [(plain_architect, name) for name in partners]
    pairs += [(name, name) for name in [*partners, "no-intent", "untrained"]] + [("random", "blind")]
    lines = [(*(getattr(each, "__name__", each) for each in pair), row_seconds(*pair)) for pair in pairs]
    print(
        buildworld.Table(["architect", "builder", "seconds for 1,000 episodes"], lines).formatted("markdown")
    )
