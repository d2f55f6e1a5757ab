"""Moves-to-go for the published tasks: the oracle's heuristic, and a planner's value at a leaf.

Each estimate is the length of a real plan, and that plan's first action lowers it by one. So whoever
always takes the action with the lowest estimate is done within the first estimate.
"""

import numpy as np

from ..core.arrays import Array
from ..core.jit.compiler import unchecked_rule
from .goals import GRASP, HLINE, PLACE, SHAPE, covered
from .state import NOTHING, Board, X, Y

FAR = 2**30
MAX_LINES = 16  # among lines that are equally far along, how many are costed


@unchecked_rule
def _distance(x: int, y: int, cells: Array, cell: int) -> int:
    return int(abs(cells[cell, X] - x) + abs(cells[cell, Y] - y))


@unchecked_rule
def _nearest(x: int, y: int, cells: Array, used: Array) -> tuple[int, int]:
    """The first of the nearest cells not yet used, and its distance."""
    nearest, shortest = 0, FAR
    for cell in range(len(cells)):
        distance = _distance(x, y, cells, cell)
        if distance < shortest and not used[cell]:
            nearest, shortest = cell, distance
    return nearest, shortest


@unchecked_rule
def _to_grasp(board: Board) -> int:
    x, y = board.gripper
    shortest = FAR
    for block in range(len(board.blocks)):
        shortest = min(shortest, _distance(x, y, board.blocks, block) + 1)
    return shortest if board.held == NOTHING else 0


@unchecked_rule
def _to_place(board: Board) -> int:
    x, y = board.gripper
    if covered(board):
        return 0
    if board.held != NOTHING:
        return _distance(x, y, board.target, 0) + 1
    shortest = FAR
    for block in range(len(board.blocks)):
        carry = _distance(board.target[0, X], board.target[0, Y], board.blocks, block)
        shortest = min(shortest, _distance(x, y, board.blocks, block) + carry + 2)
    return shortest


@unchecked_rule
def _to_cover(board: Board, cells: Array, scratch: Array) -> int:
    """The moves to fetch the nearest spare block to the nearest bare cell, until no cell is bare."""
    blocks, bare = board.blocks, len(cells)
    scratch[:] = False
    settled, filled = scratch[: len(blocks)], scratch[len(blocks) :]
    for block in range(len(blocks)):
        for cell in range(len(cells)):
            if block != board.held and _distance(blocks[block, X], blocks[block, Y], cells, cell) == 0:
                settled[block] = filled[cell] = True
                bare -= 1
    (x, y), block, moves = board.gripper, board.held, 0
    for _ in range(bare):
        if block == NOTHING:
            block, fetch = _nearest(x, y, blocks, settled)
            moves += fetch + 1
        cell, carry = _nearest(blocks[block, X], blocks[block, Y], cells, filled)
        moves += carry + 1
        settled[block] = filled[cell] = True
        x, y, block = cells[cell, X], cells[cell, Y], NOTHING
    return moves


@unchecked_rule
def _run_from(board: Board, first: int, along: int) -> tuple[int, int]:
    """How many floor blocks lie in the line that starts at block `first`, and where the last one is."""
    blocks, count, last = board.blocks, 0, 0
    for block in range(len(blocks)):
        ahead = blocks[block, along] - blocks[first, along]
        level = blocks[block, 1 - along] == blocks[first, 1 - along]
        if level and 0 <= ahead < len(blocks) and board.held not in (block, first):
            count, last = count + 1, max(last, blocks[block, along])
    return count, last


@unchecked_rule
def _to_line(board: Board, along: int) -> int:
    """The cheapest to finish of the lines that have the most blocks already."""
    length = len(board.blocks)
    side = board.width if along == X else board.height
    most = 0
    for first in range(length):
        most = max(most, _run_from(board, first, along)[0])
    line, scratch = np.empty((length, 2), np.int32), np.empty(2 * length, np.bool_)
    shortest, costed = FAR, 0
    for first in range(length):
        count, last = _run_from(board, first, along)
        if count < most:
            continue
        for start in range(max(0, last - length + 1), min(board.blocks[first, along], side - length) + 1):
            if costed < MAX_LINES:
                for cell in range(length):
                    line[cell, along], line[cell, 1 - along] = start + cell, board.blocks[first, 1 - along]
                shortest, costed = min(shortest, _to_cover(board, line, scratch)), costed + 1
    return shortest


@unchecked_rule
def moves_to_go(task: int, board: Board) -> int:
    if task == GRASP:
        return _to_grasp(board)
    if task == PLACE:
        return _to_place(board)
    if task == SHAPE:
        return _to_cover(board, board.target, np.empty(len(board.blocks) + len(board.target), np.bool_))
    return _to_line(board, X if task == HLINE else Y)
