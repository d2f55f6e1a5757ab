"""The grid world, BuildWorld-v0: a gripper and some blocks."""

from .goals import SHAPES, TASKS, Task
from .state import Board, block_at

__all__ = ["SHAPES", "TASKS", "Board", "Task", "block_at"]
