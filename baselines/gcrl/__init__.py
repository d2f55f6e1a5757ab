"""A goal-conditioned learner: Soft Actor-Critic with hindsight replay stacks cubes, from the reward alone."""

from .agent import load
from .config import Config
from .train import train, trainable_problem

__all__ = ["Config", "load", "train", "trainable_problem"]
