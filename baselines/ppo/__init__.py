"""Proximal Policy Optimisation: Stable-Baselines3 trains one role, on the reward, beside a fixed partner."""

from .agent import load
from .config import RENAMED_SETTINGS, Config
from .train import train, trainable_problem

__all__ = ["RENAMED_SETTINGS", "Config", "load", "train", "trainable_problem"]
