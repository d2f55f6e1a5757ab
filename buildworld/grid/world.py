"""BuildWorld, put together from its parts."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from ..core.world import Moment, Rules, World
from . import goals, oracle, words
from .config import Config, checked
from .goals import TASKS, Task
from .observations import VIEWS, read_goal, write_goal
from .own_tasks import TaskRules, try_out, with_task
from .rules import ACTION_NAMES, BLOCK_COUNT, HELD, NOTHING, SIZE, TARGET_COUNT, TASK, board_of, move
from .starts import draw_target, starting


@cache
def _rules(view: str, own_tasks: tuple[Task, ...]) -> Rules:
    tasks = TaskRules(goals.holds, oracle.moves_to_go, draw_target)
    for index, task in enumerate(own_tasks, len(TASKS)):
        tasks = with_task(tasks, index, task)
    task_holds, task_moves, draw = tasks
    write_scene, read_scene = VIEWS[view]

    @unchecked_rule
    def holds(state: Array) -> bool:
        return task_holds(state[TASK], board_of(state))

    @unchecked_rule
    def moves_to_go(state: Array) -> float:
        return task_moves(state[TASK], board_of(state))

    @unchecked_rule
    def read(scene: Array, goal: Array, state: Array) -> None:
        read_scene(scene, state)
        read_goal(goal, state)

    return Rules(
        start=starting(holds, draw),
        move=move,
        holds=holds,
        scene=write_scene,
        goal=write_goal,
        read=read,
        moves_to_go=moves_to_go,
    )


def _state_space(config: Config) -> Box:
    low = np.zeros((4 + config.blocks + config.max_cells, 2), np.int32)
    high = low + np.array(config.size, np.int32) - 1
    low[SIZE] = high[SIZE] = config.size
    low[BLOCK_COUNT] = high[BLOCK_COUNT] = config.blocks
    low[HELD], high[HELD] = NOTHING, config.blocks - 1
    high[TARGET_COUNT], high[TASK] = config.max_cells, len(config.task_names) - 1
    return Box(low, high, dtype=np.int32)


def _draw(config: Config, moment: Moment) -> Array:
    from .render import draw  # pygame loads only when something is drawn

    return draw(config, moment)


def _draw_scene(config: Config, scene: Array) -> Array:
    from .render import draw_scene

    return draw_scene(config, _state_space(config).low, scene)


def build_world(
    task: str | Task | Sequence[str | Task] = "place",
    size: tuple[int, int] | None = None,
    blocks: int | None = None,
    shape: Any = None,
    view: str = "vector",
) -> World:
    """The builder moves blocks on a grid, guided by the architect's symbols."""
    config = checked(task, size, blocks, shape, view)
    width, height = config.size
    for own in config.own_tasks:
        try_out(own, config)
    unguided = [task.name for task in config.own_tasks if task.moves_to_go is None]
    return World(
        rules=_rules(config.view, config.own_tasks),
        state_space=_state_space(config),
        scene_space=Box(0, 1, (height, width, 3) if view == "tiles" else (3 + 3 * config.blocks,)),
        goal_space=Box(0, 1, (len(config.task_names) + width * height,)),
        action_space=Discrete(len(ACTION_NAMES)),
        action_names=ACTION_NAMES,
        horizon=config.horizon,
        settings={
            "task": config.tasks[0] if len(config.tasks) == 1 else config.tasks,
            "size": config.size,
            "blocks": config.blocks,
            "shape": shape if shape is None or isinstance(shape, str) else config.shapes[0],
        },
        goal_settings=("task", "shape"),
        options=("start", "target"),
        setup=config.setup,
        no_oracle=f"the task {unguided[0]!r} has no moves_to_go" if unguided else None,
        draw=partial(_draw, config),
        draw_scene=partial(_draw_scene, config),
        text=partial(words.text, config),
        describe=partial(words.describe, config, _state_space(config).low),
    )
