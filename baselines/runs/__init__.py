"""Runs: recording them, sweeping over them, and reporting on them."""

from .reporting import Report, report
from .sweeping import SweepFailedError, sweep

__all__ = ["Report", "SweepFailedError", "report", "sweep"]
