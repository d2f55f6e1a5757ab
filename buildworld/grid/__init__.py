"""BuildWorld: a gripper and some blocks on a grid."""

from .goals import SHAPES, TASKS, Task
from .rules import Board, block_at

__all__ = ["SHAPES", "TASKS", "Board", "Task", "block_at"]
