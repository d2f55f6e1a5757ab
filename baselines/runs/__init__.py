"""Runs: recording them, sweeping over them, and reporting on them."""
