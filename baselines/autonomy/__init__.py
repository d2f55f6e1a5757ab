"""abig-plus with a builder that forms a habit, and goes on with the task when the messages stop."""

from ..abig import findings, trainable_problem
from .variant import Config, load, train

__all__ = ["Config", "findings", "load", "train", "trainable_problem"]
