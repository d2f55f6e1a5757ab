"""The type of a `Config` field that takes a part of the user's own."""

from typing import Annotated, Any

import tyro

# A spec on the command line, and in Python a live object too.
Part = Annotated[
    Any,
    tyro.constructors.PrimitiveConstructorSpec(
        1, "FILE.py:NAME", lambda words: words[0], lambda part: True, lambda part: [str(part)]
    ),
]
