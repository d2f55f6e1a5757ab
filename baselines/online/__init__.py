"""ABIG without frames: both agents learn from the same episodes, and go on learning as the task changes."""

from .config import Config
from .findings import findings
from .pair import load
from .train import train, trainable_problem

__all__ = ["Config", "findings", "load", "train", "trainable_problem"]
