"""A goal-conditioned learner: Soft Actor-Critic with hindsight replay stacks cubes, from the reward alone."""

from .config import RENAMED_SETTINGS, Config
from .stored import load, shipped_as
from .train import train, trainable_problem

__all__ = ["RENAMED_SETTINGS", "Config", "load", "shipped_as", "train", "trainable_problem"]
