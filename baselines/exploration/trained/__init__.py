"""Stable-Baselines3's PPO learns to find the gummy in generated mazes, with or without a curiosity bonus."""

from ...ppo.config import RENAMED_SETTINGS
from .agent import load
from .config import Config
from .train import shipped_as, train, trainable_problem

__all__ = ["RENAMED_SETTINGS", "Config", "load", "shipped_as", "train", "trainable_problem"]
