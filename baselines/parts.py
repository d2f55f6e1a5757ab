"""Parts of the user's own: the type of a `Config` field that takes one, and the part for one run."""

import inspect
from contextlib import suppress
from typing import Annotated, Any
from weakref import WeakValueDictionary

import tyro

from buildworld import AgentError, Run, UnfitError, load_object
from buildworld.extend import copied

# A spec on the command line, and in Python a live object too.
Part = Annotated[
    Any,
    tyro.constructors.PrimitiveConstructorSpec(
        1, "FILE.py:NAME", lambda words: words[0], lambda part: True, lambda part: [str(part)]
    ),
]

_trained: WeakValueDictionary[int, Any] = WeakValueDictionary()


def needs_naming(run: Run, part: str, role: str) -> UnfitError:
    return UnfitError(
        f"{run.path} was trained with the {part} {run.config.get(part)}, and a stored run never imports "
        f"code: name it again with --{role}-args {part}=FILE.py:NAME"
    )


def fresh_part(spec: Any) -> Any:
    """A class or a function as it is, and a copy of an object."""
    return copied(load_object(spec) if isinstance(spec, str) else spec)


def part_to_train(spec: Any, resuming: bool) -> Any:
    """As `fresh_part`, but a live object is trained in place, as its owner expects, and so only once."""
    if isinstance(spec, str | type) or inspect.isroutine(spec):
        return fresh_part(spec)
    if id(spec) in _trained and not (resuming and hasattr(spec, "load_weights")):
        raise AgentError(
            f"an earlier run has trained this {type(spec).__name__}, so this run would not start afresh: "
            "pass its class or a new object, or a copy.deepcopy of it to train it further"
        )
    with suppress(TypeError):  # an object with `__slots__` takes no weak reference
        _trained[id(spec)] = spec
    return spec
