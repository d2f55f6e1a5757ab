"""The guarantees that every environment gives, as checks that a world of your own can run too."""

from collections.abc import Callable
from typing import Any

from . import conformance, episodes, robustness
from .subject import Subject

GUARANTEES: dict[str, Callable[[Subject], None]] = {
    "conformance": conformance.conformance,
    "the barrier": episodes.barrier,
    "fair starts": episodes.fair_starts,
    "determinism": episodes.determinism,
    "snapshots": robustness.snapshots,
    "own arrays": robustness.own_arrays,
    "bad input": robustness.bad_input,
    "rendering": robustness.rendering,
}


def check(id: str, only: str | None = None, /, **settings: Any) -> None:
    """Raise an `AssertionError` that names the first guarantee that `id` breaks with these settings."""
    subject = Subject(id, settings)
    for name in GUARANTEES if only is None else [only]:
        try:
            GUARANTEES[name](subject)
        except (AssertionError, Warning) as error:
            raise AssertionError(f"{id} breaks the guarantee of {name}: {error}") from error


__all__ = ["GUARANTEES", "check"]
