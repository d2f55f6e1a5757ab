"""A goal-conditioned learner: Soft Actor-Critic with hindsight replay stacks cubes, from the reward alone."""

from .agent import load, shipped_as
from .config import RENAMED_SETTINGS, Config
from .train import train, trainable_problem

__all__ = ["RENAMED_SETTINGS", "Config", "load", "shipped_as", "train", "trainable_problem"]
