"""A world of your own: walk to a door that only the architect can see.

Run this file to check the guarantees, or name it in any command:

    buildworld compare examples/corridor.py:Corridor-v0 --set length=12
"""

import numpy as np
from gymnasium.spaces import Box, Discrete

import buildworld

LENGTH, WALKER, DOOR = range(3)  # the entries of a state
STAY, LEFT, RIGHT = range(3)


def start(state, rng, setup):
    state[WALKER] = rng.integers(state[LENGTH])
    state[DOOR] = (state[WALKER] + rng.integers(1, state[LENGTH])) % state[LENGTH]


def move(state, action):
    state[WALKER] = min(max(state[WALKER] + (action == RIGHT) - (action == LEFT), 0), state[LENGTH] - 1)


def holds(state):
    return state[WALKER] == state[DOOR]


def scene(state, out):
    out[:] = 0
    out[state[WALKER]] = 1


def goal(state, out):
    out[state[DOOR]] = 1


def read(scene, goal, state):
    state[WALKER], state[DOOR] = scene.argmax(), goal.argmax()


def moves_to_go(state):
    return abs(state[WALKER] - state[DOOR])


def draw(moment):
    cells = np.full((1, moment.state[LENGTH], 3), 235, np.uint8)
    cells[0, moment.state[DOOR]] = (170, 60, 130)
    cells[0, moment.state[WALKER]] = (0, 135, 95) if moment.holds else (0, 85, 155)
    return cells.repeat(48, axis=0).repeat(48, axis=1)


RULES = buildworld.Rules(
    start=start,
    move=move,
    holds=holds,
    scene=scene,
    goal=goal,
    read=read,
    moves_to_go=moves_to_go,
    success="last",
)


def corridor(length=8):
    """The builder walks a corridor, and must end at the door."""
    length = buildworld.whole_number("length", length, 2, 1000)
    return buildworld.World(
        rules=RULES,
        state_space=Box(np.int32([length, 0, 0]), np.int32([length, length - 1, length - 1]), dtype=np.int32),
        scene_space=Box(0, 1, (length,)),
        goal_space=Box(0, 1, (length,)),
        action_space=Discrete(3),
        action_names=("stay", "left", "right"),
        horizon=2 * length,
        draw=draw,
    )


buildworld.register("Corridor-v0", corridor)

if __name__ == "__main__":
    buildworld.testing.check("Corridor-v0")
    print(buildworld.compare("Corridor-v0"))
