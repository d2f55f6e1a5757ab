"""Architect-Builder Iterated Guiding: a pair invents a protocol, and the builder never sees a reward."""

from buildworld import Experience

from .analysis.findings import findings
from .analysis.measures import Measures, measure, read_protocols, sample_scenes
from .config import Config
from .train import train, trainable_problem
from .variants import load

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
