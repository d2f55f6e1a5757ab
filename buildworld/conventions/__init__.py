"""Conventions, which are matched pairs with symbols dealt at random, and the suites that are made of them."""

from .goal_filter import GoalFilter
from .halves import Half
from .learned import SPLITS
from .progress import good_actions, is_good, moves_after
from .suites import SUITES, Scenario, Suite, TrialSeeds

__all__ = [
    "SPLITS",
    "SUITES",
    "GoalFilter",
    "Half",
    "Scenario",
    "Suite",
    "TrialSeeds",
    "good_actions",
    "is_good",
    "moves_after",
]
