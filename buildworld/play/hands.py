"""The three ways in which a person acts: by an action's key, by a symbol, or in typed words."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

import numpy as np

from ..core.actions import action_gate
from ..core.arrays import Array
from ..core.errors import ActionError, SettingError
from ..core.problem import Problem
from ..core.world import ARCHITECT, Button, Telling
from ..display.icons import glyph
from .buttons import FINE, idle_action
from .deck import Screen, Tile
from .presses import TEXT, Press

SYMBOL_KEYS = "0123456789qwertyuiop"
SYMBOLS_A_PAGE = len(SYMBOL_KEYS)
MAX_TYPED = 300


class Hand(ABC):
    keys: Collection[str]
    repeating: Collection[str]
    """Those that go on acting while they are held."""
    idle: Any = None
    """The action that keeps still, if there is one."""
    entered: str | None = None
    """The words that the last press has entered, if it did."""

    @abstractmethod
    def answer(self, press: Press) -> Any:
        """The action for a press of one of `keys`, or None if the person has not chosen yet."""

    @abstractmethod
    def draw(self, screen: Screen) -> dict[str, str]:
        """Fill the deck, and say what further keys do."""


class Acting(Hand):
    def __init__(self, buttons: list[Button]) -> None:
        self._buttons = {button.key: button for button in buttons}
        self.keys = self.repeating = self._buttons.keys()
        self.idle = idle_action(buttons)
        self._is_continuous = np.ndim(buttons[0].action) > 0

    def answer(self, press: Press) -> Any:
        action = self._buttons[press.name].action
        return np.multiply(action, FINE) if self._is_continuous and press.is_shifted else action

    def draw(self, screen: Screen) -> dict[str, str]:
        tiles = [Tile(button.key, button.words) for button in self._buttons.values()]
        rows = math.ceil(len(tiles) / 7)
        screen.tiles(tiles, math.ceil(len(tiles) / rows))
        return {"shift": "small steps"} if self._is_continuous else {}


class Signing(Hand):
    def __init__(self, messages: int) -> None:
        self._messages, self._page, self._pages = messages, 0, math.ceil(messages / SYMBOLS_A_PAGE)
        self.responses: dict[int, str] = {}
        """What the builder last did on each symbol."""
        self.repeating = self.keys = [*SYMBOL_KEYS, "left", "right"]

    def _on_page(self) -> dict[str, int]:
        messages = range(self._page * SYMBOLS_A_PAGE, self._messages)
        return dict(zip(SYMBOL_KEYS, messages, strict=False))

    def answer(self, press: Press) -> Any:
        self._page = (self._page + (press.name == "right") - (press.name == "left")) % self._pages
        return self._on_page().get(press.name)

    def draw(self, screen: Screen) -> dict[str, str]:
        on_page = self._on_page().items()
        tiles = [Tile(key, self.responses.get(each, ""), glyph(each, 38)) for key, each in on_page]
        screen.tiles(tiles, SYMBOLS_A_PAGE // 2)
        return {} if self._pages == 1 else {"left": "", "right": f"page {self._page + 1} of {self._pages}"}


class Typing(Hand):
    keys, repeating = (TEXT, "backspace", "return"), ("backspace",)

    def __init__(self, problem: Problem, telling: Telling) -> None:
        self._read = telling.from_words or self._numbers
        self._check = action_gate(ARCHITECT, telling.tokens, None)
        self._typed = self._error = ""
        self._advice = f"Type up to {telling.tokens.nvec.size} numbers of tokens, with spaces between them."
        self._length, goals = telling.tokens.nvec.size, problem.world.goals
        if telling.from_words is not None:
            self._advice = "Type an instruction."
            if goals is not None:
                self._advice += f" For example: {telling.in_words(telling.tell(goals[[len(goals) // 4]])[0])}"

    def _numbers(self, text: str) -> Array:
        words = text.replace(",", " ").split()
        if not all(word.isdecimal() for word in words):
            raise SettingError(f"{text!r} is not whole numbers with spaces between them")
        return np.array([int(word) for word in words] + [0] * (self._length - len(words)))

    def answer(self, press: Press) -> Any:
        self.entered = None
        if press.name != "return":
            self._typed = (self._typed + press.text)[:MAX_TYPED] if press.name == TEXT else self._typed[:-1]
        elif self._typed.strip():
            self.entered = self._typed
            try:
                tokens = self._check(self._read(self._typed))
            except (SettingError, ActionError) as error:
                self._error = str(error)
            else:
                self._typed = self._error = ""
                return tokens
        return None

    def draw(self, screen: Screen) -> dict[str, str]:
        screen.text_box(self._typed, self._error or self._advice, bool(self._error))
        return {"return": "send"}
