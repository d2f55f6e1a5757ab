"""`buildworld score`"""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from ..core.assignments import plain_value
from ..core.code import printing_to_stderr
from ..core.errors import SettingError
from ..core.world import ROLES
from ..evaluation.scoring.plan import SUITE
from ..evaluation.scoring.score import PICTURE, score
from ..evaluation.scoring.summary import Score as Found
from .arguments import Assignments, parse, typed_values
from .compare import Specs, Switch

_NOT_PASSED_ON = ("format", "json")  # every other flag is a parameter of `score`
Names = Annotated[
    tuple[list[str], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME ...", help_behavior_hint="")
]


@dataclass
class Score:
    """Score a builder or an architect with partners that it has never met."""

    builder: Specs = ()
    """A built-in name, a run folder, file.py:name or module:name. Or one for each world that it plays,
    as BuildWorld-v0=SPEC FetchStack-v0=SPEC."""
    architect: Specs = ()
    """As for the builder. Give one of the two."""
    builder_args: Assignments = ()
    """Arguments for the builder's constructor."""
    architect_args: Assignments = ()
    """Arguments for the architect's constructor."""
    suite: str = SUITE
    """Or first-contact-mini-v0, for language models and people."""
    split: Literal["test", "practice"] = "test"
    """Train and tune on practice, and report test."""
    scenarios: Names = ()
    """Play only these. The run is labelled as reduced."""
    trials: int | None = None
    """In each scenario, in place of the suite's own number."""
    seed: int = 0
    """Any but 0 draws other trials, to check an entry for memorising."""
    name: str | None = None
    """The agent's name in the result, in place of its spec."""
    version: str | None = None
    """The agent's version, for the result."""
    rewarded: bool = False
    """Declare that the builder had a reward in training."""
    baselines: Switch = True
    """Leave out the baselines' stored scores."""
    jobs: int = 1
    """Worker processes. The numbers are the same with any."""
    out: Path | None = None
    """A folder for result.json and profile.png. It keeps each finished trial, so that a run can resume."""
    overwrite: bool = False
    """Start again, whatever --out holds."""
    resume: bool = False
    """Reuse the trials in --out although they depend on your own code. You vouch that it plays the same."""
    format: Literal["table", "json", "csv", "markdown", "latex"] = "table"
    """How to print the result."""
    json: bool = False
    """Short for --format json."""


def _spec(words: list[str]) -> Any:
    if words and all(re.match(r"[\w/]+-v\d+=", word) for word in words):  # a run folder may hold `=` too
        specs = dict(word.split("=", 1) for word in words)
        if len(specs) == len(words):
            return specs
    if len(words) > 1:
        raise SettingError("score takes one agent, or one for each world, as in BuildWorld-v0=SPEC")
    return words[0] if words else None


def show(found: Found, form: str) -> None:
    print(found.formatted(form))
    for note in found["notes"] if form in ("json", "csv") else ():
        print(note, file=sys.stderr)


def main(words: Sequence[str]) -> None:
    command = parse(Score, "score", words)
    options = {name: value for name, value in vars(command).items() if name not in _NOT_PASSED_ON}
    options["scenarios"] = list(chain.from_iterable(command.scenarios)) if command.scenarios else None
    with printing_to_stderr():
        for role in ROLES:
            options[role] = _spec(list(chain.from_iterable(options[role])))
            options[f"{role}_args"] = typed_values(options[f"{role}_args"], plain_value)
        found = score(**options)
    show(found, "json" if command.json else command.format)
    if command.out is not None:
        print(f"the result and {PICTURE} are in {command.out}", file=sys.stderr)
