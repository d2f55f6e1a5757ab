"""The keys with which a person steers the gripper."""

from ..core.world import Button
from .skills import OPEN, PUT_ACROSS, PUT_AWAY, PUT_BESIDE, PUT_BESIDE_BOTH, PUT_ON, SHUT, TAKE, WAIT
from .words import CUBE_NAMES

# A column of the keyboard for each cube, and a row for each verb.
_VERBS = (("123", "take", TAKE), ("qwe", "put on", PUT_ON), ("asd", "put beside", PUT_BESIDE))

PERSON_SETTINGS = {"skills": {}, "continuous": {"horizon": 150}}
"""A key moves along one axis, and an agent along three at once."""

BUTTONS = {
    "skills": (
        *(
            Button(key, f"{verb} {CUBE_NAMES[cube]}", first + cube)
            for keys, verb, first in _VERBS
            for cube, key in enumerate(keys)
        ),
        Button("z", "put across the other two", PUT_ACROSS),
        Button("x", "put beside both", PUT_BESIDE_BOTH),
        Button("c", "put away", PUT_AWAY),
        Button(".", "wait", WAIT),
    ),
    "continuous": (
        Button("left", "left", (-1, 0, 0, 0)),
        Button("right", "right", (1, 0, 0, 0)),
        Button("up", "away", (0, 1, 0, 0)),
        Button("down", "nearer", (0, -1, 0, 0)),
        Button("w", "raise", (0, 0, 1, 0)),
        Button("s", "lower", (0, 0, -1, 0)),
        Button("a", "close fingers", (0, 0, 0, SHUT)),
        Button("d", "open fingers", (0, 0, 0, OPEN)),
        Button(".", "wait", (0, 0, 0, 0)),
    ),
}
