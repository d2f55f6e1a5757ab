"""The pretrained agents that come with the package. Each is an ordinary run folder in `pretrained/`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from buildworld import Problem, Run, Shipped, UnfitError
from buildworld.extend import load_run

PRETRAINED = Path(__file__).with_name("pretrained")
SCORES = "scores.json"


def _best_fit(name: str, problem: Problem, role: str) -> Run:
    """The run that was trained on these very goals, or else on `place`, whose protocol transfers best."""
    runs = [Run.read(folder) for folder in sorted((PRETRAINED / name).glob("*/"))]
    runs = [run for run in runs if run.config.get("role", role) == role]
    settings, goals = problem.settings, problem.world.goal_settings

    def distance(run: Run) -> tuple[bool, int, bool, bool]:
        differing = {key for key, value in settings.items() if run.settings.get(key) != value}
        same_goals = differing.isdisjoint(goals)
        return (
            run.id != problem.id,
            len(differing - {*goals, "horizon"}),
            not same_goals,
            run.settings.get("task") != "place",
        )

    return min(runs, key=distance)


def load_pretrained(name: str, problem: Problem, role: str, /, **arguments: Any) -> Any:
    run = _best_fit(name, problem, role)
    try:
        agent: Any = load_run(run, problem, role, **arguments)
    except UnfitError as error:
        raise UnfitError(str(error).replace(str(run.path), f"the pretrained {name}")) from None
    if not arguments and "role" not in run.config and problem.settings == run.settings:
        scores = json.loads((PRETRAINED / name / SCORES).read_bytes())[run.path.name]
        agent.reference = {key: scores[key] for key in ("success", "low", "high")} | {
            "seeds": len(scores["by_seed"])
        }
    return agent


GRID, STACKING, GUIDED_MAZE = "BuildWorld-v0", "FetchStack-v0", "GuidedMaze-v0"
ABIG = Shipped(
    partial(load_pretrained, "abig"),
    "a pair that invented its own protocol",
    ids=(GRID, STACKING, GUIDED_MAZE),
)
NO_INTENT = Shipped(
    partial(load_pretrained, "no-intent"),
    "ABIG's control: the builder learned under random messages",
    partner=False,
    ids=ABIG.ids,
)
UNTRAINED = Shipped(
    partial(load_pretrained, "untrained"),
    "ABIG's control: the builder never learned",
    partner=False,
    ids=ABIG.ids,
)
PPO = Shipped(
    partial(load_pretrained, "ppo"),
    "SB3's PPO, trained in each role beside the oracle, or alone in the maze",
    ids=(GRID, "Maze-v0"),
)
GCRL = Shipped(
    partial(load_pretrained, "gcrl"),
    "SAC with hindsight replay",
    roles=("builder",),
    ids=("FetchStackGoal-v0",),
)
