"""Multi-agent PPO on the batch: either role or both learn from the task's reward, with or without memory."""

from .agent import load
from .config import Config
from .train import shipped_as, train, trainable_problem

__all__ = ["Config", "load", "shipped_as", "train", "trainable_problem"]
