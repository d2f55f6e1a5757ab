"""The keys for a world's actions, where the world does not name its own."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..core.errors import SettingError
from ..core.problem import Problem
from ..core.world import Button

_SPARE_KEYS = "1234567890qwertyuiop"
MAX_BUTTONS = len(_SPARE_KEYS)
RESERVED_KEYS = ("return", "escape", "tab")
FINE = 0.25
"""The share of a continuous action that is taken while Shift is held."""

_KEY_OF_NAME = {
    **{name: name for name in ("left", "right", "up", "down")},
    "turn left": "left",
    "turn right": "right",
    "forward": "up",
    "backward": "down",
    "toggle": "space",
    "stay": ".",
    "wait": ".",
}


def _for_entries(space: Box, rest: Any) -> list[Button]:
    buttons = []
    for entry in range(space.low.size):
        for keys, words, bounds in (("1234567890", "up", space.high), ("qwertyuiop", "down", space.low)):
            action = rest.copy()
            action.flat[entry] = (
                bounds.flat[entry] if np.isfinite(bounds.flat[entry]) else 2 * (words == "up") - 1
            )
            buttons.append(Button(keys[entry], f"entry {entry} {words}", action))
    return [*buttons, Button(".", "wait", rest)]


def _for_names(names: list[str]) -> list[Button]:
    spare, buttons = iter(_SPARE_KEYS), dict[str, Button]()
    for action, name in enumerate(names):
        key = _KEY_OF_NAME.get(name.lower())
        key = next(spare) if key is None or key in buttons else key
        buttons[key] = Button(key, name, action)
    return list(buttons.values())


def buttons_of(problem: Problem) -> list[Button]:
    world, space = problem.world, problem.world.action_space
    needed = len(world.buttons) or (2 * space.low.size + 1 if isinstance(space, Box) else int(space.n))
    if needed > MAX_BUTTONS:
        raise SettingError(
            f"{problem.id} needs {needed} keys, and a person gets {MAX_BUTTONS}: choose some in World.buttons"
        )
    keys = [button.key for button in world.buttons]
    if len({*keys, *RESERVED_KEYS}) < len(keys) + len(RESERVED_KEYS):
        raise SettingError(f"World.buttons needs a key for each, other than {', '.join(RESERVED_KEYS)}")
    if world.buttons:
        return list(world.buttons)
    if isinstance(space, Box):
        return _for_entries(space, problem.no_action())
    return _for_names(list(world.action_names) or [f"action {action}" for action in range(needed)])


def idle_action(buttons: list[Button]) -> Any:
    """What keeps still, or None in a world where nothing does."""
    return next((button.action for button in buttons if button.words.lower() in ("stay", "wait")), None)


def action_in_words(problem: Problem, action: Any) -> str:
    """A continuous action gets the words of the button that is nearest to it."""
    buttons, names = problem.world.buttons, problem.world.action_names
    if not np.ndim(action):
        named = (button.words for button in buttons if button.action == action)
        return next(named, names[action] if names else f"action {action}")
    if not buttons:
        return " ".join(f"{entry:z.1f}" for entry in np.ravel(action)[:4])
    return min(buttons, key=lambda button: float(np.linalg.norm(np.subtract(button.action, action)))).words
