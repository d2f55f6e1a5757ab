"""An architect's posterior over how the builder answers each symbol.

The hypotheses come in the families of `listeners`. The architect sends the symbol with the highest expected
value, plus a bonus for the mutual information between the answer and the hypothesis. So it probes where no
symbol is known to help, and once the goal holds, where a wrong answer is cheap.
"""

import numpy as np

from buildworld import Array, Model, Observation
from buildworld.conventions import is_good

from .goals import look_ahead
from .listeners import ENTROPY, VALUE, Commanded, Family, Habitual, Judged, Situation, entropy

CURIOSITY, CONTENT = 0.7, 0.6
"""What a nat of information is worth, in good moves. On the way to the goal it is worth nothing once some
symbol has the value `CONTENT`, as probes are cheaper later."""
SUPPOSED_GOALS = 1024
"""A builder that infers the goal is simulated over the true goal and at most so many others."""
MAX_JUDGED_SYMBOLS = 40
"""Feedback needs a hypothesis for each pair of symbols."""


class InferringArchitect:
    def __init__(self, model: Model, goals: Array | None, symbols: int, actions: int) -> None:
        """`goals` are those that the builder might suppose, or None if it cannot suppose any."""
        self._model, self._actions = model, actions
        self._sample = None if goals is None else goals[:SUPPOSED_GOALS]
        self._families: list[Family] = [
            Commanded(symbols, actions, goals is not None),
            Habitual(symbols, actions),
        ]
        if goals is not None and 1 < symbols <= MAX_JUDGED_SYMBOLS:
            self._families.append(Judged(symbols))

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._scene = b""
        self._sent: tuple[Situation, int] | None = None

    def act(self, observation: Observation) -> int:
        action = int(observation["builder_action"])
        if self._sent is not None and action < self._actions:
            self._learn(*self._sent, action)
        situation, self._sent = self._situation(observation["scene"], observation["goal"]), None
        if observation.get("countdown", 0):
            return 0  # the channel drops this message

        forecast = np.sum([family.forecast(situation) for family in self._families], axis=0)
        information = entropy(forecast[:, : self._actions]) - forecast[:, ENTROPY]
        probes = self._prospects.moves_to_go[0] == 0 or forecast[:, VALUE].max() < CONTENT
        values = forecast[:, VALUE] + probes * CURIOSITY * information
        symbol = int(np.argmax(values + 1e-6 * self._rng.random(len(values))))
        self._sent = situation, symbol
        return symbol

    def _learn(self, situation: Situation, symbol: int, action: int) -> None:
        for family in self._families:
            family.update(situation, symbol, action)
        evidence = sum(family.weights.sum() for family in self._families)
        for family in self._families:
            family.weights /= evidence
            family.renew()

    def _situation(self, scene: Array, goal: Array) -> Situation:
        if not self._scene:
            others = (
                []
                if self._sample is None
                else self._sample[(self._sample != goal).reshape(len(self._sample), -1).any(axis=1)]
            )
            self._goals = np.array([goal, *others])
            prospects = look_ahead(self._model, scene, self._goals, self._actions)
            possible = prospects.unmet() | (np.arange(len(self._goals)) == 0)
            self._goals, self._prospects, was_good = self._goals[possible], prospects.of(possible), None
            for family in self._families:
                family.begin_episode(len(self._goals))
        else:
            if not any(family.simulates() for family in self._families):
                self._goals, self._prospects = self._goals[:1], self._prospects.of(np.arange(1))
            before = self._prospects.moves_to_go
            if scene.tobytes() != self._scene:
                self._prospects = look_ahead(self._model, scene, self._goals, self._actions)
            was_good = is_good(before, self._prospects.moves_to_go)
        self._scene = scene.tobytes()
        return Situation(scene.flatten(), self._prospects.good, was_good)
