"""ABIG's loop with a builder that is inclined to be steerable. It still never sees a reward."""

from ..abig import findings, trainable_problem
from .config import Config
from .variant import load, shipped_as, train

__all__ = ["Config", "findings", "load", "shipped_as", "train", "trainable_problem"]
