"""A BuildWorld task of your own: carry a block to a corner, and keep holding it.

buildworld train abig --task examples/corner_task.py:corner
"""

import sys

import buildworld


def draw(board, rng):
    return [(rng.integers(2) * (board.width - 1), rng.integers(2) * (board.height - 1))]


@buildworld.rule  # lets the other two functions call it once they are compiled
def distance(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def holds(board):
    return board.held >= 0 and distance(board.gripper, board.target[0]) == 0


def moves_to_go(board):
    corner = board.target[0]
    if board.held >= 0:
        return distance(board.gripper, corner)
    return min([distance(board.gripper, block) + 1 + distance(block, corner) for block in board.blocks])


corner = buildworld.Task("corner", holds, draw, moves_to_go)

if __name__ == "__main__":
    pair = {"architect": "oracle", "builder": "oracle"}
    # The pretrained architects compile their search for a new task, which takes some seconds.
    print(
        buildworld.compare(
            "BuildWorld-v0", task=corner, **pair, episodes=200, baselines="--quick" not in sys.argv
        )
    )
