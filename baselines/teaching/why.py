"""A picture of why: two teachers show one goal from one start, and a learner's belief unfolds."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

import buildworld
from buildworld import Array, derive_seed, whole_number
from buildworld.extend import charts
from buildworld.stacking import CUBE_OFFSETS, CUBE_POSITIONS, GOALS, goal_in_words, goal_index

from ..gcrl.agent import ID
from ..gcrl.inference import beliefs, unfolding_beliefs
from .learners import Learner, load_learner
from .pursuit import pursue
from .teachers import Teacher, load_teacher

Spec = str | os.PathLike[str]
SNAPSHOTS, RIVALS = (0, 4, 8, 50), 4
_TABLE = np.s_[40:, :745]
"""The part of a frame that is left of its panel, less the empty sky."""


class Trial(NamedTuple):
    """One teacher's demonstrations of one goal, from each of N starts."""

    scenes: Array
    actions: Array
    right: Array  # [N], whether the learner infers the goal


def _trial(teacher: Teacher, learner: Learner, goal: int, starts: int, seed: int) -> Trial:
    tables, noises = (derive_seed(seed, each, goal) + np.arange(starts) for each in ("tables", "noises"))
    problem = buildworld.make(ID).problem
    scenes, actions = pursue(problem, tables, np.full(starts, goal), teacher.pursue_batch(noises))
    return Trial(scenes, actions, beliefs(learner.policy, scenes, actions).argmax(axis=1) == goal)


def _snapshots(panels: Sequence[Axes], scenes: Array, actions: Array, goal: int) -> None:
    env = buildworld.make(ID, render_mode="rgb_array")
    start = {"gripper": scenes[0, :3], "cubes": scenes[0, CUBE_POSITIONS:CUBE_OFFSETS].reshape(3, 3)}
    env.reset(seed=0, options={"start": start, "goal": goal})
    for axes, before, move in zip(panels, (0, *SNAPSHOTS), SNAPSHOTS, strict=False):
        for action in actions[before:move]:
            env.step(action)
        axes.imshow(env.render()[_TABLE])
        axes.set_title(f"move {move}", color=charts.MUTED, fontweight="normal", fontsize=8)
        axes.set_axis_off()


def _column(column: SubFigure, trial: Trial, start: int, belief: Array, shown: Sequence[int]) -> Axes:
    """`shown` are the goals that get a line, the true one first."""
    grid = column.add_gridspec(3, 2, height_ratios=(1, 1, 1.1))
    panels = [column.add_subplot(grid[divmod(at, 2)]) for at in range(len(SNAPSHOTS))]
    _snapshots(panels, trial.scenes[start], trial.actions[start], shown[0])
    axes = column.add_subplot(
        grid[2, :], xlabel="moves seen", ylabel="the learner's belief", ylim=(-0.03, 1.03)
    )
    for line, goal in enumerate(shown):
        label = f"{'the goal: ' if not line else ''}{goal_in_words(goal)}"
        axes.plot(
            belief[:, goal],
            "--" if line else "-",
            color=charts.COLOURS[line],
            lw=1.3 if line else 2.4,
            label=label,
        )
    axes.grid(axis="y")
    return axes


@matplotlib.rc_context(charts.STYLE)
def why_figure(
    goal: Any = None,
    *,
    teachers: tuple[Spec, Spec] = ("naive", "pedagogical"),
    learner: Spec = "literal",
    starts: int = 100,
    seed: int = 0,
) -> Figure:
    """By default, of the goal for which the learner most often misreads the first teacher.

    The start is the first from which it misreads the first teacher and not the second, or else simply the
    first. That is a chosen case, so the headings say how each teacher does from all the starts.
    """
    whole_number("starts", starts, 1, 10_000)
    pair, reader = list(map(load_teacher, teachers)), load_learner(learner)
    if goal is None:
        understood = [_trial(pair[0], reader, each, starts, seed).right.sum() for each in range(len(GOALS))]
        goal = np.argmin(understood)
    goal = goal_index(goal)
    # Fresh starts, as those that chose the goal were chosen for the first teacher's bad luck.
    trials = [_trial(teacher, reader, goal, starts, derive_seed(seed, "shown")) for teacher in pair]
    start = int((~trials[0].right & trials[1].right).argmax())
    unfolding = [
        unfolding_beliefs(reader.policy, trial.scenes[[start]], trial.actions[[start]])[0] for trial in trials
    ]
    credence = np.concatenate(unfolding).sum(axis=0)
    shown = [goal, *[int(each) for each in np.argsort(-credence) if each != goal][:RIVALS]]

    figure = Figure((charts.WIDTH, 7.6), layout="constrained")
    figure.suptitle(f"Showing the {os.fspath(learner)} learner: {goal_in_words(goal)}", fontweight="bold")
    columns = figure.subfigures(1, 2, squeeze=False)[0]
    for column, name, trial, belief in zip(columns, teachers, trials, unfolding, strict=True):
        column.suptitle(f"{os.fspath(name)}: understood from {trial.right.sum()} of {starts} starts")
        axes = _column(column, trial, start, belief, shown)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
