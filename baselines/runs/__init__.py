"""Runs: recording them, sweeping over them, and reporting on them."""

from .sweeping import SweepFailedError, sweep

__all__ = ["SweepFailedError", "sweep"]
