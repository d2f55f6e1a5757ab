"""Architect-Builder Iterated Guiding: a pair invents a protocol, and the builder never sees a reward."""

from buildworld import Experience

from .config import Config
from .measures import Measures, measure, sample_scenes
from .parts import load, read_protocols, trainable_problem
from .studies import findings
from .train import train

__all__ = [
    "Config",
    "Experience",
    "Measures",
    "findings",
    "load",
    "measure",
    "read_protocols",
    "sample_scenes",
    "train",
    "trainable_problem",
]
