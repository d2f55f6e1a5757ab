"""Exploring the maze: explorers, and the analysis that lays their walks beside people's."""

from .explorers import Briefing
from .exploring import explore
from .results import Exploration

__all__ = ["Briefing", "Exploration", "explore"]
