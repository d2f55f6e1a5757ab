"""Runs: recording them, sweeping over them, and reporting on them."""

from .findings import Finding
from .reporting import Report, report
from .sweeping import SweepFailedError, sweep

__all__ = ["Finding", "Report", "SweepFailedError", "report", "sweep"]
