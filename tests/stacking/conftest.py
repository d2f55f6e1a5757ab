import numpy as np
import pytest

import buildworld
from buildworld.stacking import GOALS


@pytest.fixture(scope="session")
def jumble():
    """Yields scenes move by move. A clumsy oracle drops cubes near others, as chance rarely does."""

    def scenes_of(rows, moves, seed):
        batch = buildworld.make_batch("FetchStack-v0", rows, control="continuous", match="exact")
        batch.reset(seed=seed)
        model, rng, seen = batch.problem.model, np.random.default_rng(seed), batch.observe("architect")
        noise = rng.choice([0, 0.05, 0.4, 1], (rows, 1))
        for move in range(moves):
            if move % 15 == 0:
                seen["goal"] = GOALS[rng.integers(len(GOALS), size=rows)]
                drift = rng.uniform(-1, 1, (rows, 4)) * (rng.random((rows, 1)) < 0.2) * [2, 2, 2, 0]
            states = model.from_observation(seen)
            actions = batch.problem.world.controller(states) + drift + noise * rng.normal(size=(rows, 4))
            seen["scene"] = model.builder_scene(model.step(states, actions)[0])
            yield seen["scene"]

    return scenes_of


@pytest.fixture(scope="session")
def play():
    """Plays the builder's actions from a pinned start, and gives the table and the last step's results."""

    def played(cubes, actions=(), *, held=None, gripper=(0, 0, 0.15), goal="stack_3", **settings):
        settings.setdefault("control", "continuous")
        env = buildworld.make("FetchStack-v0", timing="simultaneous", horizon=100, **settings)
        start = {"cubes": cubes, "held": held, "gripper": gripper if held is None else cubes[held]}
        seen, rewards, infos = env.reset(options={"start": start, "goal": goal})[0], {}, {}
        for action in actions:
            seen, rewards, _, _, infos = env.step({"architect": 0, "builder": action})
        table = buildworld.stacking.table_of(env.problem.model.from_observation(seen["architect"])[0])
        return table, seen["builder"]["scene"], rewards.get("architect"), infos.get("architect")

    return played
