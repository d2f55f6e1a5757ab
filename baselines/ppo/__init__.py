"""Proximal Policy Optimisation: Stable-Baselines3 trains one role, on the reward, beside a fixed partner."""

from .agent import load
from .config import Config
from .train import train, trainable_problem

__all__ = ["Config", "load", "train", "trainable_problem"]
