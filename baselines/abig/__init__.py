"""Architect-Builder Iterated Guiding: a pair invents a protocol, and the builder never sees a reward."""

from .config import Config
from .frames import Experience
from .parts import load, trainable_problem
from .train import train

__all__ = ["Config", "Experience", "load", "train", "trainable_problem"]
